"""Keep a camera connected, for ever."""

import time
from collections.abc import Callable
from contextlib import closing
from enum import StrEnum
from threading import Event, Thread

from ferrosight.cameras.camera import Camera, CameraError, Frame, LoginRefused
from ferrosight.faults import Fault

_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.25, 2.0
_LOGIN_RETRY_S = 30.0  # cameras lock an account that fails often
_STABLE_AFTER_S, _DAMAGED_FOR_S = 1.0, 3.0


class CameraState(StrEnum):
    CONNECTING = "connecting"
    STREAMING = "streaming"
    CRASHED = "crashed"  # the connection failed or broke, and is being tried again
    SILENT = "silent"  # connected, but no whole frame comes
    FROZEN = "frozen"  # frames come, but the scene does not change
    ENDED = "ended"  # a recording is over


class Supervisor:
    def __init__(self, name: str, camera: Camera, deliver: Callable[[Frame], None], fault: Fault) -> None:
        self._camera, self._deliver, self._fault = camera, deliver, fault
        self._stop, self._state, self._last_frame_s = Event(), CameraState.CONNECTING, time.monotonic()
        self._thread = Thread(target=self._run, name=f"camera-{name}", daemon=True)
        self.damaged = self.reconnections = 0

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()

    def join(self, timeout_s: float) -> None:
        self._thread.join(timeout_s)

    def state(self, silent_after_s: float) -> CameraState:
        is_open = self._state in (CameraState.CONNECTING, CameraState.STREAMING)
        return CameraState.SILENT if is_open and time.monotonic() - self._last_frame_s > silent_after_s else self._state

    def _run(self) -> None:
        retry_s = _FIRST_RETRY_S
        while True:
            began_s = time.monotonic()
            try:
                self._receive(began_s)
            except CameraError as error:
                self._fault.report(str(error))
                wait_s = _LOGIN_RETRY_S if isinstance(error, LoginRefused) else 0
            except Exception as error:  # its text is not ours, and could hold a password
                self._fault.report(f"unexpected {type(error).__name__}")
                wait_s = 0
            else:
                self._state = CameraState.ENDED
                if not self._stop.is_set():
                    self._fault.report("the video has ended")
                return
            self._state, self.reconnections = CameraState.CRASHED, self.reconnections + 1
            was_stable = self._last_frame_s - began_s > _STABLE_AFTER_S
            retry_s = _FIRST_RETRY_S if was_stable else min(2 * retry_s, _LONGEST_RETRY_S)
            if self._stop.wait(max(wait_s, retry_s)):
                return

    def _receive(self, began_s: float) -> None:
        with closing(self._camera.frames(self._stop)) as frames:
            for frame in frames:
                if isinstance(frame, Frame):
                    # Not its arrival: when a stream times out, FFmpeg still hands over the frame that it held back.
                    self._state, self._last_frame_s = CameraState.STREAMING, max(self._last_frame_s, frame.taken_s)
                    self._fault.clear()
                    self._deliver(frame)
                else:
                    self.damaged += 1
                    if time.monotonic() - max(self._last_frame_s, began_s) > _DAMAGED_FOR_S:
                        self._fault.report("only damaged frames come")
