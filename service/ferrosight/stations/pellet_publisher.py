"""A pellet station's readings: the window's distribution, its alarms and the lab's correction."""

import math
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, Field

from ferrosight.arrays import Array
from ferrosight.faults import Fault
from ferrosight.pellets.alarms import Alarm
from ferrosight.pellets.analyser import Measurement
from ferrosight.pellets.distribution import Cumulative, distribution_of
from ferrosight.pellets.lab.correction import Correction
from ferrosight.pellets.tally import Tally
from ferrosight.quality import Quality, Reason, quality_of
from ferrosight.stations.process import Process
from ferrosight.stations.publisher import Publisher
from ferrosight.stations.reading import LabCheck, Reading
from ferrosight.stations.setup import Setup
from ferrosight.stations.site import Site
from ferrosight.storage import evidence
from ferrosight.storage.evidence import Evidence

_DOUBTFUL_EVERY_S = 60.0
_WORTH_LABELLING = {Reason.NOT_PELLETS, Reason.DARK, Reason.GLARE, Reason.STEAM, Reason.BLURRED, Reason.UNCLEAR}
_BINS_PER_MM = 2


class Histogram(BaseModel):
    """Of the rolling window, by mass, with the lab correction if one is on."""

    sequence: int = Field(description="Of the reading that it belongs to, count")
    edges_mm: list[float] = Field(description="One more than there are bins, mm")
    mass_pct: list[float] = Field(description="In each bin, %")


class PelletPublisher(Publisher[Setup, Reading]):
    def __init__(
        self, station: str, setup: Setup, revision: int, site: Site, faults: list[Fault], kept: Evidence
    ) -> None:
        super().__init__(station, setup, revision, site, faults)
        self._evidence, self._process = kept, _process_for(setup)
        self._lab, self._correction = LabCheck(), Correction()
        self._doubtful_s = -math.inf
        self._taken_s: float | None = None  # of the newest frame in the published reading
        self._pooled = Tally()  # behind the published reading
        self._unstored_files: list[str] = []
        self._picture: Array | None = None

    def add(
        self, taken_s: float, picture: Array, measurement: Measurement, is_knocked: bool, file: str | None
    ) -> Reading:
        with self._lock:
            mm_per_px = self._setup.calibration.mm_per_px if self._setup.calibration else 0
            self._unstored_files += [file] if file else []
            if self._process.add(taken_s, measurement, mm_per_px, is_knocked):
                self._picture, self._has_news = picture, True
            reading = self.read(at_once=not self._setup.config.is_live)
            if measurement.reason in _WORTH_LABELLING and taken_s - self._doubtful_s >= _DOUBTFUL_EVERY_S:
                self._doubtful_s = taken_s
                self._evidence.keep(evidence.DOUBTFUL, str(measurement.reason), reading.sequence, reading.time, picture)
            return reading

    @property
    def is_moving(self) -> bool:
        return self._process.is_moving

    def set_lab(self, setup_id: str, revision: int, check: LabCheck, correction: Correction) -> None:
        """Ignored if the set-up has changed since they were worked out."""
        with self._lock:
            lab = (check, correction, max(revision, self._revision))
            if setup_id == self._setup.id and lab != (self._lab, self._correction, self._revision):
                self._lab, self._correction, self._revision = lab
                self.read(at_once=True)

    def histogram(self) -> Histogram | None:
        with self._lock:
            reading = self.read()
            mass = Cumulative(self._pooled.mass, self._correction.edges_mm)
        if reading.distribution is None:
            return None
        first, last = math.floor(mass.size_at(0) * _BINS_PER_MM), math.ceil(mass.size_at(1) * _BINS_PER_MM)
        edges_mm = [edge / _BINS_PER_MM for edge in range(first, last + 1)]
        under = [mass.share_under(edge_mm) for edge_mm in edges_mm]
        mass_pct = [round(100 * (above - below), 3) for below, above in pairwise(under)]
        return Histogram(sequence=reading.sequence, edges_mm=edges_mm, mass_pct=mass_pct)

    def _reason(self, now_s: float) -> Reason | None:
        return self._process.reason(now_s)

    def _age_s(self, now_s: float) -> float | None:
        return None if self._taken_s is None else round(now_s - self._taken_s, 3)

    def _state(self, reason: Reason | None, now_s: float) -> list[Alarm]:
        return [] if quality_of(reason) is Quality.BAD else self._process.alarms.active(now_s)

    def _state_of(self, reading: Reading) -> list[Alarm]:
        return reading.alarms

    def _start_afresh(self, setup: Setup) -> None:
        self._process = _process_for(setup)
        if setup.id != self._setup.id:
            self._lab, self._correction = LabCheck(), Correction()

    def _take_unstored(self) -> tuple[tuple[Quality, Tally] | None, list[str]]:
        files, self._unstored_files = self._unstored_files, []
        return self._process.take_unstored(), files

    def _compose(self, head: dict[str, Any], now_s: float) -> Reading:
        raw, distribution = None, None
        if head["quality"] is Quality.BAD:
            self._process.alarms.suspend()
        else:
            self._pooled = self._process.pooled()
            distribution = distribution_of(self._pooled, self._setup.config, self._correction.edges_mm)
            raw = distribution_of(self._pooled, self._setup.config) if self._lab.correction else None
        if distribution and head["quality"] is Quality.GOOD:
            self._process.alarms.see_window(now_s, distribution)
        self._taken_s = self._process.taken_s
        alarms, before = self._state(head["reason"], now_s), self._reading.alarms if self._reading else []
        for alarm in alarms:
            if alarm not in before and self._picture is not None:
                self._evidence.keep(evidence.ALARM, alarm, head["sequence"], head["time"], self._picture)
        return Reading(
            **head,
            age_s=self._age_s(now_s),
            alarms=alarms,
            distribution=distribution,
            raw_distribution=raw,
            lab=self._lab,
        )


def _process_for(setup: Setup) -> Process:
    return Process(setup.timing(), setup.config.min_pellets, setup.config.alarms)
