"""Turn a station's state into numbered readings."""

import math
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from datetime import UTC, datetime
from threading import RLock
from typing import Any

from ferrosight.faults import Fault
from ferrosight.pellets.tally import Tally
from ferrosight.quality import Quality, Reason, quality_of
from ferrosight.stations.reading import BayReading, Reading
from ferrosight.stations.setup import BaseSetup
from ferrosight.stations.site import Site
from ferrosight.storage import history

TICK_S = 1.0
_REASONS_WITH_A_CAUSE = {Reason.STARTING, Reason.CAMERA_LATE, Reason.CAMERA_LOST, Reason.NOT_RECORDING}


class Publisher[SetupT: BaseSetup[Any], ReadingT: Reading | BayReading](ABC):
    """Quality is worked out whenever someone reads, so no stuck thread can leave a stale `good` standing."""

    def __init__(self, station: str, setup: SetupT, revision: int, site: Site, faults: list[Fault]) -> None:
        self._station, self._setup, self._revision = station, setup, revision
        self._writer, self._faults, self._lock = site.writer, faults, RLock()
        self._reading: ReadingT | None = None
        self._shown: object = None
        self._published_s = -math.inf
        self._has_news, self._is_closed = False, False
        with site.database.transaction() as connection:
            self.sequence = history.last_sequence(connection, station)
        self.subscribers: list[Callable[[ReadingT], None]] = []  # called under the lock, so they must not wait

    def read(self, at_once: bool = False) -> ReadingT:
        with self._lock:
            now_s, last = time.monotonic(), self._reading
            reason = Reason.DEVICE_FAILED if self._device_failure else self._reason(now_s)
            is_due = at_once or (self._has_news and now_s - self._published_s >= TICK_S)
            shown = (reason, self._detail(reason), self._state(reason, now_s))
            if last is None or (not self._is_closed and (is_due or shown != self._shown)):
                last = self._publish(reason, now_s)
            return last.model_copy(update={"age_s": self._age_s(now_s)})  # type: ignore[return-value]

    def switch(self, setup: SetupT, revision: int) -> None:
        """What the old set-up measured is stored under its name, and no later reading holds any of it."""
        with self._lock:
            self.read(at_once=self._has_news)
            self._start_afresh(setup)
            self._setup, self._revision = setup, max(revision, self._revision)
            self.read(at_once=True)

    def close(self) -> None:
        """Store what is left, and that the count may go on without a jump."""
        with self._lock:
            self.read(at_once=self._has_news)
            self._is_closed = True
            self._writer.put(lambda connection: history.save_sequence(connection, self._station, self.sequence))

    @abstractmethod
    def _reason(self, now_s: float) -> Reason | None: ...

    @abstractmethod
    def _age_s(self, now_s: float) -> float | None: ...

    @abstractmethod
    def _state(self, reason: Reason | None, now_s: float) -> object:
        """Besides quality, that whose change is published at once."""

    @abstractmethod
    def _state_of(self, reading: ReadingT) -> object: ...

    @abstractmethod
    def _compose(self, head: dict[str, Any], now_s: float) -> ReadingT: ...

    def _start_afresh(self, setup: SetupT) -> None:  # noqa: B027 (a bay pools nothing)
        """Forget what was pooled."""

    def _take_unstored(self) -> tuple[tuple[Quality, Tally] | None, list[str]]:
        """The frames since the last reading, and the keys of their files."""
        return None, []

    @property
    def _device_failure(self) -> str | None:
        return self._setup.model.failure if self._setup.model else None

    def _detail(self, reason: Reason | None) -> str | None:
        causes = [fault.message for fault in self._faults if reason in _REASONS_WITH_A_CAUSE] + [self._device_failure]
        return " ".join([reason.advice, *(f"Cause: {cause}." for cause in causes if cause)]) if reason else None

    def _publish(self, reason: Reason | None, now_s: float) -> ReadingT:
        self.sequence, self._published_s, self._has_news = self.sequence + 1, now_s, False
        head = {
            "station": self._station,
            "sequence": self.sequence,
            "time": datetime.fromtimestamp(time.time(), UTC),
            "quality": quality_of(reason),
            "reason": reason,
            "detail": self._detail(reason),
            "simulated": self._setup.is_simulated,
            "model": self._setup.model_name,
            "setup": self._setup.id,
            "settings_revision": self._revision,
        }
        self._reading = reading = self._compose(head, now_s)
        self._shown = (reason, reading.detail, self._state_of(reading))
        self._store(reading)
        for subscriber in self.subscribers:
            subscriber(reading)
        return reading

    def _store(self, reading: Reading | BayReading) -> None:
        """A tick with frames is filed under their time and quality; one without, under the reading's."""
        time_s, quality, tally = reading.time.timestamp(), reading.quality, None
        unstored, files = self._take_unstored()
        if unstored:
            time_s, (quality, tally) = time_s - (reading.age_s or 0), unstored
        reason = None if quality is Quality.GOOD else reading.reason
        head = (self._station, time_s, 0, reading.sequence, quality, reason, reading.simulated, reading.setup)
        tick, reading_json = history.Entry(*head, tally, tuple(reading.alarms)), reading.model_dump_json()

        def write(connection: sqlite3.Connection) -> None:
            history.add_tick(connection, tick, reading_json)
            for key in files:
                history.remember_file(connection, self._station, key)

        self._writer.put(write)
