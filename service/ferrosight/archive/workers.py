"""Who measures: this machine's threads, or a cluster behind the same interface."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Protocol

from ferrosight.archive.job import Done, Meter
from ferrosight.cameras.camera import Frame
from ferrosight.imaging.pictures import read_picture

Source = Path | Frame  # a picture's file, or a decoded frame of a video
Pending = Callable[[], Done]  # waits for it; an InputError is about this picture alone


class Workers(Protocol):
    @property
    def room(self) -> int:
        """How many pictures to have under way: enough that nobody waits, and so few that memory is bounded."""

    def submit(self, source: Source) -> Pending: ...

    def close(self) -> None:
        """Drops the work that is under way."""


class Threads:
    """Measuring releases the GIL, so threads can share one model and need no start-up."""

    def __init__(self, meter: Meter, count: int) -> None:
        self._meter, self._executor, self.room = meter, ThreadPoolExecutor(count), 2 * count + 1

    def submit(self, source: Source) -> Pending:
        load = partial(read_picture, source) if isinstance(source, Path) else source.load
        future: Future[Done] = self._executor.submit(self._meter.measure, load)
        return future.result

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
