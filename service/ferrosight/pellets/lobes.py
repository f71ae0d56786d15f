"""The lobes of joint pellets: the mixture splits the outline, and a circle is fitted to each part's rim."""

import math

import numpy as np

from ferrosight.arrays import Array, compiled
from ferrosight.pellets.circles import least_squares_circle
from ferrosight.pellets.mixture import assign, fit_mixture, start_mixture
from ferrosight.pellets.outlines import RAY_DIRECTIONS, Outlines
from ferrosight.pellets.overlap import contains

_LOBE_COUNTS = np.array([2, 3, 4])
_RADIUS_CELLS = 6  # outlines are drawn at this size, whatever their own
_STEPS, _REACH = 6, 5.0


def find_lobes(joints: Outlines) -> Array:
    """Rows of the pellet's index, and the lobe's x, y and radius in pixels."""
    zoom = joints.radius_px / _RADIUS_CELLS
    rays = (joints.rays_px / zoom[:, None]).astype(np.float64)
    # An outline with k lobes swells k times in a turn. More lobes leave shallower notches between them.
    swell = np.fft.rfft(rays)[:, _LOBE_COUNTS]
    choice = (np.abs(swell) * _LOBE_COUNTS).argmax(axis=1)
    counts = _LOBE_COUNTS[choice]
    lobes = _split(rays, counts, -np.angle(swell[np.arange(len(rays)), choice]) / counts)
    owner = lobes[:, 0].astype(int)
    lobes[:, 1:] *= zoom[owner, None]
    lobes[:, 1:3] += joints.centre_px[owner]
    return lobes


@compiled
def _split(rays: Array, counts: Array, first_angle: Array) -> Array:
    lobes, made = np.empty((counts.sum(), 4)), 0
    for pellet, count in enumerate(counts):
        half = int(rays[pellet].max()) + 1
        body = np.zeros((2 * half + 1, 2 * half + 1), np.int32)
        for row in range(len(body)):
            for column in range(len(body)):
                body[row, column] = contains(rays, pellet, float(column - half), float(row - half))
        angles = first_angle[pellet] + np.arange(count) * 2 * np.pi / count
        seeds = half + 0.55 * _RADIUS_CELLS * np.stack((np.cos(angles), np.sin(angles)), axis=1)
        own = np.ones(count, np.int32)
        gaussians = fit_mixture(body, own, start_mixture(seeds, _RADIUS_CELLS / 3), _STEPS, 1, _REACH)
        part = assign(body, own, gaussians, _REACH)
        rim = rays[pellet].reshape(-1, 1) * RAY_DIRECTIONS
        part_of_rim = np.array([part[round(half + 0.8 * y), round(half + 0.8 * x)] for x, y in rim])
        for lobe in range(count):
            x, y, radius = least_squares_circle(rim[part_of_rim == lobe + 1])
            if not 0.4 * _RADIUS_CELLS < radius < _RADIUS_CELLS:  # too short or too flat an arc to tell
                x, y = gaussians[lobe, 0] - half, gaussians[lobe, 1] - half
                radius = math.sqrt(gaussians[lobe, 5] / np.pi)
            lobes[made] = float(pellet), x, y, radius
            made += 1
    return lobes
