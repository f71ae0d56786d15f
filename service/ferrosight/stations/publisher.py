"""Turn a station's state into numbered readings."""

import math
import sqlite3
import time
from collections.abc import Callable
from datetime import UTC, datetime
from threading import RLock

from ferrosight.arrays import Array
from ferrosight.faults import Fault
from ferrosight.pellets.alarms import Alarm
from ferrosight.pellets.analyser import Measurement
from ferrosight.pellets.distribution import distribution_of
from ferrosight.pellets.lab.correction import Correction
from ferrosight.quality import Quality, Reason, quality_of
from ferrosight.stations.process import Process
from ferrosight.stations.reading import LabCheck, Reading
from ferrosight.stations.setup import Setup
from ferrosight.storage import evidence, history
from ferrosight.storage.evidence import Evidence
from ferrosight.storage.writer import Writer

TICK_S = 1.0
_DOUBTFUL_EVERY_S = 60.0
_WORTH_LABELLING = {Reason.NOT_PELLETS, Reason.DARK, Reason.GLARE, Reason.STEAM, Reason.BLURRED, Reason.UNCLEAR}
_CAMERA_REASONS = {Reason.STARTING, Reason.CAMERA_LATE, Reason.CAMERA_LOST}


class Publisher:
    """Quality is worked out whenever someone reads, so no stuck thread can leave a stale `good` standing."""

    def __init__(
        self, station: str, setup: Setup, last_sequence: int, writer: Writer, kept: Evidence, faults: list[Fault]
    ) -> None:
        self._station, self._setup, self._writer, self._evidence, self._faults = station, setup, writer, kept, faults
        self._setup_id, self._is_simulated = setup.id, setup.is_simulated
        self._process = Process(setup.timing(), setup.config.min_pellets, setup.config.alarms)
        self._lock = RLock()
        self._lab, self._correction = LabCheck(), Correction()
        self._reading: Reading | None = None
        self._published_s = self._doubtful_s = -math.inf
        self._taken_s: float | None = None  # of the newest frame in the published reading
        self._has_news, self._is_closed = False, False
        self._unstored_files: list[str] = []
        self._picture: Array | None = None
        self.sequence = last_sequence
        self.subscribers: list[Callable[[Reading], None]] = []  # called under the lock, so they must not wait

    def add(
        self, taken_s: float, picture: Array, measurement: Measurement, is_knocked: bool, file: str | None
    ) -> Reading:
        mm_per_px = self._setup.calibration.mm_per_px if self._setup.calibration else 0
        with self._lock:
            self._unstored_files += [file] if file else []
            if self._process.add(taken_s, measurement, mm_per_px, is_knocked):
                self._picture, self._has_news = picture, True
            reading = self.read(at_once=not self._setup.drops_frames)
            if measurement.reason in _WORTH_LABELLING and taken_s - self._doubtful_s >= _DOUBTFUL_EVERY_S:
                self._doubtful_s = taken_s
                self._evidence.keep(evidence.DOUBTFUL, str(measurement.reason), reading.sequence, reading.time, picture)
            return reading

    @property
    def is_moving(self) -> bool:
        return self._process.is_moving

    def set_lab(self, check: LabCheck, correction: Correction) -> None:
        with self._lock:
            if (check, correction) != (self._lab, self._correction):
                self._lab, self._correction = check, correction
                self.read(at_once=True)

    def read(self, at_once: bool = False) -> Reading:
        with self._lock:
            now_s, last = time.monotonic(), self._reading
            reason = self._process.reason(now_s)
            is_due = at_once or (self._has_news and now_s - self._published_s >= TICK_S)
            shown = (reason, self._detail(reason), self._alarms(reason, now_s))
            if last is None or (not self._is_closed and (is_due or shown != (last.reason, last.detail, last.alarms))):
                last = self._publish(reason, now_s)
            return last.model_copy(update={"age_s": self._age_s(now_s)})

    def close(self) -> None:
        """Store what is left, and that the count may go on without a jump."""
        with self._lock:
            self.read(at_once=self._has_news)
            self._is_closed = True
            self._writer.put(lambda connection: history.save_sequence(connection, self._station, self.sequence))

    def _age_s(self, now_s: float) -> float | None:
        return None if self._taken_s is None else round(now_s - self._taken_s, 3)

    def _detail(self, reason: Reason | None) -> str | None:
        causes = [f"Cause: {fault.message}." for fault in self._faults if fault.message and reason in _CAMERA_REASONS]
        return " ".join([reason.advice, *causes]) if reason else None

    def _alarms(self, reason: Reason | None, now_s: float) -> list[Alarm]:
        return [] if quality_of(reason) is Quality.BAD else self._process.alarms.active(now_s)

    def _publish(self, reason: Reason | None, now_s: float) -> Reading:
        quality, raw, distribution = quality_of(reason), None, None
        if quality is Quality.BAD:
            self._process.alarms.suspend()
        else:
            tally = self._process.pooled()
            distribution = distribution_of(tally, self._setup.config, self._correction.edges_mm)
            raw = distribution_of(tally, self._setup.config) if self._lab.correction else None
        if distribution and quality is Quality.GOOD:
            self._process.alarms.see_window(now_s, distribution)
        before = self._reading.alarms if self._reading else []
        self.sequence, self._published_s, self._taken_s = self.sequence + 1, now_s, self._process.taken_s
        self._has_news = False
        self._reading = reading = Reading(
            station=self._station,
            sequence=self.sequence,
            time=datetime.fromtimestamp(time.time(), UTC),
            age_s=self._age_s(now_s),
            quality=quality,
            reason=reason,
            detail=self._detail(reason),
            alarms=self._alarms(reason, now_s),
            simulated=self._is_simulated,
            model=self._setup.model_name,
            setup=self._setup_id,
            distribution=distribution,
            raw_distribution=raw,
            lab=self._lab,
        )
        self._store(reading)
        for alarm in reading.alarms:
            if alarm not in before and self._picture is not None:
                self._evidence.keep(evidence.ALARM, alarm, reading.sequence, reading.time, self._picture)
        for subscriber in self.subscribers:
            subscriber(reading)
        return reading

    def _store(self, reading: Reading) -> None:
        """A tick with frames is filed under their time and quality; one without, under the reading's."""
        time_s, quality, tally = reading.time.timestamp(), reading.quality, None
        if unstored := self._process.take_unstored():
            time_s, (quality, tally) = time_s - (reading.age_s or 0), unstored
        reason = None if quality is Quality.GOOD else reading.reason
        tick = history.Entry(
            self._station, time_s, 0, reading.sequence, quality, reason, reading.simulated, reading.setup, tally
        )
        files, self._unstored_files, reading_json = self._unstored_files, [], reading.model_dump_json()

        def write(connection: sqlite3.Connection) -> None:
            history.add_tick(connection, tick, reading_json)
            for key in files:
                history.remember_file(connection, self._station, key)

        self._writer.put(write)
