"""The results of a run so far, so that the same command can go on after an interruption."""

import hashlib
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_cache_path

from ferrosight.archive.job import Meter, program_digest
from ferrosight.archive.result import PelletResult
from ferrosight.inference.device import AUTO
from ferrosight.pellets.distribution import Distribution
from ferrosight.quality import Reason

_KEPT_DAYS = 30
_SET_UP = """
PRAGMA locking_mode = EXCLUSIVE; -- one run to a journal; it also lets WAL work on a network's file system
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL; -- a power cut may cost the last results, which are then measured again
CREATE TABLE IF NOT EXISTS results (
    file, frame, time_s, overlay, reason, model, device, distribution, pellets, tally, landmarks, UNIQUE (file, frame)
);
CREATE TABLE IF NOT EXISTS whole_videos (file PRIMARY KEY, last_frame);
"""
_PICTURE = -1  # in place of a frame's number, since NULLs are never equal


class Kept(NamedTuple):
    time_s: float | None
    overlay: bytes | None  # the stamp of its file
    result: PelletResult


def stamp_of(path: Path) -> bytes | None:
    """Changes whenever the file does: a copy can keep a file's modification time, but not its change time."""
    try:
        status = path.stat()
    except OSError:
        return None
    return _digest(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _digest(*parts: object) -> bytes:
    return hashlib.sha256(ascii(parts).encode()).digest()[:16]


def journal_path(meter: Meter, inputs: Sequence[Path], every: int) -> Path:
    """Named by all that a result depends on, but for its file. Where the work is done makes no difference."""
    settings = replace(meter.job, model=None, device=AUTO), meter.analyser.model_name, every, program_digest()
    name = _digest(settings, [str(path.absolute()) for path in inputs]).hex()
    return user_cache_path("ferrosight", appauthor=False) / "journals" / f"{name}.sqlite"


class Journal:
    """Measuring never depends on it: at its first fault it says so, and keeps nothing more."""

    def __init__(self, path: Path | None, tell: Callable[[str], None]) -> None:
        self._path, self._tell = path, tell
        self._database: sqlite3.Connection | None = None
        if path is None:
            return
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            _forget_old(path.parent)
            self._database = sqlite3.connect(path, timeout=0, isolation_level=None)
            self._database.executescript(_SET_UP)
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)
        if (counted := self._run("SELECT count(*) FROM results")) and counted[0]:
            tell(f"Going on from an interrupted run, which had measured {counted[0]} pictures.")

    @property
    def is_open(self) -> bool:
        return self._database is not None

    def find(self, file: bytes, frame: int | None) -> Kept | None:
        row = self._run("SELECT * FROM results WHERE file = ? AND frame = ?", file, _number(frame))
        if row is None:
            return None
        _, _, time_s, overlay, reason, model, device, distribution, *packed = row
        found = distribution and Distribution.model_validate_json(distribution)
        return Kept(time_s, overlay, PelletResult(reason and Reason(reason), model, device, found, *packed))

    def keep(self, file: bytes, frame: int | None, kept: Kept) -> None:
        result = kept.result
        row = [file, _number(frame), kept.time_s, kept.overlay, result.reason, result.model, result.device]
        row += [result.distribution and result.distribution.model_dump_json()]
        row += [result.packed_pellets, result.packed_tally, result.packed_landmarks]
        self._run(f"INSERT OR REPLACE INTO results VALUES ({', '.join('?' * len(row))})", *row)

    def last_frame(self, file: bytes) -> int | None:
        """Only of a video that was measured to its end without a fault, and so need not be decoded again."""
        row = self._run("SELECT last_frame FROM whole_videos WHERE file = ?", file)
        return row[0] if row else None

    def keep_whole(self, file: bytes, last_frame: int) -> None:
        self._run("INSERT OR REPLACE INTO whole_videos VALUES (?, ?)", file, last_frame)

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def discard(self) -> None:
        if self._database and self._path:
            self.close()
            with suppress(OSError):
                self._path.unlink()

    def _run(self, statement: str, *values: object) -> tuple[Any, ...] | None:
        try:
            return self._database.execute(statement, values).fetchone() if self._database else None
        except sqlite3.Error as error:
            self._give_up(error)
            return None

    def _give_up(self, error: Exception) -> None:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            self._tell("warning: the same command is running already, so this run cannot be resumed.")
            self.close()
        else:
            self._tell(f"warning: this run cannot be resumed, since {self._path} cannot be kept ({error}).")
            self.discard()  # it is damaged, or fills the disk


def _number(frame: int | None) -> int:
    return _PICTURE if frame is None else frame


def _forget_old(folder: Path) -> None:
    for path in folder.glob("*.sqlite*"):
        with suppress(FileNotFoundError):  # another run has just ended
            if time.time() - path.stat().st_mtime > _KEPT_DAYS * 86_400:
                path.unlink()
