"""The table of settings, which is only ever appended to."""

import json
import sqlite3
from datetime import UTC, datetime
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_jsonable_python

_COLUMNS = "time_s, key, value FROM settings WHERE station = ?"


class Change(BaseModel):
    model_config = ConfigDict(frozen=True)

    revision: int = Field(description="Rises with each change, of any station, count")
    time: datetime = Field(description="When it was made, UTC")
    key: str = Field(description="scale, region, model, correction or resolution; KEY:CAMERA for a further camera")
    value: Any = Field(description="Null when the setting was removed")

    @classmethod
    def now(cls, key: str, value: object) -> Self:
        """Yet to be stored."""
        return cls(revision=0, time=datetime.now(UTC), key=key, value=to_jsonable_python(value))


def append(connection: sqlite3.Connection, station: str, change: Change) -> Change:
    """Returns it with its revision."""
    row = (change.time.timestamp(), change.key, json.dumps(change.value))
    query = "INSERT INTO settings (station, time_s, key, value) VALUES (?, ?, ?, ?) RETURNING revision"
    return _change(connection.execute(query, (station, *row)).fetchone()[0], *row)


def latest(connection: sqlite3.Connection, station: str) -> dict[str, Change]:
    """By key. SQLite takes the other columns from the row that holds the maximum."""
    return {
        row[2]: _change(*row)
        for row in connection.execute(f"SELECT max(revision), {_COLUMNS} GROUP BY key", (station,))
    }


def history(connection: sqlite3.Connection, station: str, limit: int) -> list[Change]:
    """Newest first."""
    rows = connection.execute(f"SELECT revision, {_COLUMNS} ORDER BY revision DESC LIMIT ?", (station, limit))
    return [_change(*row) for row in rows]


def _change(revision: int, time_s: float, key: str, value: str) -> Change:
    return Change(revision=revision, time=datetime.fromtimestamp(time_s, UTC), key=key, value=json.loads(value))
