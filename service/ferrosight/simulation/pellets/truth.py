"""What is really in a simulated bed."""

import math
from dataclasses import dataclass

import numpy as np

from ferrosight.arrays import Array, compiled
from ferrosight.simulation.pellets.shapes import Solids, reach_mm, span

RAYS = 32
_ANGLES = np.arange(RAYS) * 2 * np.pi / RAYS
_RAY_DIRECTIONS = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]


@dataclass(frozen=True)
class Truth:
    """The pellets that show, as parallel arrays in pixels, and the sizes of all, buried ones too."""

    centre_px: Array  # of the whole outline
    rays_px: Array  # from the centre to the whole outline, clockwise from the x axis
    diameter_mm: Array  # volume-equivalent
    pellet_class: Array
    visible: Array  # share of the outline's part inside the frame that no other pellet hides
    patch_centre_px: Array  # of the part that shows
    patch_area_px: Array
    whole_bed_mm: Array  # of every pellet whose centre is in the frame

    @property
    def outline_diameter_px(self) -> Array:
        diameter: Array = 2 * np.sqrt((self.rays_px**2).mean(axis=1))
        return diameter

    def sieve_size_mm(self, passing_pct: float) -> float:
        """The size that `passing_pct` of the whole bed's mass is under."""
        sizes = np.sort(self.whole_bed_mm)
        mass = sizes**3
        return float(np.interp(passing_pct / 100, (np.cumsum(mass) - mass / 2) / mass.sum(), sizes))


def read_truth(solids: Solids, rest_mm: Array, owner: Array, mm_per_px: float) -> Truth:
    """`owner` gives the pellet that shows at each pixel, or a negative number."""
    limit_px = np.array(owner.shape[::-1]) - 0.5
    patches = _patch_sums(owner, len(rest_mm))
    shown = np.flatnonzero(patches[:, 2])
    centre_mm, rays_mm = _outlines(solids, shown)
    centre_px, rays_px = (rest_mm[shown, :2] + centre_mm) / mm_per_px, rays_mm / mm_per_px

    def framed(points_px: Array) -> Array:
        inside: Array = ((points_px >= -0.5) & (points_px < limit_px)).all(axis=-1)
        return inside

    rings = np.sqrt((np.arange(4) + 0.5) / 4)[:, None, None]  # of equal area
    samples_px = centre_px[:, None, None] + rays_px[:, None, :, None] * rings * _RAY_DIRECTIONS
    framed_area_px = np.pi * (framed(samples_px) * rays_px[:, None] ** 2).mean(axis=(1, 2))
    area_px = patches[shown, 2]
    return Truth(
        centre_px=centre_px,
        rays_px=rays_px,
        diameter_mm=solids.diameter_mm[shown],
        pellet_class=solids.pellet_class[shown],
        visible=area_px / np.maximum(framed_area_px, area_px),
        patch_centre_px=patches[shown, :2] / area_px[:, None],
        patch_area_px=area_px,
        whole_bed_mm=solids.diameter_mm[framed(rest_mm[:, :2] / mm_per_px)],
    )


@compiled
def _patch_sums(owner: Array, count: int) -> Array:
    sums = np.zeros((count, 3))
    for row in range(owner.shape[0]):
        for column in range(owner.shape[1]):
            pellet = owner[row, column]
            if pellet >= 0:
                sums[pellet, 0] += column
                sums[pellet, 1] += row
                sums[pellet, 2] += 1
    return sums


@compiled
def _outlines(solids: Solids, pellets: Array) -> tuple[Array, Array]:
    """Each outline's centroid, from the pellet's origin, and its rays from that centroid."""
    centre_mm, rays_mm = np.zeros((len(pellets), 2)), np.empty((len(pellets), RAYS))
    for row, pellet in enumerate(pellets):
        rays = _cast_rays(solids, pellet, 0.0, 0.0)
        for axis in range(2):
            centre_mm[row, axis] = 2 / 3 * (rays**3 * _RAY_DIRECTIONS[:, axis]).sum() / (rays**2).sum()
        rays_mm[row] = _cast_rays(solids, pellet, centre_mm[row, 0], centre_mm[row, 1])
    return centre_mm, rays_mm


@compiled
def _cast_rays(solids: Solids, pellet: int, x_mm: float, y_mm: float) -> Array:
    first, last = solids.first_lobe[pellet], solids.first_lobe[pellet + 1]
    furthest_mm = reach_mm(solids, pellet) + math.hypot(x_mm, y_mm)
    rays_mm = np.empty(RAYS)
    for ray in range(RAYS):
        length, step = furthest_mm / 2, furthest_mm / 4
        for _ in range(8):
            x, y = x_mm + length * _RAY_DIRECTIONS[ray, 0], y_mm + length * _RAY_DIRECTIONS[ray, 1]
            bottom, top = span(solids, first, last, x, y)
            length, step = length + (step if top >= bottom else -step), step / 2
        rays_mm[ray] = length
    return rays_mm
