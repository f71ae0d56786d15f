"""Project pellets straight down into per-pixel depth, normal and owner."""

import math
from typing import NamedTuple

import numpy as np

from ferrosight.arrays import Array, compiled
from ferrosight.simulation.pellets.shapes import Solids, flattened_top, rim_towards

FLOOR = -1


class Surface(NamedTuple):
    """What the camera sees at each pixel."""

    top_mm: Array
    bottom_mm: Array  # the underside of the same body, so that light can pass beneath it
    normal: Array  # 3 × rows × columns
    lobe: Array  # FLOOR where no pellet shows


def bare_surface(height_mm: Array, mm_per_px: float) -> Surface:
    slope_y, slope_x = np.gradient(height_mm, mm_per_px)
    normal = np.stack([-slope_x, -slope_y, np.ones_like(height_mm)])
    return Surface(height_mm.copy(), np.full_like(height_mm, -1e3), normal, np.full(height_mm.shape, FLOOR, np.int32))


@compiled
def draw_lobes(surface: Surface, solids: Solids, centre_mm: Array, mm_per_px: float) -> None:
    """Draw each lobe at its centre. Normals are left unscaled."""
    rows, columns = surface.top_mm.shape
    rims_mm, flats = solids.rim_mm, solids.flats
    for lobe in np.argsort(-centre_mm[:, 2]):  # from the top, so that buried pixels are skipped early
        x_mm, y_mm, z_mm = centre_mm[lobe]
        reach, half_mm = rims_mm[lobe].max(), solids.half_height_mm[lobe]
        left, right = max(0, int((x_mm - reach) / mm_per_px)), min(columns, int((x_mm + reach) / mm_per_px) + 2)
        for row in range(max(0, int((y_mm - reach) / mm_per_px)), min(rows, int((y_mm + reach) / mm_per_px) + 2)):
            for column in range(left, right):
                dx, dy = column * mm_per_px - x_mm, row * mm_per_px - y_mm
                squared = dx * dx + dy * dy
                if squared >= reach * reach or surface.top_mm[row, column] >= z_mm + half_mm:
                    continue
                rim, rim_change = rim_towards(rims_mm, lobe, dx, dy)
                if squared >= rim * rim:
                    continue
                rise = math.sqrt(1 - squared / (rim * rim))
                top, flat = flattened_top(flats, lobe, dx, dy, half_mm * rise)
                if z_mm + top <= surface.top_mm[row, column]:
                    continue
                surface.top_mm[row, column] = z_mm + top
                surface.bottom_mm[row, column] = z_mm - half_mm * rise
                surface.lobe[row, column] = lobe
                tilt, twist = half_mm / (rim * rim), rim_change / rim
                normal = (tilt * (dx + twist * dy), tilt * (dy - twist * dx), rise)
                if flat >= 0:
                    normal = (-flats[lobe, flat, 1], -flats[lobe, flat, 2], 1.0)
                for axis in range(3):
                    surface.normal[axis, row, column] = normal[axis]


@compiled
def roughen(surface: Surface, albedo: Array, lobe_albedo: Array, grain: Array, patches: Array) -> None:
    """Give each lobe its patch (sheet, row, column) of `grain`, and scale all normals to length 1.

    A sheet has three planes: albedo, and bumps along x and y.
    """
    _, _, grain_rows, grain_columns = grain.shape
    for row in range(albedo.shape[0]):
        for column in range(albedo.shape[1]):
            x, y, z = surface.normal[0, row, column], surface.normal[1, row, column], surface.normal[2, row, column]
            lobe = surface.lobe[row, column]
            if lobe != FLOOR:
                sheet = patches[lobe, 0]
                j, i = (row + patches[lobe, 1]) % grain_rows, (column + patches[lobe, 2]) % grain_columns
                albedo[row, column] = lobe_albedo[lobe] * grain[sheet, 0, j, i]
                x, y = x + grain[sheet, 1, j, i], y + grain[sheet, 2, j, i]
            length = math.sqrt(x * x + y * y + z * z)
            surface.normal[0, row, column] = x / length
            surface.normal[1, row, column] = y / length
            surface.normal[2, row, column] = z / length
