"""What the stations measured: ticks, and the minutes and hours that they are pooled into."""

import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from ferrosight.pellets.tally import Tally
from ferrosight.quality import Quality

MINUTE_S, HOUR_S = 60, 3600
# Readings are published before they are stored. After a crash the count resumes beyond any that were not.
_SEQUENCE_RESERVE = 100_000
_ROLL_UP_ROWS = 2000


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


def add_tick(connection: sqlite3.Connection, tick: Entry, reading_json: str) -> None:
    assert tick.sequence is not None
    head = (tick.station, tick.sequence, tick.time_s, tick.quality, tick.reason, tick.simulated, tick.setup)
    blobs = (tick.tally and tick.tally.to_bytes(), zlib.compress(reading_json.encode()))
    connection.execute("INSERT INTO ticks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", head + blobs)
    save_sequence(connection, tick.station, tick.sequence + _SEQUENCE_RESERVE)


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


def entries(connection: sqlite3.Connection, station: str, from_s: float, to_s: float, limit: int = -1) -> list[Entry]:
    """The newest `limit` that begin in the period, oldest first."""
    period = "station = :station AND time_s >= :from_s AND time_s < :to_s"
    query = f"""
        SELECT station, time_s, 0, sequence, quality, reason, simulated, setup, tally FROM ticks WHERE {period}
        UNION ALL
        SELECT station, time_s, span_s, NULL, quality, NULL, simulated, setup, tally FROM sums WHERE {period}
        ORDER BY time_s DESC LIMIT :limit"""
    rows = connection.execute(query, {"station": station, "from_s": from_s, "to_s": to_s, "limit": limit})
    found = [Entry(*row[:6], bool(row[6]), row[7], row[8] and Tally.from_bytes(row[8])) for row in rows]  # type: ignore[call-arg]
    return sorted(found, key=lambda entry: (entry.time_s, entry.sequence or 0))


def good_tallies(connection: sqlite3.Connection, station: str, from_s: float, to_s: float) -> dict[str, Tally]:
    """By set-up. A minute counts if its middle is in the period; an hour is too coarse to stand for a sample."""
    by_setup: dict[str, Tally] = defaultdict(Tally)
    for entry in entries(connection, station, from_s - MINUTE_S / 2, to_s):
        is_within = entry.span_s <= MINUTE_S and from_s <= entry.time_s + entry.span_s / 2 < to_s
        if is_within and entry.tally and entry.quality == Quality.GOOD:
            by_setup[entry.setup] += entry.tally
    return by_setup


def roll_up(
    connection: sqlite3.Connection, ticks_before_s: float, minutes_before_s: float, hours_before_s: float
) -> bool:
    """Pool one batch of what has aged, and say whether more may be waiting."""
    columns, more = "rowid, station, time_s, quality, simulated, setup, tally", False
    stations = [station for (station,) in connection.execute("SELECT station FROM sequences")]
    for table, condition, parameters, span_s in (
        *(("ticks", "station = ? AND time_s < ?", (station, ticks_before_s), MINUTE_S) for station in stations),
        ("sums", "span_s = ? AND time_s < ?", (MINUTE_S, minutes_before_s), HOUR_S),
    ):
        query = f"SELECT {columns} FROM {table} WHERE {condition} LIMIT {_ROLL_UP_ROWS}"
        rows = connection.execute(query, parameters).fetchall()
        connection.executemany(f"DELETE FROM {table} WHERE rowid = ?", [row[:1] for row in rows])
        _add_sums(connection, (row[1:] for row in rows), span_s)
        if more := len(rows) == _ROLL_UP_ROWS:
            break
    connection.execute("DELETE FROM sums WHERE span_s = ? AND time_s < ?", (HOUR_S, hours_before_s))
    return more


def _add_sums(
    connection: sqlite3.Connection, rows: Iterable[tuple[str, float, str, int, str, bytes]], span_s: int
) -> None:
    sums: dict[tuple[str, float, int, str, int, str], Tally] = defaultdict(Tally)
    for station, time_s, quality, simulated, setup, stored in rows:
        if stored:
            sums[station, time_s // span_s * span_s, span_s, quality, simulated, setup] += Tally.from_bytes(stored)
    same = "station = ? AND time_s = ? AND span_s = ? AND quality = ? AND simulated = ? AND setup = ?"
    for key, tally in sums.items():
        earlier = (Tally.from_bytes(row[0]) for row in connection.execute(f"SELECT tally FROM sums WHERE {same}", key))
        connection.execute("REPLACE INTO sums VALUES (?, ?, ?, ?, ?, ?, ?)", (*key, sum(earlier, tally).to_bytes()))


def measured_files(connection: sqlite3.Connection, station: str) -> set[str]:
    return {key for (key,) in connection.execute("SELECT key FROM measured_files WHERE station = ?", (station,))}


def remember_file(connection: sqlite3.Connection, station: str, key: str) -> None:
    connection.execute("REPLACE INTO measured_files VALUES (?, ?)", (station, key))


def forget_files(connection: sqlite3.Connection, station: str, keys: Iterable[str]) -> None:
    connection.executemany("DELETE FROM measured_files WHERE station = ? AND key = ?", [(station, key) for key in keys])
