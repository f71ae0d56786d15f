"""What the stations measured. Each tick is also added to its minute, quarter, hour and UTC day, which outlive it."""

import math
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from ferrosight.pellets.tally import Tally
from ferrosight.quality import Quality

MINUTE_S, QUARTER_S, HOUR_S, DAY_S = _SPANS_S = 60, 900, 3600, 86400
# What stands in for ticks and for short sums once they have aged.
_COARSER_S = {0: MINUTE_S, MINUTE_S: HOUR_S, QUARTER_S: HOUR_S}
# Readings are published before they are stored. After a crash the count resumes beyond any that were not.
_SEQUENCE_RESERVE = 100_000
_FORGET_AT_ONCE = 2000  # rows, so that a long pause is made up for without blocking other writers


@dataclass(frozen=True)
class Entry:
    """A tick, or a sum of ticks, which has a span but no sequence or reason."""

    station: str
    time_s: float
    span_s: int
    sequence: int | None
    quality: str
    reason: str | None
    simulated: bool
    setup: str
    tally: Tally | None
    alarms: tuple[str, ...] = ()  # of a tick, on its way in


def add_tick(connection: sqlite3.Connection, tick: Entry, reading_json: str) -> None:
    assert tick.sequence is not None
    head = (tick.station, tick.sequence, tick.time_s, tick.quality, tick.reason, tick.simulated, tick.setup)
    blobs = (tick.tally and tick.tally.to_bytes(), zlib.compress(reading_json.encode()))
    connection.execute("INSERT INTO ticks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", head + blobs)
    save_sequence(connection, tick.station, tick.sequence + _SEQUENCE_RESERVE)
    alarms = [(tick.station, _floor(tick.time_s, MINUTE_S), alarm) for alarm in tick.alarms]
    connection.executemany("INSERT OR IGNORE INTO alarm_minutes VALUES (?, ?, ?)", alarms)
    if tick.tally:
        same = "station = ? AND time_s = ? AND span_s = ? AND quality = ? AND simulated = ? AND setup = ?"
        for span_s in _SPANS_S:
            key = (tick.station, _floor(tick.time_s, span_s), span_s, tick.quality, tick.simulated, tick.setup)
            earlier = connection.execute(f"SELECT tally FROM sums WHERE {same}", key)
            total = sum((Tally.from_bytes(stored) for (stored,) in earlier), tick.tally)
            connection.execute("REPLACE INTO sums VALUES (?, ?, ?, ?, ?, ?, ?)", (*key, total.to_bytes()))


def last_sequence(connection: sqlite3.Connection, station: str) -> int:
    """The last number that may have been used."""
    row = connection.execute("SELECT reserved FROM sequences WHERE station = ?", (station,)).fetchone()
    return int(row[0]) if row else 0


def save_sequence(connection: sqlite3.Connection, station: str, last: int) -> None:
    connection.execute("REPLACE INTO sequences VALUES (?, ?)", (station, last))


def readings_after(connection: sqlite3.Connection, station: str, sequence: int, limit: int) -> list[tuple[int, str]]:
    query = "SELECT sequence, reading FROM ticks WHERE station = ? AND sequence > ? ORDER BY sequence LIMIT ?"
    rows = connection.execute(query, (station, sequence, limit))
    return [(number, zlib.decompress(reading).decode()) for number, reading in rows]


def sequence_before_last(connection: sqlite3.Connection, station: str, count: int) -> int:
    """The number after which the last `count` stored readings come."""
    query = "SELECT sequence FROM ticks WHERE station = ? ORDER BY sequence DESC LIMIT 1 OFFSET ?"
    row = connection.execute(query, (station, count)).fetchone()
    return int(row[0]) if row else 0


def entries(
    connection: sqlite3.Connection,
    station: str,
    from_s: float,
    to_s: float,
    finest_s: int = 0,
    newest_first: bool = False,
) -> Iterator[Entry]:
    """Those that begin in the period, each frame once: as ticks or sums of `finest_s`, or else as fine as is kept."""
    pieces, span_s = [], finest_s
    while coarser_s := _COARSER_S.get(span_s):
        kept_from_s = min(to_s, _floor(_oldest_s(connection, station, span_s), coarser_s))
        pieces.append((span_s, max(from_s, kept_from_s), to_s))
        span_s, to_s = coarser_s, kept_from_s
    pieces.append((span_s, from_s, to_s))
    for span_s, start_s, end_s in pieces if newest_first else reversed(pieces):
        columns = "span_s, NULL, quality, NULL" if span_s else "0, sequence, quality, reason"
        keys = ("time_s", "quality", "setup") if span_s else ("time_s", "sequence")
        query = f"""
            SELECT station, time_s, {columns}, simulated, setup, tally FROM {_rows_of(span_s)}
            AND time_s >= ? AND time_s < ? ORDER BY {", ".join(key + " DESC" * newest_first for key in keys)}"""
        for *head, simulated, setup, stored in connection.execute(query, (station, start_s, end_s)):
            yield Entry(*head, bool(simulated), setup, stored and Tally.from_bytes(stored))  # type: ignore[call-arg]


def intervals(
    connection: sqlite3.Connection,
    station: str,
    from_s: float,
    to_s: float,
    interval_s: int,
    newest_first: bool = False,
) -> Iterator[Entry]:
    """The good frames of each whole interval that touches the period, by set-up. It must nest with the sums."""

    def interval_of(entry: Entry) -> tuple[float, int]:
        span_s = max(interval_s, entry.span_s)
        return _floor(entry.time_s, span_s), span_s

    finest_s = max((span_s for span_s in _SPANS_S if interval_s % span_s == 0), default=0)
    parts = entries(connection, station, _floor(from_s, interval_s), _ceil(to_s, interval_s), finest_s, newest_first)
    for (time_s, span_s), within in groupby(parts, interval_of):
        for entry in sorted(_good_by_setup(within), key=lambda entry: entry.setup, reverse=newest_first):
            yield replace(entry, time_s=time_s, span_s=span_s, sequence=None)


