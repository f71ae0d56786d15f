"""The watershed paper's roundness test, circle fits and edge rule, for every region of a label picture."""

import math
from typing import NamedTuple

import numpy as np

from ferrosight.arrays import Array, compiled


class Regions(NamedTuple):
    """Row i describes label i; label 0 is the background."""

    area_px: Array
    centre_px: Array
    roundness: Array
    first: Array  # label i's contour is contours_px[first[i]:first[i + 1]]
    contours_px: Array


@compiled
def describe(labels: Array, count: int) -> Regions:
    """`count` is the highest label plus one. Roundness is 1 less the contour radius's deviation over its mean."""
    rows, columns = labels.shape
    area, centre, first = np.zeros(count), np.zeros((count, 2)), np.zeros(count + 1, np.int64)
    on_contour = np.zeros(labels.shape, np.bool_)
    for y in range(rows):
        for x in range(columns):
            label = labels[y, x]
            if label > 0:
                area[label], centre[label, 0], centre[label, 1] = (
                    area[label] + 1,
                    centre[label, 0] + x,
                    centre[label, 1] + y,
                )
                inner = 0 < y < rows - 1 and 0 < x < columns - 1
                if not (
                    inner and label == labels[y - 1, x] == labels[y + 1, x] == labels[y, x - 1] == labels[y, x + 1]
                ):
                    on_contour[y, x] = True
                    first[label + 1] += 1
    centre /= np.maximum(area, 1).reshape(-1, 1)
    first = np.cumsum(first)
    contours, filled = np.empty((first[-1], 2)), first.copy()
    total, squares = np.zeros(count), np.zeros(count)
    for pixel in np.flatnonzero(on_contour):
        y, x = divmod(pixel, columns)
        label = labels[y, x]
        contours[filled[label], 0], contours[filled[label], 1] = x, y
        filled[label] += 1
        radius = math.hypot(x - centre[label, 0], y - centre[label, 1])
        total[label], squares[label] = total[label] + radius, squares[label] + radius**2
    points = np.maximum(np.diff(first), 1)
    mean = np.maximum(total / points, 1e-6)
    return Regions(area, centre, 1 - np.sqrt(np.maximum(squares / points - mean**2, 0)) / mean, first, contours)


@compiled
def least_squares_circle(points: Array) -> tuple[float, float, float]:
    """x, y and radius. The radius is 0 when the points lie on a line."""
    if len(points) < 3:
        return 0.0, 0.0, 0.0
    mean_x, mean_y = points[:, 0].mean(), points[:, 1].mean()
    xx = xy = yy = xr = yr = 0.0
    for point in points:
        x, y = point[0] - mean_x, point[1] - mean_y
        xx, xy, yy, xr, yr = xx + x * x, xy + x * y, yy + y * y, xr + x * (x * x + y * y), yr + y * (x * x + y * y)
    determinant = 2 * (xx * yy - xy * xy)
    if determinant < 1e-6:
        return mean_x, mean_y, 0.0
    x, y = (xr * yy - yr * xy) / determinant, (yr * xx - xr * xy) / determinant
    return mean_x + x, mean_y + y, math.sqrt(x * x + y * y + (xx + yy) / len(points))


@compiled
def two_point_circle(points: Array) -> tuple[float, float, float]:
    """The circle on the two points furthest apart, which a partly hidden pellet still shows."""
    widest, a, b = -1.0, 0, 0
    for i in range(len(points)):
        for j in range(i + 1):
            squared = (points[i, 0] - points[j, 0]) ** 2 + (points[i, 1] - points[j, 1]) ** 2
            if squared > widest:
                widest, a, b = squared, i, j
    return (points[a, 0] + points[b, 0]) / 2, (points[a, 1] + points[b, 1]) / 2, math.sqrt(widest) / 2


@compiled
def fit_circles(labels: Array, regions: Regions, chosen: Array, round_from: float) -> Array:
    """Rows of x, y and radius for the chosen labels, through the centres of their contour pixels."""
    rows, columns = labels.shape
    circles = np.empty((len(chosen), 3))
    for index, label in enumerate(chosen):
        contour = regions.contours_px[regions.first[label] : regions.first[label + 1]]
        free = (contour[:, 0] > 0) & (contour[:, 0] < columns - 1) & (contour[:, 1] > 0) & (contour[:, 1] < rows - 1)
        if free.all():
            is_round = regions.roundness[label] >= round_from
            circles[index] = least_squares_circle(contour) if is_round else two_point_circle(contour)
            continue
        # The edge rule: the frame's border is no part of the outline. Take the fit that covers the region best.
        arc, chord = least_squares_circle(contour[free]), two_point_circle(contour)
        area = regions.area_px[label]
        is_better = arc[2] < 3 * chord[2] and _iou(labels, label, area, arc) > _iou(labels, label, area, chord)
        circles[index] = arc if is_better else chord
    return circles


@compiled
def _iou(labels: Array, label: int, area_px: float, circle: tuple[float, float, float]) -> float:
    """Of a region and the part of a circle that is in the picture."""
    x, y, radius = circle
    covered = shared = 0
    for row in range(max(0, int(y - radius)), min(labels.shape[0], int(y + radius) + 2)):
        for column in range(max(0, int(x - radius)), min(labels.shape[1], int(x + radius) + 2)):
            if (column - x) ** 2 + (row - y) ** 2 <= radius**2:
                covered += 1
                shared += labels[row, column] == label
    return shared / (covered + area_px - shared)
