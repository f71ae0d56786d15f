import math
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest
from ferrosight.errors import InputError
from ferrosight.imaging.pictures import encode_jpeg
from ferrosight.pellets.tally import Tally
from ferrosight.storage import history, migrations
from ferrosight.storage.database import Database
from ferrosight.storage.evidence import ALARM, DOUBTFUL, Evidence
from hypothesis import given, settings
from hypothesis import strategies as st
from support.peers import until
from support.scenes import picture


def tick(sequence, time_s, size_mm, quality="good"):
    tally = Tally.of(np.array([size_mm]), np.zeros(1, int))
    return history.Entry("disc", time_s, 0, sequence, quality, None, False, "setup", tally)


def pooled(connection, quality):
    entries = history.entries(connection, "disc", -math.inf, math.inf)
    return sum((entry.tally for entry in entries if entry.quality == quality), Tally())


@settings(max_examples=20)
@given(
    st.lists(st.tuples(st.floats(0, 20_000), st.floats(5, 30), st.sampled_from(["good", "uncertain"])), max_size=60),
    st.lists(st.floats(0, 30_000), min_size=1, max_size=4),
)
def test_each_frame_counts_once_at_every_interval_as_history_ages(ticks, cutoffs_s):
    with closing(sqlite3.connect(":memory:")) as connection:
        migrations.migrate(connection)
        for sequence, row in enumerate(ticks):
            history.add_tick(connection, tick(sequence, *row), "{}")
        before = {quality: pooled(connection, quality) for quality in ("good", "uncertain")}
        for cutoff_s in cutoffs_s:
            history.forget_old(connection, cutoff_s, cutoff_s - 5000, -1)
        for quality, tally in before.items():
            assert pooled(connection, quality).number == pytest.approx(tally.number)
        for entry in history.entries(connection, "disc", -math.inf, math.inf):
            assert entry.span_s > 0 or entry.time_s > max(cutoffs_s) - 60
            assert entry.span_s != 60 or entry.time_s > max(cutoffs_s) - 5000 - 3600
        for interval_s in (10, 60, 900, 7200, 86400):
            found = history.intervals(connection, "disc", -math.inf, math.inf, interval_s)
            assert sum((entry.tally for entry in found), Tally()).number == pytest.approx(before["good"].number)
        parts = [
            history.good_frames(connection, "disc", *period) for period in ((0, 5400), (5400, 6000), (6000, 21600))
        ]
        assert sum(entry.tally.count for part in parts for entry in part) == before["good"].count


def test_the_service_thins_out_and_deletes_by_itself(tmp_path, plant):
    database, day_s = Database(tmp_path / "ferrosight-data"), 86400
    with database.transaction(writing=True) as connection:
        for sequence, age_s in enumerate([40 * day_s, 5 * day_s, day_s / 2, 60]):
            history.add_tick(connection, tick(sequence, time.time() - age_s, 12.0), "{}")
    database.close()
    client = plant("[storage]\nticks_h = 1\nminutes_d = 2\nhours_d = 30\n[stations.disc]\nsource = 'upload'")

    def spans_s():
        return [entry["span_s"] for entry in client.get("/v1/stations/disc/history").json() if entry["distribution"]]

    until(lambda: spans_s() == [3600, 60, 0], 10, spans_s)
    days = client.get("/v1/stations/disc/history", params={"interval_s": day_s}).json()
    assert sum(day["distribution"]["count"] for day in days) == 3


def test_migrations_run_once_and_a_failed_one_changes_nothing(tmp_path, monkeypatch):
    database = Database(tmp_path)
    with database.transaction(writing=True) as connection:
        history.add_tick(connection, tick(1, 0, 12.0), "{}")
    database.close()
    released, step = migrations.MIGRATIONS, "ALTER TABLE ticks ADD COLUMN more TEXT;"
    monkeypatch.setattr(migrations, "MIGRATIONS", (*released, step + "nonsense;"))
    with pytest.raises(InputError):
        Database(tmp_path)
    monkeypatch.setattr(migrations, "MIGRATIONS", (*released, step))
    for _ in range(2):
        with closing(Database(tmp_path)) as database, database.transaction() as connection:
            assert pooled(connection, "good").count == 1
    monkeypatch.undo()
    with pytest.raises(InputError, match="newer Ferrosight"):
        Database(tmp_path)


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    (path := tmp_path / "ferrosight.sqlite").write_text("precious " * 99)
    with pytest.raises(InputError, match="not a database"):
        Database(tmp_path)
    assert path.read_text() == "precious " * 99


def test_evidence_keeps_to_its_quota_across_restarts_and_alarms_outlast_fog(tmp_path):
    quota_bytes = 8.5 * len(encode_jpeg(picture(), 95))
    for sequences in (range(5), range(5, 10), range(10, 15)):
        evidence = Evidence(tmp_path, quota_bytes)
        for sequence in sequences:
            evidence.keep(ALARM if sequence < 7 else DOUBTFUL, "a_cause", sequence, datetime.now(UTC), picture())
        evidence.close(10)
    assert [int(name[:12]) for name in evidence.files()] == [1, 2, 3, 4, 5, 6, 13, 14]
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= quota_bytes
