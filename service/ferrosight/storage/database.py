"""Open the data folder, for one service at a time."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from ferrosight.errors import InputError
from ferrosight.storage import settings
from ferrosight.storage.migrations import migrate

_FILE = "ferrosight.sqlite"
_BUSY_TIMEOUT_S = 1.0


class StorageError(Exception):
    """The disk is full, or the database is locked or broken."""


class Database:
    """Each use has a connection of its own, so any thread may call."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / _FILE
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # SQLite's own lock works on every system, and ends with the process however that ends.
            self._lock = sqlite3.connect(folder / "lock", timeout=0, check_same_thread=False)
            self._lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except (OSError, sqlite3.Error) as error:
            is_held = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            raise InputError(
                f"{folder}: {'another service is using this data folder' if is_held else error}"
            ) from error
        # While one connection stays open, closing the others does not checkpoint the log each time.
        self._keeper = self._lock
        try:
            self._keeper = sqlite3.connect(self._path, check_same_thread=False)
            self._keeper.execute("PRAGMA journal_mode = WAL")
            migrate(self._keeper)
        except (sqlite3.Error, InputError) as error:
            self.close()
            raise InputError(f"{self._path}: {error}") from error

    def close(self) -> None:
        self._keeper.close()
        self._lock.close()

    def transaction(self, writing: bool = False) -> AbstractContextManager[sqlite3.Connection]:
        return _transaction(self._path, writing)


@contextmanager
def _transaction(path: Path, writing: bool) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=_BUSY_TIMEOUT_S)) as connection, connection:
            connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield connection
    except sqlite3.Error as error:
        raise StorageError(f"the database cannot be {'written' if writing else 'read'}: {error}") from error


def peek_settings(folder: Path, station: str) -> dict[str, settings.Change]:
    """This works beside a running service too."""
    if not (folder / _FILE).exists():
        return {}
    with _transaction(folder / _FILE, writing=False) as connection:
        return settings.latest(connection, station)
