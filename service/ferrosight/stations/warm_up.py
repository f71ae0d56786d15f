"""Compile before the first frame: that takes seconds, and would make the frame stale."""

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.imaging.calibration import Calibration
from ferrosight.imaging.pictures import check_size
from ferrosight.pellets.analyser import Analyser
from ferrosight.pellets.lobes import find_lobes
from ferrosight.pellets.method import Method
from ferrosight.pellets.outlines import Outlines
from ferrosight.pellets.repeats import follow
from ferrosight.pellets.star import PelletModel

_PITCH_MM, _SMALL_MM_PER_PX, _SMALL_PX = 12.8, 0.4, (256, 256)


def warm_up(
    model: PelletModel | None, method: Method, analyser: Analyser | None = None, size_px: tuple[int, int] | None = None
) -> None:
    """With the station's `analyser` and resolution, the shapes of its frames are met too: a GPU plans for each."""
    picture = _balls(_SMALL_PX, _SMALL_MM_PER_PX)
    Analyser(Calibration(mm_per_px=_SMALL_MM_PER_PX), model, method).measure(picture)
    find_lobes(Outlines.from_circles(np.full((1, 3), 10.0), np.ones(1), np.ones(1)), picture)
    follow(None, np.zeros((1, 2)), np.ones(1), np.ones(1))
    if model and analyser and size_px:
        check_size(*size_px)
        analyser.measure(_balls(size_px, analyser.calibration.mm_per_px))


def _balls(size_px: tuple[int, int], mm_per_px: float) -> Array:
    across = np.linspace(-1.1, 1.1, round(_PITCH_MM / mm_per_px))
    ball = (20 + 180 * np.sqrt((1 - across**2 - across[:, None] ** 2).clip(0))).astype(np.uint8)
    width_px, height_px = size_px
    bed = np.tile(ball, (height_px // len(ball) + 1, width_px // len(ball) + 1))[:height_px, :width_px]
    return cv2.GaussianBlur(bed, (0, 0), 0.7)
