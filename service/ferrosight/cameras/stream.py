"""Network cameras: RTSP, and MJPEG or snapshots over HTTP. FFmpeg does Basic and Digest logins for all."""

import math
import time
from dataclasses import dataclass, field
from functools import partial
from threading import Event
from urllib.parse import quote, urlsplit

import av
from av.container import InputContainer

from ferrosight.cameras.camera import CameraError, Damaged, Frame, Frames, LoginRefused
from ferrosight.cameras.decoding import pixel_aspect, to_picture, whole_frames
from ferrosight.errors import InputError

SCHEMES = ("rtsp", "rtsps", "http", "https")
LONGEST_RTSP_LOGIN = 127  # FFmpeg cuts the encoded name and password to this
_OPEN_TIMEOUT_S, _READ_TIMEOUT_S = 5.0, 2.0
_MOST_LAG_S = 5.0
_CLOCK_DRIFT = 0.01  # between the camera's clock and ours; generous


def encode_login(username: str, password: str) -> str:
    return f"{quote(username, safe='')}:{quote(password, safe='')}"


@dataclass(frozen=True)
class StreamCamera:
    url: str = field(repr=False)  # its query may hold a secret too
    login: str | None = field(repr=False)  # as `encode_login` gives it
    transport: str = "tcp"
    snapshot_fps: float = 5.0

    def frames(self, stop: Event) -> Frames:
        try:
            while not stop.is_set():
                began_s = time.monotonic()
                with self._open() as container:
                    yield from self._receive(container, stop)
                    is_snapshot = container.format.name.endswith(("_pipe", "image2"))
                if not is_snapshot and not stop.is_set():
                    raise CameraError(f"{self._place} closed the stream")
                stop.wait(began_s + 1 / self.snapshot_fps - time.monotonic())
            return
        except av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError:
            fault: CameraError = LoginRefused(f"{self._place} refused the login: wrong username or password")
        except av.error.ExitError, TimeoutError:
            fault = CameraError(f"{self._place} does not answer: check its power, cable and address")
        except av.error.HTTPNotFoundError:
            fault = CameraError(f"{self._place} has no stream at this path")
        except av.FFmpegError as error:
            fault = CameraError(f"{self._place}: {error.strerror}")
        except InputError as error:
            fault = CameraError(f"{self._place}: {error}")
        raise fault  # outside the handlers, so that PyAV's error, which holds the password, is not chained

    @property
    def _place(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc}"

    def _open(self) -> InputContainer:
        url = self.url.replace("://", f"://{self.login}@", 1) if self.login else self.url
        options = {
            "format_whitelist": "rtsp,mpjpeg,mjpeg,image2,jpeg_pipe,png_pipe,bmp_pipe,mpegts",
            "rtsp_transport": self.transport,
            # FFmpeg reports lost packets only when it reorders them, which over TCP it would not.
            "reorder_queue_size": "2" if self.transport == "tcp" else "500",
            "allowed_media_types": "video",
            "tls_verify": "1",
            # Frames that are read ahead to guess the format would be old by the time they are measured.
            "analyzeduration": "1",
            "fpsprobesize": "0",
        }
        container = av.open(url, options=options, timeout=(_OPEN_TIMEOUT_S, _READ_TIMEOUT_S))
        assert isinstance(container, InputContainer)
        return container

    def _receive(self, container: InputContainer, stop: Event) -> Frames:
        """Frames that waited in a buffer are older than their arrival: RTSP's timestamps tell by how much."""
        clock = StreamClock() if container.format.name == "rtsp" else None
        for frame in whole_frames(container):
            now_s = time.monotonic()
            if stop.is_set():
                return
            if frame is None:
                yield Damaged()
                continue
            taken_s = clock.taken_s(frame.time, now_s) if clock and frame.time is not None else now_s
            if now_s - taken_s > _MOST_LAG_S:
                raise CameraError(f"{self._place} is over {_MOST_LAG_S:.0f} s behind: lower its frame rate or size")
            yield Frame(partial(to_picture, frame, pixel_aspect(container)), taken_s)


class StreamClock:
    """Maps a stream's timestamps to our clock, taking the promptest frame so far to have come at once."""

    def __init__(self) -> None:
        self._offset_s, self._last_s = math.inf, 0.0

    def taken_s(self, stamp_s: float, now_s: float) -> float:
        self._offset_s = min(now_s - stamp_s, self._offset_s + _CLOCK_DRIFT * (now_s - self._last_s))
        self._last_s = now_s
        return stamp_s + self._offset_s
