"""How outlines overlap, and which of them repeat others."""

import math

import numpy as np

from ferrosight.arrays import Array, compiled
from ferrosight.pellets.maps import RAYS
from ferrosight.pellets.outlines import RAY_DIRECTIONS, Outlines

# Two real pellets cannot both show where they overlap. This share of the smaller is allowed for errors.
_MOST_OVERCLAIMED = 0.25
SLIVER_FROM = 0.7
_CIRCLE_SLACK = 0.8  # polygons are compared only where their circles come this close to a limit


def without_repeats(outlines: Outlines, overlap_threshold: float, trust_visible: bool = True) -> Array:
    """Which outlines to keep, given best first: those that repeat no kept one."""
    radius_px = outlines.radius_px
    # Where a repeat must share over half of the smaller circle, the larger covers that one's centre.
    must_cover = not trust_visible and _CIRCLE_SLACK * overlap_threshold / (1 + overlap_threshold) >= 0.25
    pairs, shared_px = overlapping_circles(outlines.centre_px, radius_px, 0.0 if must_cover else SLIVER_FROM)
    visible = outlines.visible * np.float64(trust_visible)
    return _suppress(outlines.centre_px, outlines.rays_px, radius_px, visible, pairs, shared_px, overlap_threshold)


@compiled
def lens_area(apart: float, a: float, b: float) -> float:
    """Shared by two circles of radii a and b."""
    if apart >= a + b:
        return 0.0
    if apart <= abs(a - b) + 1e-9:
        return np.pi * min(a, b) ** 2
    chord_at = (apart**2 + a**2 - b**2) / (2 * apart)
    half_chord = math.sqrt(max(0.0, a**2 - chord_at**2))
    return (
        a**2 * math.atan2(half_chord, chord_at) + b**2 * math.atan2(half_chord, apart - chord_at) - apart * half_chord
    )


@compiled
def overlapping_circles(centre_px: Array, radius_px: Array, beyond: float = SLIVER_FROM) -> tuple[Array, Array]:
    """Each pair that overlaps, as (later, earlier) in order, and the area that it shares.

    The smaller's centre is less than `beyond` of its radii outside the larger.
    """
    count = len(radius_px)
    pairs, shared_px, found = np.empty((4 * count, 2), np.int64), np.empty(4 * count), 0
    if not count:
        return pairs, shared_px
    cell_px = 2 * radius_px.mean()
    cell = ((centre_px - centre_px.min()) / cell_px).astype(np.int64)
    last_in_cell, previous = np.full((cell[:, 0].max() + 1, cell[:, 1].max() + 1), -1), np.empty(count, np.int64)
    for one in range(count):
        previous[one], last_in_cell[cell[one, 0], cell[one, 1]] = last_in_cell[cell[one, 0], cell[one, 1]], one
    for one in range(count):  # the larger of a pair finds the smaller
        radius, reach = radius_px[one], int((1 + beyond) * radius_px[one] / cell_px) + 1
        for i in range(max(0, cell[one, 0] - reach), min(last_in_cell.shape[0], cell[one, 0] + reach + 1)):
            for j in range(max(0, cell[one, 1] - reach), min(last_in_cell.shape[1], cell[one, 1] + reach + 1)):
                other = last_in_cell[i, j]
                while other >= 0:
                    squared = (centre_px[one, 0] - centre_px[other, 0]) ** 2 + (
                        centre_px[one, 1] - centre_px[other, 1]
                    ) ** 2
                    is_smaller = (radius_px[other], other) < (radius, one)
                    if is_smaller and squared < (radius + beyond * radius_px[other]) ** 2 and found < len(pairs):
                        pairs[found, 0], pairs[found, 1] = max(one, other), min(one, other)
                        shared_px[found] = lens_area(math.sqrt(squared), radius, radius_px[other])
                        found += 1
                    other = previous[other]
        if len(pairs) - found < count:  # room for whatever the next one finds
            pairs, shared_px = np.concatenate((pairs, pairs)), np.concatenate((shared_px, shared_px))
    return _by_later(pairs[:found], shared_px[:found], count)


