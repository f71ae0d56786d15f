"""A Gaussian mixture over pixel positions, which splits clumps into pellets.

All clumps of a picture are fitted at once. Each Gaussian visits only the pixels near it, so time grows with
the picture, where a textbook fit grows with pixels times Gaussians.
"""

import math

import numpy as np

from ferrosight.arrays import Array, compiled

_LEAST_VARIANCE = 0.1  # about that of one pixel's own extent

# Columns of a Gaussian.
X, Y, XX, XY, YY, PIXELS = range(6)


@compiled
def start_mixture(means_px: Array, spread_px: float) -> Array:
    gaussians = np.zeros((len(means_px), 6))
    gaussians[:, :2], gaussians[:, XX], gaussians[:, YY], gaussians[:, PIXELS] = means_px, spread_px**2, spread_px**2, 1
    return gaussians


@compiled
def fit_mixture(clumps: Array, clump_of: Array, start: Array, steps: int, step_px: int, reach: float) -> Array:
    """Expectation-maximisation on every `step_px`-th pixel, ignoring those over `reach` deviations away.

    `clumps` labels the pixels, and Gaussian i explains only those labelled `clump_of[i]`.
    """
    gaussians = start.copy()
    total = np.empty((clumps.shape[0] // step_px + 1, clumps.shape[1] // step_px + 1))
    for _ in range(steps):
        first, rows, columns, density = _densities(clumps, clump_of, gaussians, step_px, reach)
        total[:] = 0
        for i in range(len(density)):
            total[rows[i] // step_px, columns[i] // step_px] += density[i]
        for index, gaussian in enumerate(gaussians):
            n = sx = sy = sxx = sxy = syy = 0.0
            for i in range(first[index], first[index + 1]):
                share = density[i] / total[rows[i] // step_px, columns[i] // step_px]
                dx, dy = columns[i] - gaussian[X], rows[i] - gaussian[Y]
                n, sx, sy = n + share, sx + share * dx, sy + share * dy
                sxx, sxy, syy = sxx + share * dx * dx, sxy + share * dx * dy, syy + share * dy * dy
            if n > 1e-6:
                sx, sy = sx / n, sy / n
                gaussian[X], gaussian[Y], gaussian[PIXELS] = gaussian[X] + sx, gaussian[Y] + sy, n
                gaussian[XX], gaussian[YY] = sxx / n - sx * sx + _LEAST_VARIANCE, syy / n - sy * sy + _LEAST_VARIANCE
                gaussian[XY] = sxy / n - sx * sy
    return gaussians


@compiled
def assign(clumps: Array, clump_of: Array, gaussians: Array, reach: float) -> Array:
    """Each pixel's likeliest Gaussian, counted from 1; 0 where none reaches."""
    owner, best = np.zeros(clumps.shape, np.int32), np.zeros(clumps.shape, np.float32)
    for index in range(len(gaussians)):
        _, rows, columns, density = _densities(clumps, clump_of[index:], gaussians[index : index + 1], 1, reach)
        for i in range(len(density)):
            if density[i] > best[rows[i], columns[i]]:
                owner[rows[i], columns[i]], best[rows[i], columns[i]] = index + 1, density[i]
    return owner


@compiled
def _densities(
    clumps: Array, clump_of: Array, gaussians: Array, step_px: int, reach: float
) -> tuple[Array, Array, Array, Array]:
    """Weighted densities as a sparse list: Gaussian i has entries first[i]:first[i + 1]."""
    boxes = np.empty((len(gaussians), 2, 2), np.int64)
    for index, gaussian in enumerate(gaussians):
        for axis, (middle, variance) in enumerate(((gaussian[Y], gaussian[YY]), (gaussian[X], gaussian[XX]))):
            half = reach * math.sqrt(variance)
            boxes[index, axis, 0] = max(0, math.ceil((middle - half) / step_px)) * step_px
            boxes[index, axis, 1] = max(boxes[index, axis, 0], min(clumps.shape[axis], int(middle + half) + 1))
    sides = (boxes[:, :, 1] - boxes[:, :, 0]) // step_px + 1
    room = (sides[:, 0] * sides[:, 1]).sum()
    rows, columns, density = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)
    first, count = np.zeros(len(gaussians) + 1, np.int64), 0
    for index, (x, y, xx, xy, yy, pixels) in enumerate(gaussians):
        determinant = xx * yy - xy * xy
        height = pixels / math.sqrt(determinant)
        for row in range(boxes[index, 0, 0], boxes[index, 0, 1], step_px):
            for column in range(boxes[index, 1, 0], boxes[index, 1, 1], step_px):
                dx, dy = column - x, row - y
                squared = (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / determinant
                if squared < reach * reach and clumps[row, column] == clump_of[index]:
                    rows[count], columns[count] = row, column
                    density[count] = height * math.exp(np.float32(-squared / 2))
                    count += 1
        first[index + 1] = count
    return first, rows[:count], columns[:count], density[:count]
