"""An empty wagon in a yard."""

import math
from dataclasses import replace

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.scrap_classes import ScrapClass
from ferrosight.simulation.chance import Rng, smooth_noise
from ferrosight.simulation.scrap.heap import Heap
from ferrosight.simulation.scrap.pieces import DIRT, RUST, Workshop, paint

VIEW_MM = (7680, 4320)
_BED_LENGTH_MM, _BED_WIDTH_MM, _OFF_CENTRE_MM = (5600, 6600), (2350, 2750), 200
_WALL_MM, _RIM_MM, _POST_PITCH_MM = 70, 110, 800
_MOST_STRAYS = 8


def empty_wagon(rng: Rng, width_px: int) -> Heap:
    """Its box is the bed. Stray scrap on the ground is background, as it is not cargo."""
    mm_per_px = VIEW_MM[0] / width_px
    shape = (round(VIEW_MM[1] / mm_per_px), width_px)

    def surface(base: Array, stretch: float) -> Array:
        grains = sum(0.04 * smooth_noise(rng, shape, max(1, mm / mm_per_px), stretch) for mm in (12, 60, 500))
        return np.asarray((1 + np.asarray(grains))[..., None] * base, np.float32)

    ground = surface(np.array(DIRT) * rng.uniform(0.8, 1.5) * rng.uniform(0.95, 1.05, 3), 1)
    yard = Heap(ground, np.zeros(shape, np.uint8), (0, 0, *shape[::-1]), rng.uniform(0, 2 * math.pi))
    workshop = Workshop(rng, mm_per_px, age=1)
    for kind in rng.choice([ScrapClass.THIN, ScrapClass.MEDIUM, ScrapClass.THICK], rng.integers(_MOST_STRAYS)):
        place = rng.uniform(0, width_px), float(rng.choice([0.04, 0.96])) * shape[0]
        yard.drop(workshop.make(ScrapClass(kind)), ScrapClass.BACKGROUND, *place, rng.uniform(0, math.pi))

    centre_mm = np.array(VIEW_MM) / 2 + rng.uniform(-_OFF_CENTRE_MM, _OFF_CENTRE_MM, 2)
    half_mm = np.array([rng.uniform(*_BED_LENGTH_MM), rng.uniform(*_BED_WIDTH_MM)]) / 2

    def box(beyond_mm: float) -> list[int]:
        corners_mm = np.r_[centre_mm - half_mm - beyond_mm, centre_mm + half_mm + beyond_mm]
        return [max(0, round(mm / mm_per_px)) for mm in corners_mm]

    def within(beyond_mm: float) -> tuple[slice, slice]:
        left, top, right, bottom = box(beyond_mm)
        return slice(top, bottom), slice(left, right)

    shade = np.ones(shape, np.float32)
    shade[within(_WALL_MM + _RIM_MM + 100)] = 0.55
    ground *= cv2.blur(shade, (int(120 / mm_per_px) + 1,) * 2)[..., None]
    body = surface((np.array(paint(rng)) + RUST) / 2, 4)
    body[:, np.arange(width_px) * mm_per_px % _POST_PITCH_MM < 60] *= 0.8
    ground[within(_WALL_MM + _RIM_MM)] = body[within(_WALL_MM + _RIM_MM)]
    ground[within(_WALL_MM)] *= 0.5
    worn = rng.random()
    ground[within(0)] = surface((worn * np.array(DIRT) + (1 - worn) * 0.4) * rng.uniform(0.8, 1.3), 12)[within(0)]
    yard.mask[within(0)] = ScrapClass.FLOOR
    left, top, right, bottom = box(0)
    return replace(yard, box_px=(left, top, right, bottom))
