"""A fixed pool of threads that serves the stations in turn."""

import time
from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread

from ferrosight.faults import log

HUNG_AFTER_S = 60.0  # the largest picture allowed takes a few seconds


class Workers:
    """First come, first served. A station queues one frame at a time, so overload slows all alike."""

    def __init__(self, count: int) -> None:
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._busy_since_s: list[float | None] = [None] * count
        self._threads = [Thread(target=self._run, args=(n,), name=f"worker-{n}", daemon=True) for n in range(count)]
        for thread in self._threads:
            thread.start()

    def submit(self, job: Callable[[], None]) -> None:
        self._jobs.put(job)

    @property
    def is_hung(self) -> bool:
        return any(since_s and time.monotonic() - since_s > HUNG_AFTER_S for since_s in self._busy_since_s)

    def close(self, timeout_s: float) -> None:
        deadline_s = time.monotonic() + timeout_s
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            thread.join(max(0, deadline_s - time.monotonic()))

    def _run(self, number: int) -> None:
        while job := self._jobs.get():
            self._busy_since_s[number] = time.monotonic()
            try:
                job()
            except Exception:
                log.exception("a worker failed")
            self._busy_since_s[number] = None
