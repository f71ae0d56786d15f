"""Time history and reports through REST, with a year of one station stored as the default retention leaves it."""

import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from fastapi.testclient import TestClient
from ferrosight.api.app import create_app
from ferrosight.config.schema import Config
from ferrosight.pellets.tally import Tally
from ferrosight.plant import Plant
from ferrosight.storage import history

DAY_S, NOW_S = 86400, time.time() // 3600 * 3600


def tally(count):
    rng = np.random.default_rng(0)
    return Tally.of(rng.lognormal(2.5, 0.18, count), rng.integers(0, 4, count), 1)


def fill(connection):
    second = tally(5000).to_bytes()
    ticks = (("disc", n, NOW_S - 2 * DAY_S + n, second, bytes(700)) for n in range(2 * DAY_S))
    connection.executemany("INSERT INTO ticks VALUES (?, ?, ?, 'good', NULL, 0, 'a', ?, ?)", ticks)
    for span_s, days in ((60, 180), (900, 180), (3600, 365)):
        stored = tally(span_s * 500).to_bytes()
        sums = (("disc", time_s, span_s, stored) for time_s in np.arange(NOW_S - days * DAY_S, NOW_S, span_s))
        connection.executemany("INSERT INTO sums VALUES (?, ?, ?, 'good', 0, 'a', ?)", sums)


def ago(seconds):
    return f"{datetime.fromtimestamp(NOW_S - seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


with tempfile.TemporaryDirectory() as folder:
    plant = Plant(Config.model_validate({"server": {"data_dir": folder}, "stations": {"disc": {"source": "upload"}}}))
    with plant.database.transaction(writing=True) as connection:
        fill(connection)
    print(f"{(Path(folder) / 'ferrosight.sqlite').stat().st_size / 1e6:.0f} MB")
    client = TestClient(create_app(plant), "http://localhost")
    for name, path in {
        "newest 300 seconds": "history",
        "an hour by 30 s": f"history?start={ago(3600)}&interval_s=30",
        "a day by 5 minutes": f"history?start={ago(DAY_S)}&interval_s=300",
        "a month by the hour": f"history?start={ago(30 * DAY_S)}&interval_s=3600&limit=5000",
        "a year by the day": f"history?start={ago(365 * DAY_S)}&interval_s={DAY_S}&limit=5000",
        "a day by the minute, CSV": f"history.csv?start={ago(DAY_S)}&interval_s=60",
        "a day's report": f"report?date={ago(DAY_S)[:10]}",
        "a month's report": f"report?date={ago(32 * DAY_S)[:10]}&days=31",
    }.items():
        times_s = []
        for _ in range(3):
            began_s = time.perf_counter()
            client.get(f"/v1/stations/disc/{path}").raise_for_status()
            times_s.append(time.perf_counter() - began_s)
        print(f"{name}: {1000 * np.median(times_s):.0f} ms")
    with plant.database.transaction(writing=True) as connection:
        tick, began_s = tally(5000), time.perf_counter()
        for n in range(300):
            history.add_tick(
                connection, history.Entry("disc", NOW_S + n, 0, 10**6 + n, "good", None, False, "a", tick), ""
            )
    print(f"storing a tick: {(time.perf_counter() - began_s) / 0.3:.1f} ms")
    plant.database.close()
