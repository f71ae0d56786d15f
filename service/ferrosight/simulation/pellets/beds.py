"""Render a bed of pellets from its recipe."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.simulation.chance import Rng, smooth_noise
from ferrosight.simulation.optics import smear
from ferrosight.simulation.pellets.floors import Floor, draw_floor
from ferrosight.simulation.pellets.lighting import Lighting, illuminate
from ferrosight.simulation.pellets.packing import settle
from ferrosight.simulation.pellets.raster import FLOOR, Surface, bare_surface, draw_lobes, roughen
from ferrosight.simulation.pellets.shapes import Material, Solids, draw_solids
from ferrosight.simulation.pellets.truth import Truth, read_truth

_MARGIN_MM = 16.0  # the bed goes on beyond the frame, so that pellets are cut by its border
_GRAIN_PX, _SPEED_GROUPS = 256, 5
_MOST_WOBBLE = 0.14  # sideways blur of bouncing pellets, over their motion


@dataclass(frozen=True)
class Finish:
    """The pellets' surface. Strengths are standard deviations."""

    shade_spread: float = 0.08  # of the log of the albedo, from pellet to pellet
    mottle: float = 0.07  # of the same, within a pellet
    mottle_mm: float = 1.5
    bumps: float = 0.05  # of the slope
    bumps_mm: float = 1.2
    cracked_share: float = 0.0  # of pellets that are much rougher, and cracked


@dataclass(frozen=True)
class Bed:
    material: Material = field(default_factory=Material)
    layers: float = 2.8  # the pellets' cross-sections over the floor's area: 0 is empty, under 0.6 is sparse
    rolls: int = 25  # how often a pellet tries to roll lower; more gives a flatter, denser bed
    bare_share: float = 0.0  # of the floor, beside a heap
    flight_mm: float = 0.0  # mean height of falling pellets over the floor
    motion_mm: float = 0.0  # how far pellets move over the floor during the exposure
    speed_spread: float = 0.0  # about the standard deviation of the log of that, from pellet to pellet
    finish: Finish = field(default_factory=Finish)
    floor: Floor = field(default_factory=Floor)
    lighting: Lighting = field(default_factory=Lighting)


@dataclass(frozen=True)
class Scene:
    radiance: Array  # linear; at most a tenth of the frame, and of the material, is brighter than 1
    covered: Array  # where material hides the floor
    truth: Truth
    mm_per_px: float


def render(bed: Bed, size_px: tuple[int, int], mm_per_px: float, rng: Rng) -> Scene:
    """The bed from straight above, `size_px` wide and high."""
    shape = size_px[::-1]
    floor_mm, floor_albedo = draw_floor(rng, bed.floor, shape, mm_per_px)
    solids, rest_mm = _pour(rng, bed, floor_mm, mm_per_px)
    owner = np.repeat(np.arange(len(rest_mm)), np.diff(solids.first_lobe))
    surface = bare_surface(floor_mm, mm_per_px)
    draw_lobes(surface, solids, rest_mm[owner] + solids.offset_mm, mm_per_px)
    albedo = _finish(rng, bed.finish, surface, owner, mm_per_px)
    # Buried pellets are in no pixel, yet they stop the light that would pass under those that show.
    surface.bottom_mm[:] -= max(0.0, bed.layers - 0.9) * bed.material.median_mm
    light = illuminate(rng, surface, bed.lighting, mm_per_px, drop_mm=35 + 4 * bed.flight_mm)

    covered, pellet = surface.lobe != FLOOR, np.r_[owner, FLOOR][surface.lobe]
    radiance = _expose(rng, bed, light, albedo, floor_albedo, pellet, mm_per_px)
    metered = radiance[::4, ::4]
    radiance /= max(np.percentile(part, 90) for part in (metered, metered[covered[::4, ::4]], [1e-6]) if len(part))
    truth = read_truth(solids, rest_mm, pellet, mm_per_px)
    return Scene(radiance, covered, truth, mm_per_px)


