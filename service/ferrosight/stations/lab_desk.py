"""Keep the lab's samples, set them beside the stations' history, and switch corrections."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from threading import RLock
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import BaseModel, Field

from ferrosight.errors import InputError
from ferrosight.pellets.lab.correction import (
    LEAST_SAMPLES,
    Correction,
    Errors,
    Pair,
    errors_of,
    fit_correction,
    sieve_d50_mm,
)
from ferrosight.pellets.lab.samples import Sample, in_utc
from ferrosight.pellets.tally import Tally
from ferrosight.stations.reading import LabCheck, SwitchedCorrection
from ferrosight.stations.station import Station
from ferrosight.storage import history, lab_samples
from ferrosight.storage.database import Database
from ferrosight.storage.settings import Change

RECENT_SAMPLES = 100  # older ones describe another ore and another lamp
_CORRECTION = "correction"
_CLOCK_SLACK = timedelta(minutes=10)
_SETTLED_AFTER_S = 60.0  # by then history holds all of a period


class Comparison(BaseModel):
    id: int = Field(description="The sample's id")
    sample: Sample = Field(description="As a passing curve")
    lab_d50_mm: float | None = Field(description="Read from the sample's sieves, mm")
    camera_d50_mm: float | None = Field(None, description="Uncorrected, read from the same sieves, mm")
    camera_passing_pct: list[float] | None = Field(None, description="Uncorrected, at the sample's sieves, %")
    not_fitted_because: str | None = Field(None, description="Null for a sample that a correction may be fitted on")


class Proposal(Correction):
    left_out: Errors = Field(description="Errors on each sample when the fit leaves it out")


class LabReport(BaseModel):
    check: LabCheck = Field(description="As in each reading")
    raw: Errors | None = Field(description="Of the uncorrected camera, on the samples that may be fitted")
    proposal: Proposal | None = Field(description="The correction that switching on would give")
    no_proposal_because: str | None = Field(description="Why there is none")
    switched_on: SwitchedCorrection | None = Field(description="The correction that is on, even if suspended")
    comparisons: list[Comparison] = Field(description="The newest samples, newest first")


@dataclass(frozen=True)
class _Match:
    pair: Pair | None
    not_fitted_because: str | None


class LabDesk:
    def __init__(self, database: Database, stations: Mapping[str, Station], timezone: ZoneInfo | None) -> None:
        self._database, self._stations, self.timezone = database, stations, timezone
        self._lock = RLock()
        self._settled: dict[str, dict[str, _Match]] = {}  # by station, and by set-up and sample

    def add(self, samples: list[Sample]) -> dict[int, Sample]:
        """All or none. Returns them by id."""
        known = {name.lower(): name for name in self._stations} | {name: name for name in self._stations}
        for sample in samples:
            sample.sampled_at = in_utc(sample.sampled_at, self.timezone)
            for name in sample.stations:
                if name not in known and name.lower() not in known:
                    raise InputError(f"there is no station {name!r}; there are {', '.join(self._stations)}")
            sample.stations = sorted({known.get(name) or known[name.lower()] for name in sample.stations})
            if sample.sampled_at > datetime.now(UTC) + _CLOCK_SLACK:
                raise InputError(f"{sample.sampled_at:%Y-%m-%d %H:%M} UTC is in the future: check the time zone")
        by_key: dict[tuple[object, ...], Sample] = {}
        for sample in samples:
            if by_key.setdefault((sample.sampled_at, *sample.stations), sample) != sample:
                raise InputError(f"two different samples of {sample.stations[0]} are from {sample.sampled_at}")
        with self._database.transaction(writing=True) as connection:
            stored = {lab_samples.add(connection, sample): sample for sample in by_key.values()}
        self.refresh()
        return stored

    def remove(self, sample_id: int) -> bool:
        with self._database.transaction(writing=True) as connection:
            was_there = lab_samples.remove(connection, sample_id)
        self.refresh()
        return was_there

    def switch(self, station: Station, on: bool) -> LabReport:
        """Switching on freezes the present proposal: later samples check it, but never change it."""
        with self._lock:
            report, value = self.report(station), None
            if on:
                if report.proposal is None:
                    raise InputError(f"there is no correction to switch on: {report.no_proposal_because}")
                value = SwitchedCorrection(
                    **dict(report.proposal),
                    name=f"lab-{datetime.now(UTC):%Y%m%dT%H%M%SZ}",
                    setup=station.setup.id,
                    fitted_on=[each.id for each in report.comparisons if each.not_fitted_because is None],
                ).model_dump()
            station.store(Change.now(_CORRECTION, value))
            return self.report(station)

    def refresh(self) -> None:
        for station in self._stations.values():
            self.report(station)

    def report(self, station: Station) -> LabReport:
        """Also brings the station's readings up to date."""
        with self._lock:
            setup_id, revision = station.setup.id, station.revision
            samples, matches = self._match_all(station, setup_id)
            pairs = {i: match.pair for i, match in matches.items() if match.pair and not match.not_fitted_because}
            raw = errors_of([*pairs.values()], [Correction()] * len(pairs)) if pairs else None
            stored = station.stored(_CORRECTION)
            switched = SwitchedCorrection.model_validate(stored) if stored else None
            applied = switched if switched and switched.setup == setup_id else None
            check = _check(pairs, raw, switched, applied, max((samples[i].sampled_at for i in pairs), default=None))
            station.publisher.set_lab(setup_id, revision, check, applied or Correction())
            fit = fit_correction([*pairs.values()])
        why_not = "none lowers the error on left-out samples"
        if len(pairs) < LEAST_SAMPLES:
            why_not = f"it takes {LEAST_SAMPLES} samples that can be fitted, and there are {len(pairs)}"
        return LabReport(
            check=check,
            raw=raw,
            proposal=Proposal(**dict(fit[0]), left_out=fit[1]) if fit else None,
            no_proposal_because=None if fit else why_not,
            switched_on=switched,
            comparisons=[_comparison(i, sample, matches[i]) for i, sample in samples.items()],
        )

    def _match_all(self, station: Station, setup_id: str) -> tuple[dict[int, Sample], dict[int, _Match]]:
        with self._database.transaction() as connection:
            samples = lab_samples.latest(connection, station.name, RECENT_SAMPLES)
        known, settled, matches = self._settled.get(station.name, {}), {}, {}
        for sample_id, sample in samples.items():
            key = setup_id + sample.model_dump_json()
            matches[sample_id] = known.get(key) or self._match(station, setup_id, sample)
            if matches[sample_id].pair and sample.camera_period[1].timestamp() < time.time() - _SETTLED_AFTER_S:
                settled[key] = matches[sample_id]
        self._settled[station.name] = settled
        return samples, matches

    def _match(self, station: Station, setup_id: str, sample: Sample) -> _Match:
        from_s, to_s = (moment.timestamp() for moment in sample.camera_period)
        with self._database.transaction() as connection:
            seen = [history.good_tallies(connection, name, from_s, to_s) for name in sample.stations]
        tallies = [sum(by_setup.values(), Tally()) for by_setup in seen]
        if min(tally.new_count for tally in tallies) < station.setup.config.min_pellets:
            return _Match(None, "a camera saw fewer than min_pellets in good pictures at that time")
        why_not = None
        if len(tallies) > 1:
            # A camera does not know its disc's tonnage, so each counts alike.
            tallies = [Tally(tally.count, number=tally.number / tally.mass.sum()) for tally in tallies]
            why_not = "it is from a combined belt"
        elif seen[0].keys() != {setup_id}:
            why_not = "it is from before a change of calibration, region, method or model"
        return _Match(Pair(np.array(sample.sieves_mm), np.array(sample.passing_pct), sum(tallies, Tally())), why_not)


