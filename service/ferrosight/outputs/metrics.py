"""Prometheus metrics, read from the stations at the moment of the scrape."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

from ferrosight.config.schema import StationConfig
from ferrosight.pellets.alarms import Alarm
from ferrosight.pellets.distribution import Distribution
from ferrosight.quality import Quality
from ferrosight.scrap.findings import Flag, Hazard, HazardCheck
from ferrosight.scrap.loads import LoadStatus
from ferrosight.stations.base import StationStatus
from ferrosight.stations.bay import Bay
from ferrosight.stations.reading import AnyReading, BayReading, Reading
from ferrosight.stations.station import Station

# A name, its help, its value, and its labels beside the station's.
_Sample = tuple[str, str, float, dict[str, str]]

_SIZES = ("d10_mm", "d50_mm", "d90_mm", "mean_diameter_mm", "undersize_pct", "on_size_pct", "oversize_pct")
_COUNTERS = ("frames_measured", "frames_dropped", "frames_damaged", "reconnections")


def exposition(stations: Iterable[Station | Bay], service: Mapping[str, tuple[str, float]]) -> bytes:
    """`service` gives help and value by name, for what belongs to no station."""
    families: dict[str, Metric] = {}

    def add(name: str, description: str, value: float, labels: dict[str, str]) -> None:
        family, kind = f"ferrosight_{name.removesuffix('_total')}", "counter" if name.endswith("_total") else "gauge"
        families.setdefault(name, Metric(family, description, kind)).add_sample(f"ferrosight_{name}", labels, value)

    for station in stations:
        reading = station.read()
        own = {"station": reading.station} | ({"simulated": "true"} if reading.simulated else {})
        for name, description, value, labels in _samples(station, reading):
            add(name, description, value, own | labels)
    for name, (description, value) in service.items():
        add(name, description, value, {})

    class Snapshot(Collector):
        def collect(self) -> list[Metric]:
            return list(families.values())

    registry = CollectorRegistry()
    registry.register(Snapshot())
    ProcessCollector(registry=registry)
    return generate_latest(registry)


def _samples(station: Station | Bay, reading: AnyReading) -> Iterator[_Sample]:
    status = station.status()
    about = {"kind": reading.kind, "model": reading.model, "device": status.device, "provider": status.provider}
    yield "info", "The model, and where it runs", 1, about
    yield "simulated", "1 when the pictures come from the simulator", reading.simulated, {}
    yield "sequence", "Number of the latest reading", reading.sequence, {}
    yield "overloaded", "1 while frames are dropped for lack of processor time", status.overloaded, {}
    for quality in Quality:
        yield "quality", "1 for the present quality", reading.quality is quality, {"quality": quality}
    for alarm in Hazard if isinstance(reading, BayReading) else Alarm:
        yield "alarm", "1 while the alarm stands", alarm in reading.alarms, {"alarm": alarm}
    for name in _COUNTERS:
        yield f"{name}_total", str(StationStatus.model_fields[name].description), getattr(status, name), {}
    if reading.reason:
        yield "reason", "Why quality is not good", 1, {"reason": reading.reason}
    if reading.age_s is not None:
        yield "age_s", "Since the newest frame behind the reading was taken, s", reading.age_s, {}
    if isinstance(reading, BayReading):
        yield from _scrap(reading)
    elif isinstance(station, Station):
        yield from _pellets(reading, station.config)


def _is_current(reading: AnyReading) -> bool:
    """A stale value must show as a gap."""
    return reading.quality is not Quality.BAD and not reading.is_held


def _scrap(reading: BayReading) -> Iterator[_Sample]:
    yield "unassigned_frames", "Frames that wait for a load", reading.unassigned, {}
    for check in HazardCheck:
        yield "hazards", "1 for what is known of hazards; none means safe", reading.hazards is check, {"hazards": check}
    if not (load := reading.load) or not _is_current(reading):
        return
    yield "load_id", "Of the open load, or else the last", load.id, {}
    yield "load_layers", "Its usable layers", load.layers, {}
    for state in LoadStatus:
        yield "load_status", "1 for its status", load.status is state, {"status": state}
    for flag in Flag:
        yield "load_flag", "1 for each reason for a closer look", flag in load.flags, {"flag": flag}
    if load.grade is not None:
        yield "load_grade", "Its grade, which is a proposal until it is confirmed", 1, {"grade": load.grade}
    if load.deduction_pct is not None:
        yield "load_deduction_pct", "Its deduction, % of net weight", load.deduction_pct, {}
    for basis, shares_pct in (("area", load.area_pct), ("mass", load.mass_pct)):
        for name, share_pct in (shares_pct or {}).items():
            yield f"load_{basis}_pct", f"Share of the class by {basis}, %", share_pct, {"class": name}


def _pellets(reading: Reading, config: StationConfig) -> Iterator[_Sample]:
    yield "lab_checked", "1 once sieve samples have been compared", reading.lab.checked, {}
    yield "on_size_limit_pct", "A lower on-size share raises an alarm, %", config.alarms.on_size_pct, {}
    if target_mm := config.alarms.d50_target_mm:
        for bound, sign in (("low", -1), ("high", 1)):
            limit_mm = target_mm + sign * config.alarms.d50_drift_mm
            yield "d50_limit_mm", "Beyond this D50 raises an alarm, mm", limit_mm, {"bound": bound}
    if reading.lab.errors:
        yield "lab_error_pct", "Mean error in percent passing, points", reading.lab.errors.passing_error_pct, {}
    if reading.distribution and _is_current(reading):
        yield from _sizes(reading.distribution)


def _sizes(distribution: Distribution) -> Iterator[_Sample]:
    for name in _SIZES:
        yield name, str(Distribution.model_fields[name].description), getattr(distribution, name), {}
    yield "window_pellets", "Different pellets in the window", distribution.count, {}
    for each in distribution.passing:
        yield "passing_pct", "Mass that passes the sieve, %", each.passing_pct, {"sieve_mm": f"{each.sieve_mm:g}"}
    curve = [(0, 0), *((each.sieve_mm, each.passing_pct) for each in distribution.passing), (math.inf, 100)]
    for (lower_mm, under_pct), (upper_mm, passing_pct) in pairwise(curve):
        size = f"{lower_mm:04.1f}-{upper_mm:04.1f}".replace("-0inf", "+")  # padded, so that a legend sorts by size
        yield "fraction_pct", "Mass between two sieves, %", round(passing_pct - under_pct, 2), {"size_mm": size}
    for name, share_pct in distribution.class_pct.items():
        yield "class_pct", "Mass in the class, %", share_pct, {"class": name}
    for name, interval in distribution.sampling_noise_95:
        for bound, value in zip(("low", "high"), interval, strict=True):
            yield f"sampling_noise_{name}", "95% interval, from sampling noise only", value, {"bound": bound}
