import io
from datetime import UTC, datetime

import openpyxl
import pytest
from ferrosight.errors import InputError
from ferrosight.pellets.lab.sheets import SheetOptions, read_sheet
from hypothesis import given
from hypothesis import strategies as st

# 2000 g: 100 on 16 mm, 1100.5 on 12.5 mm, 699.5 on 9 mm, 100 in the pan. Stockholm is an hour ahead in winter.
EXPECTED = (["disc-1"], datetime(2026, 11, 3, 13, 5, tzinfo=UTC), 90, [9, 12.5, 16], [5, 39.975, 95])
WIDE = "station,time,delay_s,16,12.5,9,pan\ndisc-1,2026-11-03 14:05,90,100,1100.5,699.5,100\n"
FORMS = {
    "a row for each sample": WIDE,
    "German Excel": "\ufeffSiebanalyse November;;\r\n;;\r\nStation;Date;Time;Delay (min);+16 mm;+12,5 mm;+9 mm;-9 mm;Total\r\n"
    ";;;;;;;;\r\ndisc-1;03.11.2026;14:05;1,5;100;1.100,5;699,5;100;2.000\r\n\r\n",
    "fractions and chemistry": "Disc,Time,Delay,SiO2,Line 2,>16,12.5-16 mm,-12.5+9,0-9\n"
    "disc-1,46329.586805556,1.5 min,4.1,7,100,1100.5,699.5,100",
    "a row of units": "station,time,delay,sieve,retained\n,,min,mm,g\ndisc-1,2026-11-03 14:05,1.5,16,100\n"
    ",,,12.5,1100.5\n,,,9,699.5\n,,,0,100",
    "tabs and capitals": WIDE.replace(",", "\t").upper().replace("DISC", "disc"),
    "quoted thousands": 'station,sampled_at,delay,16 mm (g),12.5 mm (g),9 mm (g),Pan (g)\ndisc-1,"Nov 3, 2026 2:05 PM",90,'
    '100,"1,100.5",699.5,100',
    "a row for each sieve": "station,sampled_at,delay_s,sieve_mm,retained_g\ndisc-1,2026-11-03T13:05Z,90,16,100\n"
    ",,,12.5,1100.5\n,,,9,699.5\n,,,Pan,100\n,,,Total,2000\n",
    "passing, with a title block": "Lab report\nStation:;disc-1\nSampled: 3 Nov 2026 14:05 UTC+1\nTransport delay (s);90\n\n"
    "Sieve (mm);% Passing\n9;5 %\n12,5;39,975\n16;95\npan;0\n",
    "passing columns": "station;time;delay;passing_9;passing_12.5;passing_16\ndisc-1;2026/11/03 14:05:00;90;5;39.975;95",
    "cumulative": "station,time,delay,sieve,cum. % retained\ndisc-1,2026-11-03 14:05,90,16,5\n,,,12.5,60.025\n,,,9,95\n",
}


def read(content, **options):
    content = content.encode() if isinstance(content, str) else content
    samples = read_sheet(content, SheetOptions(**{"timezone": "Europe/Stockholm"} | options))
    return [(s.stations, s.sampled_at, s.delay_s, s.sieves_mm, s.passing_pct) for s in samples]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_sample(form):
    assert read(FORMS[form]) == [EXPECTED]


def test_xlsx_with_real_dates_and_percent_cells():
    book = openpyxl.Workbook()
    book.active.append(["Cover page"])
    sheet = book.create_sheet()
    sheet.append(["Percent passing"])
    sheet.append(["Station", "Date", "Time", "Delay", 9, 12.5, 16])
    sheet.append(["disc-1", (when := datetime(2026, 11, 3, 14, 5)).date(), when.time(), 90, 0.05, 0.39975, 0.95])  # noqa: DTZ001
    for cell in sheet[3][4:]:
        cell.number_format = "0.0%"
    book.save(file := io.BytesIO())
    assert read(file.getvalue()) == [EXPECTED]


def test_what_the_sheet_leaves_out_may_be_given():
    sheet = "Sieve,Mass\n16,100\n12.5,1100.5\n9,699.5\npan,100"
    assert read(sheet, station="disc-1", sampled_at="2026-11-03 14:05", delay_s=90) == [EXPECTED]
    assert read(WIDE.replace("2026-11-03", "11/03/2026"), date_order="mdy") == [EXPECTED]
    assert read(WIDE.replace("disc-1", "disc-2 + disc-1"))[0][0] == ["disc-1", "disc-2"]


def test_another_row_settles_the_order_of_day_and_month():
    both = WIDE.replace("2026-11-03", "03/11/2026") + "disc-1,25/11/2026 08:00,90,1,1,1,1"
    assert read(both)[0] == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (WIDE.replace("2026-11-03", "03/11/2026"), "line 2: .*day or its month first"),
        (WIDE.replace("2026-11-03 14:05", "2026-10-25 02:30"), "line 2: .*change of clocks"),
        (WIDE.replace("2026-11-03 14:05", "2026-03-29 02:30"), "line 2: .*change of clocks"),
        (WIDE.replace(" 14:05", ""), "line 2: .*time of day"),
        (WIDE.replace("14:05", "14:05 IST"), "line 2: .*'IST'"),
        (WIDE.replace("1100.5", "lost"), "line 2: 'lost' is not a number"),
        (WIDE.replace("1100.5", ""), "line 2: there is no value for '12.5'"),
        (WIDE.replace("1100.5", "-3"), "line 2: retained_g"),
        (WIDE.replace("1100.5", "1100,5"), "line 2: more cells than headings"),
        ("station;time;16;9;pan\nd;2026-11-03 14:05;100;1.800;100", "line 2: '1.800' may be a decimal or thousands"),
        ("station,time,16,9\nd,2026-11-03 14:05,95,5", "values=retained or values=passing"),
        ("station,time,sieve,retained\nd,2026-11-03 14:05,16,5\n,,9,5", "line 2: .*pan"),
        ("station,time,sieve,passing\nd,2026-11-03 14:05,16,5\n,,9,95", "line 2: .*retained, not passing"),
        ("station,time,sieve,passing\nd,2026-11-03 14:05,16,95\n,,16,5", "line 3: .*twice"),
        (WIDE.replace("12.5", "about 12 mm"), "line 1: .*'about 12 mm'"),
        ("station,date,time,16,9,pan\nd,2026-11-03,14:05,1,1,1\nd,2026-11-04,,1,1,1", "line 3: .*no time"),
        (WIDE.splitlines()[0], "no sample"),
        ("", "no header"),
        (b"PK\x03\x04 broken", "not a readable xlsx"),
    ],
)
def test_doubt_is_never_guessed(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_local_time_needs_a_zone():
    with pytest.raises(InputError, match="no time zone"):
        read(WIDE, timezone=None)


@given(st.sampled_from(sorted(FORMS)), st.integers(0, 200), st.integers(0, 9), st.text(',;.\n"-+:/e0159 %', max_size=4))
def test_a_mangled_sheet_is_read_or_refused_but_never_crashes(form, at, cut, inserted):
    try:
        samples = read(FORMS[form][:at] + inserted + FORMS[form][at + cut :])
    except InputError:
        return
    assert all(passing == sorted(passing) and 0 <= passing[0] <= passing[-1] <= 100 for *_, passing in samples)