@compiled
def _by_later(pairs: Array, shared_px: Array, count: int) -> tuple[Array, Array]:
    """A counting sort."""
    starts = np.zeros(count + 1, np.int64)
    for later in pairs[:, 0]:
        starts[later + 1] += 1
    starts, sorted_pairs, sorted_px = starts.cumsum(), np.empty_like(pairs), np.empty_like(shared_px)
    for pair, later in enumerate(pairs[:, 0]):
        at = starts[later]
        sorted_pairs[at, 0], sorted_pairs[at, 1], sorted_px[at] = later, pairs[pair, 1], shared_px[pair]
        starts[later] += 1
    return sorted_pairs, sorted_px


@compiled
def overclaimed_px(shared_px: float, area_px: Array, visible: Array, one: int, other: int) -> float:
    """The part of two outlines' overlap that their hidden parts do not account for."""
    return float(shared_px - (1 - visible[one]) * area_px[one] - (1 - visible[other]) * area_px[other])


@compiled
def _suppress(
    centre_px: Array, rays_px: Array, radius_px: Array, visible: Array, pairs: Array, shared_px: Array, threshold: float
) -> Array:
    keep, area_px = np.ones(len(radius_px), np.bool_), np.pi * radius_px**2
    for (new, old), shared in zip(pairs, shared_px):  # noqa: B905 (Numba's zip takes no keywords)
        if not (keep[new] and keep[old]):
            continue
        smaller = min(area_px[new], area_px[old])
        by_iou = threshold * (area_px[new] + area_px[old]) / (1 + threshold)
        most = min(by_iou, _MOST_OVERCLAIMED * smaller - overclaimed_px(0.0, area_px, visible, new, old))
        if shared > _CIRCLE_SLACK * most:
            keep[new] = shared_area_px(centre_px, rays_px, new, old) <= most
    return keep


@compiled
def contains(rays_px: Array, pellet: int, dx_px: float, dy_px: float) -> bool:
    """Whether a point, given from a pellet's centre, is inside its outline."""
    nearest_ray = int(math.atan2(dy_px, dx_px) / (2 * np.pi) * RAYS + RAYS + 0.5) % RAYS
    return bool(dx_px**2 + dy_px**2 <= rays_px[pellet, nearest_ray] ** 2)


@compiled
def shared_area_px(centre_px: Array, rays_px: Array, first: int, second: int) -> float:
    """The area of two outlines' intersection, from points spread evenly over the first."""
    rings = 4
    dx, dy = centre_px[first, 0] - centre_px[second, 0], centre_px[first, 1] - centre_px[second, 1]
    area = 0.0
    for ray in range(RAYS):
        for ring in range(rings):
            length = rays_px[first, ray] * math.sqrt((ring + 0.25 + ray % 2 / 2) / rings)
            if contains(rays_px, second, dx + length * RAY_DIRECTIONS[ray, 0], dy + length * RAY_DIRECTIONS[ray, 1]):
                area += rays_px[first, ray] ** 2
    return area * np.pi / (RAYS * rings)


def shown_parts(outlines: Outlines, shape: tuple[int, ...]) -> Array:
    """Each pixel's pellet, counted from 1; the more visible cover the less. Floats, for OpenCV's morphology."""
    return _paint(outlines.centre_px, outlines.rays_px, np.argsort(outlines.visible), (shape[0], shape[1]))


@compiled
def _paint(centre_px: Array, rays_px: Array, order: Array, shape: tuple[int, int]) -> Array:
    painted = np.zeros(shape, np.float32)
    for pellet in order:
        (x, y), reach, core = centre_px[pellet], rays_px[pellet].max(), rays_px[pellet].min()
        for row in range(max(0, int(y - reach)), min(shape[0], int(y + reach) + 2)):
            for column in range(max(0, int(x - reach)), min(shape[1], int(x + reach) + 2)):
                squared = (column - x) ** 2 + (row - y) ** 2  # which spares most pixels their angle
                if squared <= core**2 or (squared <= reach**2 and contains(rays_px, pellet, column - x, row - y)):
                    painted[row, column] = pellet + 1
    return painted
