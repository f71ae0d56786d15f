"""The solid shapes of pellets.

A pellet is one lobe, or several when it is joint. Seen from above, a lobe is a star-shaped rim; its
thickness falls from the middle to the rim like an ellipsoid's, and planes may flatten its top.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ferrosight.arrays import Array, compiled
from ferrosight.pellet_classes import BIG_FROM_MM, PelletClass
from ferrosight.simulation.chance import Rng

RIM_POINTS = 48
_RIM_ANGLES = np.arange(RIM_POINTS) * 2 * np.pi / RIM_POINTS
_FLATS = 4
_NO_FLAT = 100.0  # a plane this many radii up cuts nothing
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(4)


@dataclass(frozen=True)
class Material:
    """What is on the belt. Sizes are volume-equivalent diameters and shares are by number."""

    median_mm: float = 12.0
    spread: float = 0.14  # standard deviation of the log of the size
    fines_share: float = 0.0
    fines_mm: tuple[float, float] = (3.5, 8.0)
    big_share: float = 0.005
    big_mm: tuple[float, float] = (20.0, 27.0)
    ugly_share: float = 0.02
    chip_share: float = 0.0  # of the ugly ones, that are small fragments
    joint_share: float = 0.01
    lumpiness: float = 0.015  # waviness of the rim, as a share of the radius
    dent_share: float = 0.0  # of flats on a pellet's top, as green pellets get from each other
    rubble: bool = False  # angular rock or sinter in place of pellets


class Solids(NamedTuple):
    """Parallel arrays, in mm from each pellet's origin. Pellet i owns lobes first_lobe[i]:first_lobe[i + 1]."""

    pellet_class: Array
    diameter_mm: Array
    first_lobe: Array
    offset_mm: Array  # lobes × (x, y, z)
    rim_mm: Array  # lobes × RIM_POINTS
    half_height_mm: Array
    flats: Array  # lobes × _FLATS × (height in mm, slope along x, slope along y)


def draw_solids(rng: Rng, material: Material, footprint_mm2: float) -> Solids:
    """Random pellets whose cross-sections add up to `footprint_mm2`."""
    diameter_mm, pellet_class = _draw_sizes(rng, material, footprint_mm2)
    lobe_counts = np.where(pellet_class == PelletClass.JOINT, rng.choice([2, 2, 3, 3, 4], len(diameter_mm)), 1)
    first_lobe = np.r_[0, np.cumsum(lobe_counts)]
    owner = np.repeat(np.arange(len(diameter_mm)), lobe_counts)
    ugly = pellet_class[owner] == PelletClass.UGLY
    rim, half_height = _draw_rims(rng, material, ugly)
    flats = _draw_flats(rng, material, ugly, half_height)
    offset = _draw_lobe_offsets(rng, lobe_counts, first_lobe, owner)

    volume = _volumes(Solids(pellet_class, diameter_mm, first_lobe, offset, rim, half_height, flats))
    scale = (diameter_mm / np.cbrt(volume * 6 / np.pi))[owner]
    flats[:, :, 0] *= scale[:, None]
    return Solids(
        pellet_class, diameter_mm, first_lobe, offset * scale[:, None], rim * scale[:, None], half_height * scale, flats
    )