def _check(
    pairs: dict[int, Pair],
    raw: Errors | None,
    switched: SwitchedCorrection | None,
    applied: SwitchedCorrection | None,
    last_sampled_at: datetime | None,
) -> LabCheck:
    errors, count, basis = raw, len(pairs), "sieve samples"
    if applied:
        later = [pair for sample_id, pair in pairs.items() if sample_id not in applied.fitted_on]
        errors, count, basis = applied.left_out, len(applied.fitted_on), "sieve samples, each left out of the fit"
        if later:
            errors, count, basis = errors_of(later, [applied] * len(later)), len(later), "later sieve samples"
    suspended = switched.name if switched and not applied else None
    if errors is None:
        return LabCheck(suspended_correction=suspended)
    return LabCheck(
        checked=True,
        samples=count,
        last_sampled_at=last_sampled_at,
        errors=errors,
        correction=applied.name if applied else None,
        suspended_correction=suspended,
        note=f"Percent passing is {errors.passing_error_pct:g} points off on average, over {count} {basis}.",
    )


def _comparison(sample_id: int, sample: Sample, match: _Match) -> Comparison:
    def d50_mm(passing_pct: list[float] | None) -> float | None:
        size_mm = passing_pct and sieve_d50_mm(np.array(sample.sieves_mm), np.array(passing_pct))
        return round(size_mm, 3) if size_mm else None

    camera_pct = match.pair.camera_pct(Correction()).round(2).tolist() if match.pair else None
    return Comparison(
        id=sample_id,
        sample=sample,
        lab_d50_mm=d50_mm(sample.passing_pct),
        camera_d50_mm=d50_mm(camera_pct),
        camera_passing_pct=camera_pct,
        not_fitted_because=match.not_fitted_because,
    )
