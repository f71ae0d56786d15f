"""A reading as flat numbers. `/plc`, Modbus and OPC UA are all made from these tables."""

import json
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from ferrosight.config.bay import BayConfig
from ferrosight.config.network import BLOCK_REGISTERS
from ferrosight.config.schema import AnyStationConfig
from ferrosight.outputs import plc_codes
from ferrosight.pellet_classes import CLASS_NAMES
from ferrosight.quality import Quality
from ferrosight.stations.bay import Bay
from ferrosight.stations.reading import AnyReading, BayReading, Reading
from ferrosight.stations.station import Station

MAP_VERSION, TEST_CONSTANT, NONE = 1, -12345, -1
WRAP = 32768  # counters stay positive in a signed register
MOST_SIEVES = 25


@dataclass(frozen=True)
class Point:
    offset: int  # in the station's block
    name: str
    meaning: str
    unit: str = ""
    factor: int = 1  # the register holds the value times this
    wraps: bool = False
    in_text: bool = False  # whether `/plc` has room for it


HEAD = (
    Point(0, "map_version", f"{MAP_VERSION}"),
    Point(1, "test_constant", f"{TEST_CONSTANT}, to check the address and the sign"),
    Point(2, "kind", "1 pellets, 2 scrap"),
    Point(3, "heartbeat", "Rises each second while the service runs, and wraps to 0", wraps=True, in_text=True),
    Point(4, "sequence", "The reading's number; a register holds it modulo 32768", wraps=True, in_text=True),
    Point(5, "valid", "1 while quality is good: steer only then", in_text=True),
    Point(6, "quality", "2 good, 1 uncertain, 0 bad", in_text=True),
    Point(7, "reason", "Why quality is not good; 0 when it is", in_text=True),
    Point(8, "simulated", "1 when the pictures come from the simulator", in_text=True),
    Point(9, "alarms", "One bit for each alarm", in_text=True),
    Point(10, "age_s", "Since the newest frame behind the values was taken", "s", 10, in_text=True),
    Point(11, "ne107", "NAMUR NE 107: 0 normal, 1 failure, 2 check function, 3 off specification"),
)
PELLETS = (
    *(Point(20 + n, f"d{pct}_mm", f"D{pct} by mass", "mm", 100, in_text=True) for n, pct in enumerate((10, 50, 90))),
    Point(23, "undersize_pct", "Mass under the on-size band", "%", 100, in_text=True),
    Point(24, "on_size_pct", "Mass within it", "%", 100, in_text=True),
    Point(25, "oversize_pct", "Mass over it", "%", 100, in_text=True),
    Point(26, "mean_diameter_mm", "Mean by number", "mm", 100),
    Point(27, "count", "Different pellets in the window"),
    *(Point(28 + n, f"{name}_pct", f"Mass of {name} pellets", "%", 100) for n, name in enumerate(CLASS_NAMES)),
    Point(32, "d50_low_mm", "95% interval on D50 from sampling noise, lower end", "mm", 100),
    Point(33, "d50_high_mm", "Its upper end", "mm", 100),
    Point(34, "lab_corrected", "1 when a lab correction is applied"),
)
SCRAP = (
    Point(20, "load", "The id of the open load, or else the last; modulo 32768", wraps=True, in_text=True),
    Point(21, "status", "1 open, 2 review, 3 proposed, 4 confirmed, 5 rejected", in_text=True),
    Point(22, "layers", "Usable layers", in_text=True),
    Point(23, "grade", "From 1, in the order of the bay's rules; 0 for any other", in_text=True),
    Point(24, "deduction_pct", "Of net weight; like the grade, a proposal until status is 4", "%", 100, in_text=True),
    Point(25, "hazards", "0 not checked, 1 partly checked, 2 none seen, 3 found; none means safe", in_text=True),
    Point(26, "flags", "One bit for each reason for a closer look"),
    Point(27, "net_t", "Net weight", "t", 100),
    Point(28, "payable_t", "Net weight less the deduction", "t", 100),
    Point(29, "unassigned", "Frames that wait for a load"),
    Point(30, "simulated_model", "1 when the model behind the proposal has seen no real scrap"),
)
_FIRST_SIEVE = BLOCK_REGISTERS - 2 * MOST_SIEVES


def sieve_points(number: int) -> tuple[Point, Point]:
    """Each share stands beside its aperture, so that a PLC can tell when the sieves have been changed."""
    offset = _FIRST_SIEVE + 2 * (number - 1)
    return (
        Point(offset, f"sieve_{number}_mm", f"Aperture of sieve {number}, counted from the finest", "mm", 100),
        Point(offset + 1, f"passing_{number}_pct", "Mass that passes it", "%", 100),
    )


def measured_points(config: AnyStationConfig) -> tuple[Point, ...]:
    if isinstance(config, BayConfig):
        return SCRAP
    numbers = range(1, min(len(config.sieves_mm), MOST_SIEVES) + 1)
    return (*PELLETS, *(point for number in numbers for point in sieve_points(number)))


@dataclass(frozen=True)
class Snapshot:
    """One reading, with the values that are shown for it. A point with no value is left out."""

    reading: AnyReading
    values: dict[str, float]
    measured_at: datetime


