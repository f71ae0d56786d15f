"""The schema, as numbered steps. Once released, a step never changes: append another."""

import sqlite3

from ferrosight.errors import InputError

MIGRATIONS = (
    """
    -- One row for each published reading. `tally` holds only the frames since the row before.
    CREATE TABLE ticks (
        station TEXT NOT NULL, sequence INTEGER NOT NULL, time_s REAL NOT NULL,
        quality TEXT NOT NULL, reason TEXT, simulated INTEGER NOT NULL, setup TEXT NOT NULL,
        tally BLOB, reading BLOB NOT NULL,
        PRIMARY KEY (station, sequence)
    );
    CREATE INDEX ticks_by_time ON ticks (station, time_s);
    -- Older ticks, pooled by minute and then by hour. Qualities and set-ups are never mixed.
    CREATE TABLE sums (
        station TEXT NOT NULL, time_s REAL NOT NULL, span_s INTEGER NOT NULL,
        quality TEXT NOT NULL, simulated INTEGER NOT NULL, setup TEXT NOT NULL, tally BLOB NOT NULL,
        PRIMARY KEY (station, time_s, span_s, quality, setup)
    );
    CREATE INDEX sums_by_age ON sums (span_s, time_s);
    CREATE TABLE sequences (station TEXT PRIMARY KEY, reserved INTEGER NOT NULL);
    CREATE TABLE measured_files (station TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (station, key)) WITHOUT ROWID;
    -- Only ever appended to; a key's last row holds.
    CREATE TABLE settings (
        revision INTEGER PRIMARY KEY, time_s REAL NOT NULL,
        station TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL
    );
    CREATE TABLE lab_samples (
        id INTEGER PRIMARY KEY AUTOINCREMENT, stations TEXT NOT NULL, time_s REAL NOT NULL, sample TEXT NOT NULL,
        UNIQUE (time_s, stations)
    );
    """,
)


def migrate(connection: sqlite3.Connection) -> None:
    """Each step is one transaction, so a kill leaves the old version or the new."""
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > len(MIGRATIONS):
        raise InputError(f"its format {version} is from a newer Ferrosight, and this one knows {len(MIGRATIONS)}")
    for number, step in enumerate(MIGRATIONS[version:], version + 1):
        connection.executescript(f"BEGIN IMMEDIATE; {step} PRAGMA user_version = {number}; COMMIT;")
