"""The part of the picture that is measured."""

from typing import Annotated

import cv2
import numpy as np
from pydantic import AfterValidator, Field, FiniteFloat

from ferrosight.arrays import Array


def _encloses_something(corners_px: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    if cv2.contourArea(np.array(corners_px, np.float32)) < 256:
        raise ValueError("the region encloses next to nothing: list its corners in order around it, in pixels")
    return corners_px


Polygon = Annotated[
    tuple[tuple[FiniteFloat, FiniteFloat], ...],
    Field(min_length=3, max_length=500),
    AfterValidator(_encloses_something),
]


def lies_within(region_px: Polygon | None, size_px: tuple[int, int]) -> bool:
    return all(-1 <= x <= size_px[0] + 1 and -1 <= y <= size_px[1] + 1 for x, y in region_px or ())


def inside(polygon_px: Array, points_px: Array) -> Array:
    """By the even-odd rule."""
    (x0, y0), (x1, y1) = polygon_px.T, np.roll(polygon_px, 1, axis=0).T
    x, y = points_px.T[:, :, None]
    crosses = ((y0 > y) != (y1 > y)) & (((x - x0) * (y1 - y0) < (x1 - x0) * (y - y0)) == (y1 > y0))
    within: Array = crosses.sum(axis=1) % 2 == 1
    return within


def bounds(polygon_px: Array, margin_px: float, size_px: tuple[int, int]) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of the box around the polygon and its margin, within the picture."""
    left, top = (polygon_px.min(axis=0) - margin_px).clip(0, size_px).astype(int).tolist()
    right, bottom = (polygon_px.max(axis=0) + margin_px + 1).clip(0, size_px).astype(int).tolist()
    return left, top, right, bottom


def mask(polygon_px: Array, shape: tuple[int, ...]) -> Array:
    filled = np.zeros(shape, np.uint8)
    cv2.fillPoly(filled, [np.rint(polygon_px).astype(np.int32)], (1,))
    return filled.astype(bool)