def _draw_sizes(rng: Rng, material: Material, footprint_mm2: float) -> tuple[Array, Array]:
    plenty = int(3 * footprint_mm2 / material.median_mm**2 / (1 - material.fines_share)) + 8
    diameter_mm = material.median_mm * np.exp(material.spread * rng.standard_normal(plenty).clip(-2.5, 2.5))
    odd = [material.fines_share, material.big_share, material.ugly_share, material.joint_share]
    _, fine, big, ugly, joint = rng.choice(5, plenty, p=[1 - sum(odd), *odd]) == np.arange(5)[:, None]
    diameter_mm[fine] = rng.uniform(*material.fines_mm, fine.sum())
    diameter_mm[big] = rng.uniform(*material.big_mm, big.sum())
    chip = ugly & (rng.random(plenty) < material.chip_share)
    diameter_mm[chip] *= rng.uniform(0.4, 0.75, chip.sum())
    diameter_mm[joint] *= rng.uniform(1.2, 1.5, joint.sum())
    pellet_class = np.select(
        [ugly, joint, diameter_mm >= BIG_FROM_MM], [PelletClass.UGLY, PelletClass.JOINT, PelletClass.BIG]
    )
    count = np.searchsorted(np.cumsum(np.pi / 4 * diameter_mm**2), footprint_mm2)
    return diameter_mm[:count], pellet_class[:count]


def _draw_rims(rng: Rng, material: Material, ugly: Array) -> tuple[Array, Array]:
    """Rims and half heights of lobes of about unit radius."""
    count = len(ugly)
    slightly_oval = np.exp(np.abs(rng.normal(0, 0.02 + 2.5 * material.lumpiness, count))).clip(1, 1.25)
    aspect = np.where(ugly | material.rubble, rng.uniform(1.35, 2.05, count), slightly_oval)[:, None]
    turned = _RIM_ANGLES - rng.uniform(0, np.pi, (count, 1))
    rim = 1 / np.sqrt(np.cos(turned) ** 2 / aspect + np.sin(turned) ** 2 * aspect)

    orders = np.arange(3, 12 if material.rubble else 8)
    waves = np.r_[np.cos(orders[:, None] * _RIM_ANGLES), np.sin(orders[:, None] * _RIM_ANGLES)]
    waviness = material.lumpiness + ugly * 0.05 * rng.random(count) ** 3
    falloff = np.tile((3 / orders) ** (1 if material.rubble else 1.6), 2)
    rim *= np.exp((rng.standard_normal((count, len(waves))) * waviness[:, None] * falloff) @ waves)
    half_height = np.where(ugly, rng.uniform(0.75, 1.05, count) / np.sqrt(aspect[:, 0]), rng.normal(1, 0.02, count))
    return rim, half_height


def _draw_flats(rng: Rng, material: Material, ugly: Array, half_height: Array) -> Array:
    shape = (len(ugly), _FLATS)
    slope = rng.uniform(0, 1.3, shape)
    touching = np.hypot(half_height[:, None], slope)  # the height at which such a plane just touches the lobe
    depth = rng.uniform(0.45, 0.85, shape) if material.rubble else rng.uniform(0.88, 0.98, shape)
    height = np.where(material.rubble | (rng.random(shape) < material.dent_share), touching * depth, _NO_FLAT)
    broken = ugly & (rng.random(len(ugly)) < 0.5)
    slope[broken, 0] *= 0.25
    height[broken, 0] = half_height[broken] * rng.uniform(0.25, 0.8, broken.sum())
    heading = rng.uniform(0, 2 * np.pi, shape)
    return np.stack([height, slope * np.cos(heading), slope * np.sin(heading)], axis=-1)


def _draw_lobe_offsets(rng: Rng, lobe_counts: Array, first_lobe: Array, owner: Array) -> Array:
    """Lobes of a joint pellet sit on a ring, deep enough in each other to have grown together."""
    pellets, lobes = len(lobe_counts), len(owner)
    ring = (rng.uniform(0.4, 0.8, pellets) * (0.8 + 0.1 * lobe_counts) * (lobe_counts > 1))[owner]
    ring *= rng.uniform(0.9, 1.1, lobes)
    turns = (np.arange(lobes) - first_lobe[owner]) / lobe_counts[owner] + rng.random(pellets)[owner]
    angle = 2 * np.pi * turns + rng.normal(0, 0.12, lobes)
    return np.stack([ring * np.cos(angle), ring * np.sin(angle), ring * rng.normal(0, 0.15, lobes)], axis=-1)


