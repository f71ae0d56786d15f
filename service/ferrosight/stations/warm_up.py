"""Compile before the first frame: that takes seconds, and would make the frame stale."""

import cv2
import numpy as np

from ferrosight.imaging.calibration import Calibration
from ferrosight.inference.model import Model
from ferrosight.pellets.analyser import Analyser
from ferrosight.pellets.lobes import find_lobes
from ferrosight.pellets.method import Method
from ferrosight.pellets.outlines import Outlines


def warm_up(model: Model | None, method: Method) -> None:
    across = np.linspace(-1.1, 1.1, 32)
    ball = 20 + 180 * np.sqrt((1 - across**2 - across[:, None] ** 2).clip(0))
    picture = cv2.GaussianBlur(np.tile(ball, (8, 8)).astype(np.uint8), (0, 0), 0.7)
    Analyser(Calibration(mm_per_px=0.4), model, method).measure(picture)
    find_lobes(Outlines.from_circles(np.full((1, 3), 10.0), np.ones(1), np.ones(1)), picture)
