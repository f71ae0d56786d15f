"""What a station measured in each day and shift, by the plant's clock."""

import datetime as dt
import math
import sqlite3
from collections.abc import Iterator
from itertools import pairwise

from pydantic import BaseModel, Field

from ferrosight.config.schema import ServerConfig
from ferrosight.errors import InputError
from ferrosight.pages import render
from ferrosight.pellet_classes import CLASS_NAMES
from ferrosight.pellets.alarms import Alarm
from ferrosight.pellets.distribution import Distribution, Sieving, distribution_of
from ferrosight.pellets.tally import Tally
from ferrosight.storage import history
from ferrosight.storage.database import Database

_DAY = dt.timedelta(days=1)
_YEARS = range(2000, 3000)
_SIZES = ("count", "d10_mm", "d50_mm", "d90_mm", "undersize_pct", "on_size_pct", "oversize_pct")


class ReportPeriod(BaseModel):
    date: dt.date = Field(description="The day on which its first shift began")
    shift: str | None = Field(description="Null for the whole day")
    start: dt.datetime = Field(description="In the plant's zone")
    end: dt.datetime = Field(description="In the plant's zone")
    is_over: bool = Field(description="False while its figures can still change")
    measured_pct: float | None = Field(
        description="Minutes so far with a good frame, %; null where only hours are kept"
    )
    simulated: bool = Field(description="True when any of the pictures came from the simulator")
    setups: list[str] = Field(description="More than one if the scale, region, method or model changed")
    alarm_minutes: dict[str, int] = Field(description="Minutes in which each alarm stood")
    distribution: Distribution | None = Field(description="Of all good frames, never lab-corrected; null with none")


class Report(BaseModel):
    station: str = Field(description="The station's id")
    timezone: str = Field(description="The plant's, or UTC when none is configured")
    periods: list[ReportPeriod] = Field(description="Each day, and then its shifts")


def shifts_of(day: dt.date, server: ServerConfig) -> dict[str, tuple[float, float]]:
    """Start and end in Unix time. With summer time a shift can be an hour longer or shorter, but none overlaps."""
    opening = next(iter(server.shifts.values()))
    names = sorted(server.shifts, key=lambda name: (server.shifts[name] < opening, server.shifts[name]))
    starts = [(day + _DAY * (server.shifts[name] < opening), server.shifts[name]) for name in names]
    edges_s = [
        dt.datetime.combine(*each, server.timezone or dt.UTC).timestamp() for each in (*starts, (day + _DAY, opening))
    ]
    edges_s = [min(edges_s[index:]) for index in range(len(edges_s))]  # a start may lie in the hour that is skipped
    return dict(zip(names, pairwise(edges_s), strict=True))


def report_of(
    database: Database,
    station: str,
    sieving: Sieving,
    server: ServerConfig,
    first: dt.date | None,
    days: int,
    shift: str | None,
) -> Report:
    zone = server.timezone or dt.UTC
    now = dt.datetime.now(zone)
    first = first or now.date() - _DAY * (now.time() < next(iter(server.shifts.values())))
    if first.year not in _YEARS:
        raise InputError(f"date: the year must be from {_YEARS[0]} to {_YEARS[-1]}")
    if shift is not None and shift not in server.shifts:
        raise InputError(f"shift: there is no such shift; there are {', '.join(server.shifts)}")

    def period(
        connection: sqlite3.Connection, day: dt.date, name: str | None, from_s: float, to_s: float
    ) -> ReportPeriod:
        sums = history.good_frames(connection, station, from_s, to_s)
        measured = history.good_minutes(connection, station, from_s, to_s)
        begun = max(1, measured or 0, math.ceil((min(now.timestamp(), to_s) - from_s) / history.MINUTE_S))
        return ReportPeriod(
            date=day,
            shift=name,
            start=dt.datetime.fromtimestamp(from_s, zone),
            end=dt.datetime.fromtimestamp(to_s, zone),
            is_over=to_s <= now.timestamp(),
            measured_pct=None if measured is None else round(100 * measured / begun, 1),
            simulated=any(entry.simulated for entry in sums),
            setups=[entry.setup for entry in sums],
            alarm_minutes=history.alarm_minutes(connection, station, from_s, to_s),
            distribution=distribution_of(sum((entry.tally for entry in sums if entry.tally), Tally()), sieving),
        )

    periods = []
    with database.transaction() as connection:
        for day in (first + _DAY * number for number in range(days)):
            shifts = shifts_of(day, server)
            if shift is None:
                periods.append(period(connection, day, None, min(shifts.values())[0], max(shifts.values())[1]))
            periods += [period(connection, day, name, *span) for name, span in shifts.items() if shift in (None, name)]
    return Report(station=station, timezone=str(zone), periods=periods)


def size_columns(sieving: Sieving) -> list[str]:
    passing = (f"passing_{sieve_mm:g}_mm_pct" for sieve_mm in sieving.sieves_mm)
    return [*_SIZES, *(f"{name}_pct" for name in CLASS_NAMES), *passing]


def size_cells(found: Distribution | None, sieving: Sieving) -> list[object]:
    if found is None:
        return [None] * len(size_columns(sieving))
    passing = (each.passing_pct for each in found.passing)
    return [*(getattr(found, name) for name in _SIZES), *map(found.class_pct.get, CLASS_NAMES), *passing]


def rows(report: Report, sieving: Sieving) -> Iterator[list[object]]:
    head = ["station", "date", "shift", "start", "end", "is_over", "measured_pct", "simulated", "setups"]
    yield [*head, *size_columns(sieving), *(f"{alarm}_minutes" for alarm in Alarm)]
    for each in report.periods:
        values = each.model_dump(mode="json") | {"station": report.station, "setups": " ".join(each.setups)}
        alarms = (each.alarm_minutes.get(alarm, 0) for alarm in Alarm)
        yield [*map(values.get, head), *size_cells(each.distribution, sieving), *alarms]


def page(report: Report, sieving: Sieving) -> str:
    return render("ferrosight.outputs", "shifts.html", report=report, sieving=sieving)
