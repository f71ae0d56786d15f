"""History, CSV and reports through REST, from a week and from a year stored as the default retention leaves them."""

import sqlite3
import time
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from ferrosight.pellets.tally import Tally
from ferrosight.storage import history
from ferrosight.storage.database import Database
from ferrosight.storage.history import DAY_S, HOUR_S, MINUTE_S, QUARTER_S
from support.service import Service

from suite.common import Bench, forget_peak, median_ms, memory_mb

NOW_S = time.time() // HOUR_S * HOUR_S
_STATION = "[stations.disc]\nsource = 'upload'"


def run(bench: Bench) -> None:
    rng = np.random.default_rng(bench.seed)
    with (
        TemporaryDirectory(dir=bench.folder) as scratch,
        Service(_stored(Path(scratch, "week"), 7, rng), _STATION) as week,
        Service(_stored(Path(scratch, "year"), 365, rng), _STATION) as year,
    ):
        bench.report("A year of one station on disk", year.database.stat().st_size / 1e6, "MB")
        trends(bench, week, year)
        exports(bench, year)


def trends(bench: Bench, week: Service, year: Service) -> None:
    """The same request to both. Of a month by the hour, a week holds under a quarter, so each point is timed too."""
    for name, span_s, interval_s in (
        ("A day by 5 minutes", DAY_S, 300),
        ("A month by the day", 30 * DAY_S, DAY_S),
        ("A month by the hour", 30 * DAY_S, HOUR_S),
    ):
        path = f"history?start={_ago(span_s)}&interval_s={interval_s}&limit=1000"
        times_ms = median_ms({"week": partial(_get, week, path), "year": partial(_get, year, path)})
        points = [_get(service, path).count(b'"cursor"') for service in (week, year)]
        ratio = times_ms["year"] / times_ms["week"]
        bench.report(f"{name}, from a week of history: {points[0]} points", times_ms["week"], "ms")
        bench.report(f"{name}, from a year: {points[1]} points", times_ms["year"], "ms")
        bench.report(f"{name}: the year over the week", ratio, "×", at_most=3)
        if interval_s == HOUR_S:
            bench.report("  for each point", ratio * points[0] / points[1], "×")


def exports(bench: Bench, year: Service) -> None:
    def timed(name: str, path: str, rounds: int = 5) -> float:
        forget_peak(year.process.pid)
        time_ms = median_ms({name: partial(_get, year, path)}, rounds)[name]
        bench.report(name, time_ms, "ms", peak_mb=memory_mb(year.process.pid))
        return time_ms

    timed("The newest 300 seconds", "history")
    timed("A year by the day", f"history?start={_ago(365 * DAY_S)}&interval_s={DAY_S}&limit=1000")
    few, many = (
        timed(f"CSV of {days} days by the hour", f"history.csv?start={_ago(days * DAY_S)}&interval_s={HOUR_S}", 3)
        for days in (36, 360)
    )
    bench.report("CSV: ten times the history", many / few, "×", at_most=12)
    few, many = (timed(f"Shift report of {n} days", f"report?date={_ago(32 * DAY_S)[:10]}&days={n}") for n in (3, 30))
    bench.report("Report: ten times the history", many / few, "×", at_most=12)


def _get(service: Service, path: str) -> bytes:
    return service.http.get(f"/v1/stations/disc/{path}").raise_for_status().content


def _ago(seconds: float) -> str:
    return f"{datetime.fromtimestamp(NOW_S - seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _stored(folder: Path, days: int, rng: np.random.Generator) -> Path:
    database = Database(folder / "ferrosight-data")
    with database.transaction(writing=True) as connection:
        _fill(connection, days, rng)
    database.close()
    return folder


def _fill(connection: sqlite3.Connection, days: int, rng: np.random.Generator) -> None:
    def tally(count: int) -> bytes:
        return Tally.of(rng.lognormal(2.5, 0.18, count), rng.integers(0, 4, count), 1).to_bytes()

    second = tally(5000)
    ticks = (("disc", n, NOW_S - 2 * DAY_S + n, second, bytes(700)) for n in range(2 * DAY_S))
    connection.executemany("INSERT INTO ticks VALUES (?, ?, ?, 'good', NULL, 0, 'a', ?, ?)", ticks)
    history.save_sequence(connection, "disc", 2 * DAY_S)
    for span_s, kept_days in ((MINUTE_S, 180), (QUARTER_S, 180), (HOUR_S, 3650), (DAY_S, 3650)):
        stored, first_s = tally(min(span_s, HOUR_S) * 500), (NOW_S - min(days, kept_days) * DAY_S) // span_s * span_s
        sums = (("disc", time_s, span_s, stored) for time_s in np.arange(first_s, NOW_S, span_s))
        connection.executemany("INSERT INTO sums VALUES (?, ?, ?, 'good', 0, 'a', ?)", sums)
