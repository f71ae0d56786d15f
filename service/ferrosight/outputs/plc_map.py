"""The register map as Markdown, for `ferrosight registers` and the manual."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum

from ferrosight.config.bay import BayConfig
from ferrosight.config.schema import Config
from ferrosight.outputs import plc_codes
from ferrosight.outputs.plc import HEAD, PELLETS, SCRAP, Point, measured_points, sieve_points
from ferrosight.quality import Reason

POINT_COLUMNS = ("Name", "Unit", "In /plc", "Meaning")


def general_map() -> str:
    """Offsets from a station's first register, and all codes."""
    kinds = {"Every station": HEAD, "Pellets": (*PELLETS, *sieve_points(1), *sieve_points(2)), "Scrap": SCRAP}
    parts = [
        _table(title, ("Offset", *POINT_COLUMNS), ((point.offset, *_cells(point)) for point in points))
        for title, points in kinds.items()
    ]
    bits: Iterable[Sequence[StrEnum]] = plc_codes.ALARM_BITS, plc_codes.HAZARD_BITS, plc_codes.FLAG_BITS
    bit_rows = (
        (bit, *(order[bit] if bit < len(order) else "" for order in bits)) for bit in range(max(map(len, bits)))
    )
    parts.append(_table("Bits", ("Bit", "Pellets: alarms", "Scrap: alarms", "Scrap: flags"), bit_rows))
    reasons = sorted((*plc_codes.of(reason), reason, reason.quality) for reason in Reason)
    rows = ((number, reason, quality, ne107, status) for number, ne107, status, reason, quality in reasons)
    return "\n".join([*parts, _table("Reasons", ("Code", "Reason", "Quality", "NE 107", "OPC UA status"), rows)])


def station_rows(config: Config) -> Iterator[tuple[object, ...]]:
    """With a heading row. Registers are counted from 0, and left empty without Modbus."""
    yield "Station", "Register", "OPC UA node", *POINT_COLUMNS
    for name, station in config.stations.items():
        for point in (*HEAD, *measured_points(station)):
            register = config.modbus.blocks[name] + point.offset if config.modbus else ""
            *cells, meaning = _cells(point)
            if point.name == "grade" and isinstance(station, BayConfig) and station.rules.grade_names:
                grades = (f"{number} {grade}" for number, grade in enumerate(station.rules.grade_names, 1))
                meaning = ", ".join([*grades, "0 any other"])
            yield name, register, f"ns=2;s={name}.{point.name}", *cells, meaning


def plant_map(config: Config) -> str:
    heading, *rows = station_rows(config)
    return "\n".join(_table(name, heading[1:], (row[1:] for row in rows if row[0] == name)) for name in config.stations)


def _cells(point: Point) -> tuple[str, ...]:
    return point.name, f"{1 / point.factor:g} {point.unit}" if point.unit else "", "yes" * point.in_text, point.meaning


def _table(title: str, heading: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = (f"| {' | '.join(map(str, row))} |\n" for row in (heading, ["---"] * len(heading), *rows))
    return f"### {title}\n\n{''.join(lines)}"
