"""A station's last picture as a JPEG. It is drawn only when someone asks, and once for all who do."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from threading import Lock
from typing import Any

import numpy as np

from ferrosight.arrays import Array
from ferrosight.imaging.luminance import rescale
from ferrosight.imaging.pictures import encode_jpeg
from ferrosight.imaging.region import Polygon
from ferrosight.pellets.analyser import Measurement, no_lobes
from ferrosight.pellets.drawing import BY_CLASS, Legend, draw_overlay
from ferrosight.stations.feed import Seen

WIDTHS_PX = (320, 640, 960, 1280, 1920)  # few, so that viewers share their pictures
_REDRAW_AFTER_S = 0.9  # just under the second at which pages ask
BY_SIZE: Legend = (("undersize", (0, 200, 255)), ("on size", (235, 235, 235)), ("oversize", (255, 60, 220)))


class Colour(StrEnum):
    CLASS = "class"
    SIZE = "size"


@dataclass(frozen=True)
class Style:
    camera: str
    width_px: int | None
    colour: Colour | None = None  # None for the bare picture
    has_caption: bool = False


@dataclass(frozen=True)
class Drawn:
    jpeg: bytes
    size_px: tuple[int, int]  # of the full picture
    taken_s: float


def next_width_px(wanted_px: int | None) -> int | None:
    """None for the full picture."""
    return next((width_px for width_px in WIDTHS_PX if wanted_px and width_px >= wanted_px), None)


class Viewer:
    def __init__(self) -> None:
        self._lock = Lock()  # viewers wait for one drawing, and together never take more than a core
        self._drawn: dict[Style, tuple[float, object, object, Drawn]] = {}

    def show(self, style: Style, urgent: object, content: object, draw: Callable[[], Drawn]) -> Drawn:
        """A picture is drawn again at once when `urgent` changes, and within a second when `content` does."""
        with self._lock:
            if known := self._drawn.get(style):
                drawn_s, was_urgent, had_content, drawn = known
                if urgent == was_urgent and (content == had_content or time.monotonic() - drawn_s < _REDRAW_AFTER_S):
                    return drawn
            began_s, drawn = time.monotonic(), draw()
            self._drawn[style] = (began_s, urgent, content, drawn)
            return drawn


def draw(
    seen: Seen[Any],
    style: Style,
    caption: str | None,
    region_px: Polygon | None,
    on_size_mm: tuple[float, float] | None,
) -> Drawn:
    """Outlines are drawn after shrinking, which is cheaper and keeps them crisp. A bay has no `on_size_mm`."""
    picture = _shrunk(seen.picture, style.width_px)
    if style.colour:
        zoom = np.divide(picture.shape[1::-1], seen.size_px)
        found, legend = Measurement(None), BY_CLASS if on_size_mm else ()
        if isinstance(seen.result, Measurement):
            lobes = seen.result.lobes * np.r_[1, zoom, 1]
            found = replace(seen.result, outlines=seen.result.outlines.moved(zoom), find_lobes=lambda: lobes)
        if on_size_mm and style.colour is Colour.SIZE:
            band = np.digitize(found.diameter_mm * found.outlines.solidity, on_size_mm)  # the size that is tallied
            found, legend = replace(found, pellet_class=band, find_lobes=no_lobes), BY_SIZE
        corners_px = tuple((x * zoom[0], y * zoom[1]) for x, y in region_px or ())
        picture = draw_overlay(picture, found, caption, corners_px, legend)
    return Drawn(encode_jpeg(picture), seen.size_px, seen.taken_s)


def _shrunk(picture: Array, width_px: int | None) -> Array:
    rows, columns = picture.shape[:2]
    if width_px is None or width_px >= columns:
        return picture
    return rescale(picture, (width_px, max(1, round(rows * width_px / columns))))