def good_frames(connection: sqlite3.Connection, station: str, from_s: float, to_s: float) -> list[Entry]:
    """One sum for each set-up, for a period of whole minutes. Where only hours are left, one counts where it begins."""
    first_s = min(_ceil(from_s, HOUR_S), to_s)
    last_s = max(_floor(to_s, HOUR_S), first_s)
    pieces = ((from_s, first_s, MINUTE_S), (first_s, last_s, HOUR_S), (last_s, to_s, MINUTE_S))
    return _good_by_setup(entry for piece in pieces for entry in entries(connection, station, *piece))


def good_minutes(connection: sqlite3.Connection, station: str, from_s: float, to_s: float) -> int | None:
    """How many hold a good frame. None when some of the period is kept as hours only."""
    query = f"SELECT count(DISTINCT time_s) FROM {_rows_of(MINUTE_S)} AND time_s >= ? AND time_s < ? AND quality = ?"
    oldest = next(entries(connection, station, _floor(from_s, HOUR_S), to_s, MINUTE_S), None)
    if oldest and oldest.span_s == HOUR_S:
        return None
    return int(connection.execute(query, (station, from_s, to_s, Quality.GOOD)).fetchone()[0])


def alarm_minutes(connection: sqlite3.Connection, station: str, from_s: float, to_s: float) -> dict[str, int]:
    query = "SELECT alarm, count(*) FROM alarm_minutes WHERE station = ? AND time_s >= ? AND time_s < ? GROUP BY alarm"
    return dict(connection.execute(query, (station, from_s, to_s)).fetchall())


def good_tallies(connection: sqlite3.Connection, station: str, from_s: float, to_s: float) -> dict[str, Tally]:
    """By set-up. A minute counts if its middle is in the period; an hour is too coarse to stand for a sample."""
    by_setup: dict[str, Tally] = defaultdict(Tally)
    for entry in entries(connection, station, from_s - MINUTE_S / 2, to_s):
        is_within = entry.span_s <= MINUTE_S and from_s <= entry.time_s + entry.span_s / 2 < to_s
        if is_within and entry.tally and entry.quality == Quality.GOOD:
            by_setup[entry.setup] += entry.tally
    return by_setup


def forget_old(
    connection: sqlite3.Connection, ticks_before_s: float, minutes_before_s: float, hours_before_s: float
) -> bool:
    """Delete one batch of what has aged, and say whether more may be waiting."""
    # Only whole minutes of ticks and whole hours of minutes go, and never before what they were summed from.
    ticks_before_s = _floor(ticks_before_s, MINUTE_S)
    minutes_before_s = _floor(min(minutes_before_s, ticks_before_s), HOUR_S)
    hours_before_s = min(hours_before_s, minutes_before_s)
    limits_s = {0: ticks_before_s, MINUTE_S: minutes_before_s, QUARTER_S: minutes_before_s, HOUR_S: hours_before_s}
    limits_s[DAY_S] = _floor(hours_before_s, DAY_S)
    for (station,) in connection.execute("SELECT station FROM sequences").fetchall():
        for span_s, before_s in limits_s.items():
            query = f"SELECT time_s FROM {_rows_of(span_s)} ORDER BY time_s LIMIT 1 OFFSET {_FORGET_AT_ONCE}"
            (batch_end_s,) = connection.execute(query, (station,)).fetchone() or (math.inf,)
            until_s = min(before_s, _floor(batch_end_s, HOUR_S) + HOUR_S)
            connection.execute(f"DELETE FROM {_rows_of(span_s)} AND time_s < ?", (station, until_s))
            if until_s < before_s:
                return True
        connection.execute("DELETE FROM alarm_minutes WHERE station = ? AND time_s < ?", (station, hours_before_s))
    return False


def _rows_of(span_s: int) -> str:
    return f"sums WHERE station = ? AND span_s = {span_s}" if span_s else "ticks WHERE station = ?"


def _oldest_s(connection: sqlite3.Connection, station: str, span_s: int) -> float:
    (oldest_s,) = connection.execute(f"SELECT min(time_s) FROM {_rows_of(span_s)}", (station,)).fetchone()
    return math.inf if oldest_s is None else float(oldest_s)


def _good_by_setup(parts: Iterable[Entry]) -> list[Entry]:
    sums: dict[str, Entry] = {}
    for part in parts:
        if part.tally and part.quality == Quality.GOOD:
            earlier = sums[part.setup].tally if part.setup in sums else None
            sums[part.setup] = replace(part, tally=part.tally + earlier) if earlier else part
    return list(sums.values())


def _floor(time_s: float, span_s: int) -> float:
    return time_s // span_s * span_s if math.isfinite(time_s) else time_s


def _ceil(time_s: float, span_s: int) -> float:
    return -_floor(-time_s, span_s)


def measured_files(connection: sqlite3.Connection, station: str) -> set[str]:
    return {key for (key,) in connection.execute("SELECT key FROM measured_files WHERE station = ?", (station,))}


def remember_file(connection: sqlite3.Connection, station: str, key: str) -> None:
    connection.execute("REPLACE INTO measured_files VALUES (?, ?)", (station, key))


def forget_files(connection: sqlite3.Connection, station: str, keys: Iterable[str]) -> None:
    connection.executemany("DELETE FROM measured_files WHERE station = ? AND key = ?", [(station, key) for key in keys])
