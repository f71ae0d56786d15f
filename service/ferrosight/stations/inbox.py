"""Frames that wait for a worker."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from threading import Lock

from ferrosight.cameras.camera import Frame
from ferrosight.stations.workers import Workers

MOST_QUEUED = 8


class Busy(Exception):
    pass


class Inbox[AnswerT]:
    """One station's frames are measured one at a time, in order."""

    def __init__(self, workers: Workers, measure: Callable[[Frame], AnswerT]) -> None:
        self._workers, self._measure = workers, measure
        self._lock, self._is_scheduled = Lock(), False
        self._waiting: deque[tuple[Frame, Future[AnswerT]]] = deque()
        self.dropped = 0

    def offer(self, frame: Frame) -> None:
        """A live frame, which replaces one that still waits."""
        with self._lock:
            self.dropped += len(self._waiting)
            self._waiting.clear()
            self._add(frame)

    def queue(self, frame: Frame) -> Future[AnswerT]:
        """A frame that must not be dropped."""
        with self._lock:
            if len(self._waiting) >= MOST_QUEUED:
                raise Busy(f"{MOST_QUEUED} frames are already waiting")
            return self._add(frame)

    def _add(self, frame: Frame) -> Future[AnswerT]:
        self._waiting.append((frame, answer := Future[AnswerT]()))
        if not self._is_scheduled:
            self._is_scheduled = True
            self._workers.submit(self._work)
        return answer

    def _work(self) -> None:
        with self._lock:
            frame, answer = self._waiting.popleft()
        if answer.set_running_or_notify_cancel():
            try:
                answer.set_result(self._measure(frame))
            except Exception as error:
                answer.set_exception(error)
        with self._lock:
            self._is_scheduled = bool(self._waiting)
            if self._is_scheduled:
                self._workers.submit(self._work)  # behind the other stations
