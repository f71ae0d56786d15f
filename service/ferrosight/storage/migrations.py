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
    -- Every tick is also added to its minute, quarter, hour and day, which outlive it.
    -- Qualities and set-ups are never mixed.
    CREATE TABLE sums (
        station TEXT NOT NULL, time_s REAL NOT NULL, span_s INTEGER NOT NULL,
        quality TEXT NOT NULL, simulated INTEGER NOT NULL, setup TEXT NOT NULL, tally BLOB NOT NULL,
        PRIMARY KEY (station, span_s, time_s, quality, setup)
    );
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
    CREATE TABLE alarm_minutes (
        station TEXT NOT NULL, time_s REAL NOT NULL, alarm TEXT NOT NULL, PRIMARY KEY (station, time_s, alarm)
    ) WITHOUT ROWID;
    -- `ledger` is the load. The other columns follow from it, for lists and searches.
    CREATE TABLE loads (
        id INTEGER PRIMARY KEY AUTOINCREMENT, bay TEXT NOT NULL, ticket TEXT NOT NULL UNIQUE COLLATE NOCASE,
        status TEXT NOT NULL, opened_s REAL NOT NULL, supplier TEXT NOT NULL, grade TEXT NOT NULL, words TEXT NOT NULL,
        summary TEXT NOT NULL, ledger TEXT NOT NULL
    );
    CREATE UNIQUE INDEX one_open_load ON loads (bay) WHERE status = 'open';
    CREATE INDEX loads_by_bay ON loads (bay);
    CREATE INDEX loads_by_status ON loads (status, grade);
    -- A row with no load is a frame that waits for assignment.
    CREATE TABLE layers (
        id INTEGER PRIMARY KEY AUTOINCREMENT, load_id INTEGER REFERENCES loads, bay TEXT NOT NULL,
        digest TEXT NOT NULL, taken_s REAL NOT NULL, has_picture INTEGER NOT NULL, layer TEXT NOT NULL, mask BLOB,
        UNIQUE (digest, load_id)
    );
    CREATE INDEX layers_by_load ON layers (load_id, bay);
    CREATE INDEX layers_by_bay ON layers (bay);
    CREATE INDEX kept_pictures ON layers (bay, taken_s) WHERE has_picture;
    """,
)


def migrate(connection: sqlite3.Connection) -> None:
    """Each step is one transaction, so a kill leaves the old version or the new."""
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > len(MIGRATIONS):
        raise InputError(f"its format {version} is from a newer Ferrosight, and this one knows {len(MIGRATIONS)}")
    for number, step in enumerate(MIGRATIONS[version:], version + 1):
        connection.executescript(f"BEGIN IMMEDIATE; {step} PRAGMA user_version = {number}; COMMIT;")