def _expose(
    rng: Rng, bed: Bed, light: Array, albedo: Array, floor_albedo: Array, pellet: Array, mm_per_px: float
) -> Array:
    """Pellets and their shadows move during the exposure; the marks on the floor stay sharp."""
    motion_px, heading_deg, wobble = bed.motion_mm / mm_per_px, rng.uniform(0, 180), rng.uniform(0, _MOST_WOBBLE)

    def moving(image: Array, speed: float = 1, turn_deg: float = 0) -> Array:
        smeared = smear(image, speed * motion_px, heading_deg + turn_deg)
        return cv2.GaussianBlur(smeared, (0, 0), 0.01 + wobble * motion_px)

    bare = pellet == FLOOR
    if not bed.speed_spread:
        return np.asarray(moving(light * albedo) + moving(light * bare) * floor_albedo)
    # Each group of pellets has a speed and heading of its own. Shadows keep the common ones.
    shadows = moving(light * bare) + 0.01 * cv2.blur(light * bare, (61, 61))
    floor_light = shadows / (
        moving(bare.astype(np.float32)) + 0.01 * cv2.blur(bare.astype(np.float32), (61, 61)) + 1e-6
    )
    radiance, cover = np.zeros_like(light), np.zeros_like(light)
    for group in range(_SPEED_GROUPS):
        own = ((pellet % _SPEED_GROUPS == group) & ~bare).astype(np.float32)
        motion = (np.exp(bed.speed_spread * rng.uniform(-1.7, 1.3)), rng.normal(0, 40 * bed.speed_spread))
        radiance, cover = radiance + moving(light * albedo * own, *motion), cover + moving(own, *motion)
    return np.asarray(radiance / cover.clip(1) + (1 - cover).clip(0) * floor_light * floor_albedo)


def _pour(rng: Rng, bed: Bed, floor_mm: Array, mm_per_px: float) -> tuple[Solids, Array]:
    grid_mm = max(bed.material.median_mm / 14, 0.4)
    zoom, margin = mm_per_px / grid_mm, int(_MARGIN_MM / grid_mm)
    ground_mm = np.pad(cv2.resize(floor_mm, None, fx=zoom, fy=zoom), margin, mode="edge")
    loaded = np.arange(ground_mm.size)
    if bed.bare_share:
        heaps = smooth_noise(rng, ground_mm.shape, 200 / grid_mm)
        loaded = np.flatnonzero(heaps >= np.quantile(heaps, bed.bare_share))
    solids = draw_solids(rng, bed.material, bed.layers * len(loaded) * grid_mm**2)
    count = len(solids.diameter_mm)
    row, column = np.divmod(rng.choice(loaded, count), ground_mm.shape[1])
    start_mm = (np.c_[column, row] + rng.random((count, 2))) * grid_mm
    rolls = rng.standard_normal((count, bed.rolls, 2)) * np.geomspace(1.1, 0.25, bed.rolls)[:, None]
    rest_mm = settle(solids, start_mm, rolls, ground_mm, grid_mm)
    rest_mm[:, :2] -= margin * grid_mm
    rest_mm[:, 2] += rng.exponential(bed.flight_mm, count)
    return solids, rest_mm


def _finish(rng: Rng, finish: Finish, surface: Surface, owner: Array, mm_per_px: float) -> Array:
    """Roughen the surface, and return the pellets' albedo: 0 on the floor."""

    def grain(size_mm: float) -> Array:
        coarse, fine = (smooth_noise(rng, (_GRAIN_PX,) * 2, max(1, mm / mm_per_px)) for mm in (size_mm, size_mm / 3))
        return coarse + 0.5 * fine

    slopes = [finish.bumps * grain(finish.bumps_mm) for _ in range(2)]
    sound = np.stack([np.exp(finish.mottle * grain(finish.mottle_mm)), *slopes])
    cracks = 1 - rng.uniform(0.2, 0.7) * np.exp(-((grain(rng.uniform(6, 14)) / 0.12) ** 2))
    cracked = np.stack([sound[0] * cracks, *(slope + 0.16 * grain(2.5) for slope in slopes)])
    is_cracked = rng.random(len(owner)) < finish.cracked_share
    patches = np.c_[is_cracked[owner], rng.integers(_GRAIN_PX, size=(len(owner), 2))]
    shade = np.exp(rng.normal(0, finish.shade_spread, len(owner)))[owner]
    albedo = np.zeros_like(surface.top_mm)
    roughen(surface, albedo, shade, np.stack([sound, cracked]), patches)
    return albedo
