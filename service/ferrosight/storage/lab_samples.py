"""The lab's samples, as they were given."""

import json
import sqlite3

from ferrosight.pellets.lab.samples import Sample


def add(connection: sqlite3.Connection, sample: Sample) -> int:
    """A sample of the same stations and time is replaced, so that a sheet can be corrected and sent again."""
    query = """INSERT INTO lab_samples (stations, time_s, sample) VALUES (?, ?, ?)
               ON CONFLICT DO UPDATE SET sample = excluded.sample RETURNING id"""
    row = (json.dumps(sample.stations), sample.sampled_at.timestamp(), sample.model_dump_json(exclude_none=True))
    return int(connection.execute(query, row).fetchone()[0])


def remove(connection: sqlite3.Connection, sample_id: int) -> bool:
    return connection.execute("DELETE FROM lab_samples WHERE id = ?", (sample_id,)).rowcount > 0


def latest(connection: sqlite3.Connection, station: str, count: int) -> dict[int, Sample]:
    """Newest first."""
    query = "SELECT id, sample FROM lab_samples WHERE instr(stations, ?) ORDER BY time_s DESC LIMIT ?"
    rows = connection.execute(query, (json.dumps(station), count))
    return {sample_id: Sample.model_validate_json(sample) for sample_id, sample in rows}
