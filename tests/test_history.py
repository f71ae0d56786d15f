"""History by interval and page, CSV, and shift reports."""

import csv
import datetime as dt
import io
import time
from itertools import pairwise

import numpy as np
import pytest
from ferrosight.config.schema import ServerConfig
from ferrosight.csv_text import csv_line
from ferrosight.outputs.shift_report import shifts_of
from ferrosight.pellets.tally import Tally
from ferrosight.storage import history
from ferrosight.storage.database import Database
from hypothesis import example, given
from hypothesis import strategies as st
from support.service import running_plant

HISTORY, REPORT = "/v1/stations/disc/history", "/v1/stations/disc/report"
NIGHT = "=1+1<b>"
# In Stockholm the night before 25 October 2026 was an hour longer. The day's first shift began at 04:00 UTC.
BEGIN_S = dt.datetime(2026, 10, 24, 4, tzinfo=dt.UTC).timestamp()
PERIOD = {"start": "2026-10-24T04:00:00Z", "end": "2026-10-25T05:00:00Z"}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Every ten minutes for 25 hours, a good frame with one pellet and a doubtful one at the same instant."""
    folder = tmp_path_factory.mktemp("history")
    database = Database(folder / "ferrosight-data")
    with database.transaction(writing=True) as connection:
        for step in range(150):
            time_s, setup = BEGIN_S + 600 * step + 0.1234567, "old" if step < 3 else "new" if step < 149 else "sim"
            for number, (quality, size_mm) in enumerate([("good", 10.05 if step < 48 else 14.05), ("uncertain", 30.0)]):
                tally, alarms = Tally.of(np.array([size_mm]), np.zeros(1, int)), ("on_size_low",) * (step in (5, 6))
                tick = history.Entry(
                    "disc", time_s, 0, 2 * step + number, quality, None, step == 149, setup, tally, alarms
                )
                history.add_tick(connection, tick, "{}")
    database.close()
    toml = f"shifts = {{ early = '6:00', late = 14:00:00, '{NIGHT}' = '22:00' }}\n[stations.disc]\nsource = 'upload'"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(history, "forget_old", lambda *_: False)
        with running_plant(folder, toml) as client:
            yield client


@pytest.mark.parametrize(("interval", "count"), [({}, 300), ({"interval_s": 10}, 150), ({"interval_s": 3600}, 27)])
def test_pages_and_csv_hold_each_entry_once(client, interval, count):
    whole = client.get(HISTORY, params=PERIOD | interval | {"limit": 5000}).json()
    answer = client.get(HISTORY, params=PERIOD | interval | {"limit": 7 if count > 99 else 1})
    paged = answer.json()
    while "next" in answer.links:
        paged += (answer := client.get(answer.links["next"]["url"])).json()
    assert (len(whole), paged) == (count, whole)
    assert client.get(HISTORY, params={"end": PERIOD["end"], "limit": 3} | interval).json() == whole[-3:]
    rows = list(
        csv.DictReader(io.StringIO(client.get(f"{HISTORY}.csv", params=PERIOD | interval).content.decode("utf-8-sig")))
    )
    assert [float(row["d50_mm"]) for row in rows] == [entry["distribution"]["d50_mm"] for entry in whole]
    assert (rows[0]["time"][-6:], rows[-1]["time"][-6:], rows[-1]["simulated"]) == ("+02:00", "+01:00", "True")


def test_an_interval_pools_good_frames_and_keeps_setups_apart(client):
    found = client.get(HISTORY, params={"start": "2026-10-24T06:59:00+02:00", "interval_s": 3600, "limit": 3}).json()
    assert [(each["time"][11:16], each["setup"], each["distribution"]["count"]) for each in found] == [
        ("04:00", "new", 3),
        ("04:00", "old", 3),
        ("05:00", "new", 6),
    ]
    assert {each["distribution"]["d50_mm"] for each in found} == {10.05}


def test_a_report_follows_the_plants_clock_through_the_end_of_summer_time(client):
    day, early, late, night = client.get(REPORT, params={"date": "2026-10-24"}).json()["periods"]
    assert [each["distribution"]["count"] for each in (day, early, late, night)] == [150, 48, 48, 54]
    assert (night["start"], night["end"]) == ("2026-10-24T22:00:00+02:00", "2026-10-25T06:00:00+01:00")
    assert (early["distribution"]["d50_mm"], late["distribution"]["d50_mm"], day["measured_pct"]) == (10.05, 14.05, 10)
    assert (early["alarm_minutes"], sorted(early["setups"])) == ({"on_size_low": 2}, ["new", "old"])
    assert (late["alarm_minutes"], late["simulated"], night["simulated"]) == ({}, False, True)
    assert client.get(REPORT, params={"date": "2026-10-24", "shift": "late"}).json()["periods"] == [late]
    running = client.get(REPORT).json()["periods"][0]
    assert dt.datetime.fromisoformat(running["start"]).timestamp() <= time.time()
    assert (running["is_over"], running["distribution"], running["measured_pct"]) == (False, None, 0)


def test_a_shifts_name_stays_text(client):
    sheet, page = (client.get(f"{REPORT}.{kind}?date=2026-10-24&days=2").text for kind in ("csv", "html"))
    assert (f",'{NIGHT}," in sheet, len(sheet.splitlines())) == (True, 9)
    assert ("=1+1&lt;b&gt;" in page, "<b>" in page, "SIMULATED" in page, "14.05" in page) == (True, False, True, True)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        (f"{HISTORY}?interval_s=90", "divide a minute"),
        (f"{HISTORY}?cursor=7", "cursor"),
        (f"{REPORT}?shift=noon", "early, late"),
        (f"{REPORT}?date=9999-12-31", "year"),
        (f"{REPORT}?days=32", "31"),
    ],
)
def test_a_wrong_question_is_named(client, path, cause):
    assert (client.get(path).status_code, cause in client.get(path).json()["detail"]) == (422, True)


@given(
    st.sampled_from(["Europe/Stockholm", "Asia/Kolkata", "America/Santiago", "Australia/Lord_Howe"]),
    st.dates(dt.date(2026, 1, 1), dt.date(2027, 1, 1)),
    st.lists(st.integers(0, 47), min_size=1, max_size=5, unique=True),
)
@example("Europe/Stockholm", dt.date(2026, 3, 28), [12, 5, 6])
def test_shifts_leave_no_gap_and_never_overlap(zone, day, half_hours):
    server = ServerConfig(timezone=zone, shifts={str(n): f"{n // 2}:{n % 2 * 30:02}" for n in half_hours})
    spans = [span for date in (day, day + dt.timedelta(1)) for span in shifts_of(date, server).values()]
    assert all(earlier[0] <= earlier[1] == later[0] for earlier, later in pairwise(spans))


@given(st.text('=+-@ \t\r\n;,"a1', max_size=8))
@example("a;=1")
def test_no_cell_is_a_formula_whichever_way_it_is_split(text):
    line = csv_line([-1.5, text])
    assert next(csv.reader(io.StringIO(line, newline="")))[0] == "-1.5"
    for delimiter in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(line[4:], newline=""), delimiter=delimiter) for cell in row]
        assert not any(cell.strip().startswith(tuple("=+-@")) for cell in cells)
