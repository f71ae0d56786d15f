"""The interface that every source of frames has."""

import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from threading import Event
from typing import Protocol

from ferrosight.arrays import Array


class CameraError(Exception):
    """The connection is over. The message is for people, and never holds a password."""


class LoginRefused(CameraError):
    pass


@dataclass(frozen=True)
class Frame:
    load: Callable[[], Array]  # 8-bit grey or RGB; converted only if the frame is measured
    taken_s: float = field(default_factory=time.monotonic)
    file_key: str | None = None  # of a file that must never be measured again


class Damaged:
    """Stands in the place of a frame that must not be measured."""


Frames = Generator[Frame | Damaged]


class Camera(Protocol):
    def frames(self, stop: Event) -> Frames:
        """Connect and deliver until `stop` is set or a recording ends. No wait is without a timeout."""
        ...
