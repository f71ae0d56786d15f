"""One camera of a station: its frames go to a worker."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ferrosight.arrays import Array
from ferrosight.cameras.camera import Camera, Frame
from ferrosight.cameras.folder import FolderCamera
from ferrosight.cameras.gige import GigeCamera
from ferrosight.cameras.stream import StreamCamera
from ferrosight.cameras.video import VideoCamera
from ferrosight.config.source import SourceConfig, SourceKind
from ferrosight.faults import Fault
from ferrosight.stations.inbox import Inbox
from ferrosight.stations.supervisor import Supervisor
from ferrosight.stations.workers import Workers

_OVERLOAD_MEMORY_S = 10.0


def real_camera(
    config: SourceConfig, data_dir: Path, measured_files: set[str], forget_files: Callable[[set[str]], None]
) -> Camera | None:
    """None for uploads and the simulator."""
    match config.source_kind:
        case SourceKind.STREAM:
            return StreamCamera(config.url_without_login, config.login(), config.rtsp_transport, config.max_fps)
        case SourceKind.GIGE:
            return GigeCamera(config.url_without_login.removeprefix("gige://").rstrip("/"), config.gige)
        case SourceKind.VIDEO:
            return VideoCamera(Path(config.source))
        case SourceKind.FOLDER:
            return FolderCamera(Path(config.source), measured_files, forget_files, data_dir.resolve())
        case SourceKind.SIMULATOR | SourceKind.UPLOAD:
            return None


@dataclass(frozen=True, eq=False)
class Seen[ResultT]:
    """A frame, and what was made of it."""

    taken_s: float
    picture: Array
    result: ResultT

    @property
    def size_px(self) -> tuple[int, int]:
        return self.picture.shape[1], self.picture.shape[0]

    @property
    def age_s(self) -> float:
        return round(time.monotonic() - self.taken_s, 3)


class Feed[ResultT, AnswerT]:
    def __init__(
        self, name: str, config: SourceConfig, camera: Camera | None, workers: Workers, work: Callable[[Frame], AnswerT]
    ) -> None:
        self.config, self.fault, self.inbox = config, Fault(f"{name} camera"), Inbox(workers, work)
        self.supervisor = Supervisor(name, camera, self._deliver, self.fault) if camera else None
        self.last: Seen[ResultT] | None = None
        self.measured = 0
        self._due_s, self._dropped_s = 0.0, -math.inf

    def note(self, frame: Frame, picture: Array, result: ResultT) -> None:
        self.last, self.measured = Seen(frame.taken_s, picture, result), self.measured + 1

    @property
    def is_overloaded(self) -> bool:
        return time.monotonic() - self._dropped_s < _OVERLOAD_MEMORY_S

    def _deliver(self, frame: Frame) -> None:
        if not self.config.is_live:
            self.inbox.queue(frame).exception()  # waits; a failure has been reported
            return
        now_s, period_s, dropped = time.monotonic(), 1 / self.config.max_fps, self.inbox.dropped
        if now_s >= self._due_s - period_s / 4:  # a camera at just this rate must not lose frames to jitter
            self._due_s = max(self._due_s, now_s - period_s / 2) + period_s
            self.inbox.offer(frame)
            self._dropped_s = now_s if self.inbox.dropped > dropped else self._dropped_s
