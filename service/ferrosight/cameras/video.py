"""Video files."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event

import av
from av.container import InputContainer

from ferrosight.cameras.camera import CameraError, Damaged, Frame, Frames
from ferrosight.cameras.decoding import pixel_aspect, to_picture, whole_frames
from ferrosight.errors import InputError

# Named containers only: FFmpeg would also show text files as video, and follow playlists to other files and hosts.
_OPTIONS = {"format_whitelist": "mov,avi,matroska,mpegts,mpeg,asf,flv,h264,hevc", "protocol_whitelist": "file"}
_USUAL_FPS = 25


class NotAVideo(InputError):
    pass


@dataclass(frozen=True)
class Shot:
    index: int
    time_s: float  # from the start of the video
    share_done: float
    frame: Frame | Damaged


def read_video(path: Path) -> Iterator[Shot]:
    try:
        container = av.open(f"file:{path}", options=_OPTIONS)
    except av.FFmpegError as error:
        raise NotAVideo(f"not a readable video ({error.strerror})") from error
    try:
        with container:
            assert isinstance(container, InputContainer)
            yield from _shots(container)
    except av.FFmpegError as error:
        raise InputError(f"the video is truncated or damaged ({error.strerror})") from error


def _shots(container: InputContainer) -> Iterator[Shot]:
    length_s, start_s = (container.duration or 0) / av.time_base, (container.start_time or 0) / av.time_base
    index, time_s = -1, 0.0
    for index, frame in enumerate(whole_frames(container)):
        time_s = time_s + 1 / _USUAL_FPS if frame is None or frame.time is None else frame.time - start_s
        shown = Damaged() if frame is None else Frame(partial(to_picture, frame, pixel_aspect(container)))
        yield Shot(index, time_s, min(1, time_s / length_s) if length_s else 0, shown)
    if index < 0:
        raise InputError("the video holds no frames")
    # Other containers show a cut by themselves; an AVI file only by the number of frames in its header.
    stream = container.streams.video[0]
    if container.format.name == "avi" and stream.frames * (stream.time_base or 0) > time_s + 1:
        raise InputError(f"the video is truncated after {time_s:.1f} s")


@dataclass(frozen=True)
class VideoCamera:
    """Plays once, at its own pace. In a loop, old pictures would pass for new ones."""

    path: Path

    def frames(self, stop: Event) -> Frames:
        began_s = time.monotonic()
        try:
            for shot in read_video(self.path):
                if stop.wait(began_s + shot.time_s - time.monotonic()):
                    return
                yield Frame(shot.frame.load) if isinstance(shot.frame, Frame) else shot.frame
        except InputError as error:
            raise CameraError(f"{self.path.name}: {error}") from error
