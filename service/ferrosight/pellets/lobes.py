"""The lobes of joint pellets: the mixture splits the outline, and each part gets a circle."""

import math

import numpy as np

from ferrosight.arrays import Array, compiled
from ferrosight.pellets.maps import RAYS
from ferrosight.pellets.mixture import X, Y, fit_mixture, start_mixture
from ferrosight.pellets.outlines import RAY_DIRECTIONS, Outlines
from ferrosight.pellets.overlap import contains

_LOBE_COUNTS = np.array([2, 3, 4])
_SHALLOWNESS = np.array([1, 1.3, 1.5])  # more lobes leave fainter creases
_LARGEST_LOBE = np.array([0.8, 0.72, 0.66])  # in radii of the whole
_RING = np.array([0.7, 0.8, 0.9])  # in ray lengths
_RADIUS_CELLS = 6  # outlines are drawn at this size, whatever their own
_SNUG = 0.985  # how fully a lobe must be inside the outline
_STEPS, _REACH = 6, 5.0


def find_lobes(joints: Outlines, grey: Array) -> Array:
    """Rows of the pellet's index, and the lobe's x, y and radius in pixels."""
    zoom = joints.radius_px / _RADIUS_CELLS
    rays = (joints.rays_px / zoom[:, None]).astype(np.float64)
    # The network's outlines are too smooth to show lobes. But k of them make a ring inside it brighten k times.
    ring_px = (
        joints.centre_px[:, None, None]
        + _RING[:, None, None] * (joints.polygons_px - joints.centre_px[:, None])[:, None]
    )
    x, y = np.moveaxis(np.rint(ring_px).astype(int).clip(0, np.subtract(grey.shape[::-1], 1)), -1, 0)
    swell = np.fft.rfft(grey[y, x].mean(axis=1))[:, _LOBE_COUNTS]
    choice = (np.abs(swell) * _SHALLOWNESS).argmax(axis=1)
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
        for lobe in range(count):
            heading = math.atan2(gaussians[lobe, Y] - half, gaussians[lobe, X] - half)
            x, y, radius = _nestled_circle(rays[pellet], _LARGEST_LOBE[count - 2], heading)
            lobes[made] = float(pellet), x, y, radius
            made += 1
    return lobes


@compiled
def _nestled_circle(rays: Array, largest: float, heading: float) -> tuple[float, float, float]:
    """The largest circle inside the outline that touches its tip. A fit to the rim would swell, because the
    network rounds off the notches between lobes."""
    tip = rays[round(heading / (2 * np.pi) * RAYS) % RAYS]
    rim_x, rim_y = rays * RAY_DIRECTIONS[:, 0], rays * RAY_DIRECTIONS[:, 1]
    for radius in _RADIUS_CELLS * np.linspace(largest, 0.45, 24):
        x, y = (tip - radius) * math.cos(heading), (tip - radius) * math.sin(heading)
        if ((rim_x - x) ** 2 + (rim_y - y) ** 2).min() >= (_SNUG * radius) ** 2:
            break
    return x, y, radius