@dataclass(frozen=True)
class _Shown:
    values: dict[str, float]
    measured_at: datetime
    taken_s: float | None  # on the monotonic clock


class PlcView:
    """Follows one station, and keeps its last good values for the time that quality is bad."""

    def __init__(self, station: Station | Bay) -> None:
        self._station, self.heartbeat = station, 0
        self.points = (*HEAD, *measured_points(station.config))
        self._grades = station.config.rules.grade_names if isinstance(station.config, BayConfig) else ()
        self._good: _Shown | None = None
        self._latest: tuple[AnyReading, _Shown] | None = None
        station.publisher.subscribers.append(self._note)
        self._note(station.read())

    def snapshot(self) -> Snapshot:
        now = self._station.read()  # publishes, if quality has changed
        assert self._latest is not None
        reading, shown = self._latest
        is_bay, values = isinstance(reading, BayReading), dict(shown.values)
        values |= {
            "map_version": MAP_VERSION,
            "test_constant": TEST_CONSTANT,
            "kind": 1 + is_bay,
            "heartbeat": self.heartbeat % WRAP,
            "sequence": reading.sequence,
            "valid": int(reading.quality is Quality.GOOD),
            "quality": plc_codes.QUALITIES.index(reading.quality),
            "reason": plc_codes.of(reading.reason).number,
            "simulated": int(reading.simulated),
            "alarms": _bits(reading.alarms, plc_codes.HAZARD_BITS if is_bay else plc_codes.ALARM_BITS),
            "ne107": plc_codes.of(reading.reason).ne107,
        }
        if isinstance(reading, BayReading):
            values |= _watch_values(reading) | ({} if now.age_s is None else {"age_s": round(now.age_s, 1)})
        elif shown.taken_s is not None:
            values["age_s"] = round(time.monotonic() - shown.taken_s, 1)
        return Snapshot(reading, values, shown.measured_at)

    def text(self) -> str:
        """JSON of under 254 characters, with no space and no null."""
        values = self.snapshot().values
        if "age_s" in values:
            values["age_s"] = min(values["age_s"], (WRAP - 1) / 10)
        flat = {point.name: values.get(point.name, NONE) for point in self.points if point.in_text}
        return json.dumps(flat, separators=(",", ":"))

    def registers(self) -> list[int]:
        values, block = self.snapshot().values, [NONE] * BLOCK_REGISTERS
        for point in self.points:
            if point.name in values:
                scaled = round(values[point.name] * point.factor)
                block[point.offset] = scaled % WRAP if point.wraps else min(scaled, WRAP - 1)
        return block

    def _note(self, reading: AnyReading) -> None:
        if reading.quality is Quality.BAD:
            shown = self._good or _Shown({}, reading.time, None)
        elif isinstance(reading, BayReading):
            shown = _Shown(_load_values(reading, self._grades), reading.time, None)
        elif reading.is_held and self._latest and self._latest[1].values == _size_values(reading):
            shown = self._latest[1]  # the same frames, so the same source time
        else:
            age_s = reading.age_s or 0
            shown = _Shown(_size_values(reading), reading.time - timedelta(seconds=age_s), time.monotonic() - age_s)
        if reading.quality is Quality.GOOD:
            self._good = shown
        self._latest = reading, shown


def _bits(raised: Iterable[StrEnum], order: Sequence[StrEnum]) -> int:
    return sum(1 << order.index(each) for each in set(raised))


def _size_values(reading: Reading) -> dict[str, float]:
    if not (found := reading.distribution):
        return {}
    values = {point.name: getattr(found, point.name) for point in PELLETS if hasattr(found, point.name)}
    values |= {f"{name}_pct": share_pct for name, share_pct in found.class_pct.items()}
    values["d50_low_mm"], values["d50_high_mm"] = found.sampling_noise_95.d50_mm
    for number, each in enumerate(found.passing[:MOST_SIEVES], 1):
        aperture, passing = sieve_points(number)
        values |= {aperture.name: each.sieve_mm, passing.name: each.passing_pct}
    return values | {"lab_corrected": int(reading.lab.correction is not None)}


def _watch_values(reading: BayReading) -> dict[str, float]:
    """Never held: an old "none seen" must not stand for a load that nobody has looked at."""
    return {"hazards": plc_codes.HAZARD_CHECKS.index(reading.hazards), "unassigned": reading.unassigned}


def _load_values(reading: BayReading, grades: Sequence[str]) -> dict[str, float]:
    if not (load := reading.load):
        return {}
    values = {
        "load": load.id,
        "status": plc_codes.LOAD_STATES.index(load.status) + 1,
        "layers": load.layers,
        "simulated_model": int(load.simulated_model),
        "grade": None if load.grade is None else grades.index(load.grade) + 1 if load.grade in grades else 0,
        "deduction_pct": None if load.deduction_pct is None else round(load.deduction_pct, 3),
        "flags": _bits(load.flags, plc_codes.FLAG_BITS),
        "net_t": None if load.net_kg is None else load.net_kg / 1000,
        "payable_t": None if load.payable_kg is None else load.payable_kg / 1000,
    }
    return {name: value for name, value in values.items() if value is not None}