@compiled
def rim_towards(rim_mm: Array, lobe: int, dx_mm: float, dy_mm: float) -> tuple[float, float]:
    """A lobe's radius in one direction, and its change per radian."""
    position = (math.atan2(dy_mm, dx_mm) / (2 * np.pi) + 1) * RIM_POINTS
    index = int(position)
    before, after = rim_mm[lobe, index % RIM_POINTS], rim_mm[lobe, (index + 1) % RIM_POINTS]
    return before + (after - before) * (position - index), (after - before) * RIM_POINTS / (2 * np.pi)


@compiled
def flattened_top(flats: Array, lobe: int, dx_mm: float, dy_mm: float, dome_mm: float) -> tuple[float, int]:
    """The top's height where the uncut dome is `dome_mm` high, and the flat that cuts it, or -1."""
    top_mm, cutter = dome_mm, -1
    for flat in range(_FLATS):
        plane_mm = flats[lobe, flat, 0] + flats[lobe, flat, 1] * dx_mm + flats[lobe, flat, 2] * dy_mm
        if plane_mm < top_mm:
            top_mm, cutter = max(plane_mm, -dome_mm), flat
    return top_mm, cutter


@compiled
def span(solids: Solids, first: int, last: int, x_mm: float, y_mm: float) -> tuple[float, float]:
    """Bottom and top of lobes first:last on a vertical line. The top is below the bottom where it misses."""
    bottom_mm, top_mm = 1e6, -1e6
    for lobe in range(first, last):
        dx_mm, dy_mm = x_mm - solids.offset_mm[lobe, 0], y_mm - solids.offset_mm[lobe, 1]
        inside = 1 - (dx_mm**2 + dy_mm**2) / rim_towards(solids.rim_mm, lobe, dx_mm, dy_mm)[0] ** 2
        if inside > 0:
            dome_mm, z_mm = solids.half_height_mm[lobe] * math.sqrt(inside), solids.offset_mm[lobe, 2]
            bottom_mm = min(bottom_mm, z_mm - dome_mm)
            top_mm = max(top_mm, z_mm + flattened_top(solids.flats, lobe, dx_mm, dy_mm, dome_mm)[0])
    return bottom_mm, top_mm


@compiled
def reach_mm(solids: Solids, pellet: int) -> float:
    """No part of the pellet is further than this from its origin, seen from above."""
    reach = 0.0
    for lobe in range(solids.first_lobe[pellet], solids.first_lobe[pellet + 1]):
        reach = max(reach, math.hypot(solids.offset_mm[lobe, 0], solids.offset_mm[lobe, 1]) + solids.rim_mm[lobe].max())
    return reach


@compiled
def _volumes(solids: Solids) -> Array:
    """Gauss quadrature over each lobe, less what earlier lobes of the same pellet already hold."""
    volumes = np.zeros(len(solids.diameter_mm))
    for pellet in range(len(volumes)):
        first = solids.first_lobe[pellet]
        for lobe in range(first, solids.first_lobe[pellet + 1]):
            x, y, z = solids.offset_mm[lobe]
            for point in range(0, RIM_POINTS, 2):
                rim, angle = solids.rim_mm[lobe, point], _RIM_ANGLES[point]
                for node in range(len(_NODES)):
                    rise = (_NODES[node] + 1) / 2
                    radius, dome = rim * math.sqrt(1 - rise**2), solids.half_height_mm[lobe] * rise
                    dx, dy = radius * math.cos(angle), radius * math.sin(angle)
                    top = z + flattened_top(solids.flats, lobe, dx, dy, dome)[0]
                    low, high = span(solids, first, lobe, x + dx, y + dy)
                    thickness = top - (z - dome) - max(0.0, min(top, high) - max(z - dome, low))
                    volumes[pellet] += thickness * rise * rim**2 * _NODE_WEIGHTS[node] * 2 * np.pi / RIM_POINTS
    return volumes
