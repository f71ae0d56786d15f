"""Prometheus metrics, read from the stations at the moment of the scrape."""

from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

from ferrosight.pellets.alarms import Alarm
from ferrosight.pellets.distribution import Distribution
from ferrosight.quality import Quality
from ferrosight.stations.reading import Reading
from ferrosight.stations.station import StationStatus

# A name, its help, its value, and its labels beside the station's.
_Sample = tuple[str, str, float, dict[str, str]]

_SIZES = ("d10_mm", "d50_mm", "d90_mm", "mean_diameter_mm", "undersize_pct", "on_size_pct", "oversize_pct")
_COUNTERS = ("frames_measured", "frames_dropped", "frames_damaged", "reconnections")


def exposition(stations: list[tuple[Reading, StationStatus]], service: Mapping[str, tuple[str, float]]) -> bytes:
    """`service` gives help and value by name, for what belongs to no station."""
    families: dict[str, Metric] = {}

    def add(name: str, description: str, value: float, labels: dict[str, str]) -> None:
        family, kind = f"ferrosight_{name.removesuffix('_total')}", "counter" if name.endswith("_total") else "gauge"
        families.setdefault(name, Metric(family, description, kind)).add_sample(f"ferrosight_{name}", labels, value)

    for reading, status in stations:
        own = {"station": reading.station} | ({"simulated": "true"} if reading.simulated else {})
        for name, description, value, labels in _samples(reading, status):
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


def _samples(reading: Reading, status: StationStatus) -> Iterator[_Sample]:
    yield "simulated", "1 when the pictures come from the simulator", reading.simulated, {}
    yield "sequence", "Number of the latest reading", reading.sequence, {}
    yield "info", "The model, and where it runs", 1, {"model": reading.model, "device": status.device}
    yield "overloaded", "1 while frames are dropped for lack of processor time", status.overloaded, {}
    yield "lab_checked", "1 once sieve samples have been compared", reading.lab.checked, {}
    for quality in Quality:
        yield "quality", "1 for the present quality", reading.quality is quality, {"quality": quality}
    for alarm in Alarm:
        yield "alarm", "1 while the alarm stands", alarm in reading.alarms, {"alarm": alarm}
    for name in _COUNTERS:
        yield f"{name}_total", str(StationStatus.model_fields[name].description), getattr(status, name), {}
    if reading.reason:
        yield "reason", "Why quality is not good", 1, {"reason": reading.reason}
    if reading.age_s is not None:
        yield "age_s", "Since the newest frame behind the reading was taken, s", reading.age_s, {}
    if reading.lab.errors:
        yield "lab_error_pct", "Mean error in percent passing, points", reading.lab.errors.passing_error_pct, {}
    if reading.distribution and not reading.is_held:  # a stale value must show as a gap
        yield from _sizes(reading.distribution)


def _sizes(distribution: Distribution) -> Iterator[_Sample]:
    for name in _SIZES:
        yield name, str(Distribution.model_fields[name].description), getattr(distribution, name), {}
    yield "window_pellets", "Different pellets in the window", distribution.count, {}
    for each in distribution.passing:
        yield "passing_pct", "Mass that passes the sieve, %", each.passing_pct, {"sieve_mm": f"{each.sieve_mm:g}"}
    for name, share_pct in distribution.class_pct.items():
        yield "class_pct", "Mass in the class, %", share_pct, {"class": name}
    for name, interval in distribution.sampling_noise_95:
        for bound, value in zip(("low", "high"), interval, strict=True):
            yield f"sampling_noise_{name}", "95% interval, from sampling noise only", value, {"bound": bound}
