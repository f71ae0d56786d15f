"""The smallest circle around each polygon, by Welzl's method."""

import numpy as np

from ferrosight.arrays import Array, compiled

_SLACK = 1 + 1e-9  # or rounding would put a point outside a circle that was drawn through it


def bounding_diameters(polygons: Array) -> Array:
    order = np.argsort(np.arange(polygons.shape[1]) * 0.618 % 1)  # corners in turn are the method's worst case
    return _diameters(np.ascontiguousarray(polygons[:, order], float))


@compiled
def _diameters(polygons: Array) -> Array:
    diameters = np.empty(len(polygons))
    for number, corners in enumerate(polygons):
        circle = corners[0, 0], corners[0, 1], 0.0
        for first in range(1, len(corners)):
            if _is_outside(corners[first], circle):
                circle = corners[first, 0], corners[first, 1], 0.0
                for second in range(first):
                    if _is_outside(corners[second], circle):
                        circle = _across(corners[first], corners[second])
                        for third in range(second):
                            if _is_outside(corners[third], circle):
                                circle = _through(corners[first], corners[second], corners[third])
        diameters[number] = 2 * np.sqrt(circle[2])
    return diameters


# A circle is its x, its y and its squared radius.


@compiled
def _is_outside(point: Array, circle: tuple[float, float, float]) -> bool:
    return bool((point[0] - circle[0]) ** 2 + (point[1] - circle[1]) ** 2 > _SLACK * circle[2] + 1e-12)


@compiled
def _across(a: Array, b: Array) -> tuple[float, float, float]:
    return (a[0] + b[0]) / 2, (a[1] + b[1]) / 2, ((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2) / 4


@compiled
def _through(a: Array, b: Array, c: Array) -> tuple[float, float, float]:
    bx, by, cx, cy = b[0] - a[0], b[1] - a[1], c[0] - a[0], c[1] - a[1]
    to_b, to_c, twice_cross = bx**2 + by**2, cx**2 + cy**2, 2 * (bx * cy - by * cx)
    x, y = (cy * to_b - by * to_c) / twice_cross, (bx * to_c - cx * to_b) / twice_cross
    return a[0] + x, a[1] + y, x**2 + y**2
