"""The one thread that writes history, so that a slow or full disk never holds up measuring."""

import sqlite3
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event, Thread

from ferrosight.faults import Fault, log
from ferrosight.storage import history
from ferrosight.storage.database import Database, StorageError

Write = Callable[[sqlite3.Connection], None]

MOST_WAITING = 20_000  # about 300 MB of ticks, and five hours of one station
_BATCH = 500
_GATHER_S = 0.005  # an upload's answer goes out first, and the stations of one tick share a transaction
_RETRY_S, _TIDY_EVERY_S = 0.5, 60.0


@dataclass(frozen=True)
class Retention:
    ticks_s: float
    minutes_s: float
    hours_s: float


class Writer:
    """Writes wait in order until the database takes them. When too many wait, new ones are counted as lost."""

    def __init__(self, database: Database, retention: Retention) -> None:
        self._database, self._retention = database, retention
        self._waiting: deque[Write] = deque()
        self._wake, self._closing = Event(), Event()
        self._thread = Thread(target=self._run, name="history", daemon=True)
        self.fault, self.lost = Fault("history"), 0

    def start(self) -> None:
        self._thread.start()

    def put(self, write: Write) -> None:
        if len(self._waiting) >= MOST_WAITING:
            self.lost += 1
            return
        self._waiting.append(write)
        self._wake.set()

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def close(self, timeout_s: float) -> None:
        self._closing.set()
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join(timeout_s)
        if self._waiting:
            log.error("history: %d writes could not be stored before stopping", len(self._waiting))

    def _run(self) -> None:
        tidy_at_s = 0.0
        while self._waiting or not self._closing.is_set():
            self._wake.clear()
            try:
                if self._waiting:
                    self._write_batch()
                if time.monotonic() >= tidy_at_s and not self._closing.is_set():
                    tidy_at_s = time.monotonic() + _TIDY_EVERY_S
                    tidy_at_s = 0 if self._forget_old() else tidy_at_s
            except Exception as error:  # whatever it is, the writes stay in line
                self.fault.report(str(error) if isinstance(error, StorageError) else repr(error))
                time.sleep(_RETRY_S)
                continue
            if not self._waiting and not self._closing.is_set():
                self._wake.wait(tidy_at_s - time.monotonic())
                self._closing.wait(_GATHER_S)

    def _write_batch(self) -> None:
        count = min(len(self._waiting), _BATCH)
        with self._database.transaction(writing=True) as connection:
            for index in range(count):
                self._waiting[index](connection)
        for _ in range(count):
            self._waiting.popleft()
        self.fault.clear()

    def _forget_old(self) -> bool:
        now_s, keep = time.time(), self._retention
        with self._database.transaction(writing=True) as connection:
            return history.forget_old(connection, now_s - keep.ticks_s, now_s - keep.minutes_s, now_s - keep.hours_s)
