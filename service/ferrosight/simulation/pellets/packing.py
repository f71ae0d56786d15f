"""Drop pellets one by one onto a height map, where each rolls downhill for a while."""

import numpy as np

from ferrosight.arrays import Array, compiled
from ferrosight.simulation.pellets.shapes import Solids, reach_mm, span


@compiled
def settle(solids: Solids, start_mm: Array, rolls: Array, floor_mm: Array, grid_mm: float) -> Array:
    """Where each pellet's origin comes to rest, as x, y, z in mm.

    `rolls` holds the moves that each pellet tries, in its own radii; it keeps those that take it lower.
    The floor wraps around, so that the bed does not thin out at its edges.
    """
    surface_mm = floor_mm.copy()
    rows, columns = surface_mm.shape
    rest_mm = np.empty((len(start_mm), 3))
    for pellet in range(len(start_mm)):
        cells, spans_mm = _footprint(solids, pellet, grid_mm)
        radius_cells = solids.diameter_mm[pellet] / 2 / grid_mm
        x, y = start_mm[pellet, 0] / grid_mm, start_mm[pellet, 1] / grid_mm
        z_mm = _resting_height(surface_mm, cells, spans_mm, int(x), int(y), 1e6)
        for roll in rolls[pellet]:
            next_x, next_y = (x + roll[0] * radius_cells) % columns, (y + roll[1] * radius_cells) % rows
            next_z_mm = _resting_height(surface_mm, cells, spans_mm, int(next_x), int(next_y), z_mm)
            if next_z_mm < z_mm:
                x, y, z_mm = next_x, next_y, next_z_mm
        for cell in range(len(cells)):
            surface_mm[(int(y) + cells[cell, 1]) % rows, (int(x) + cells[cell, 0]) % columns] = z_mm + spans_mm[cell, 1]
        rest_mm[pellet] = x * grid_mm, y * grid_mm, z_mm
    return rest_mm


@compiled
def _footprint(solids: Solids, pellet: int, grid_mm: float) -> tuple[Array, Array]:
    """The grid cells under a pellet, and its bottom and top in each."""
    reach = int(reach_mm(solids, pellet) / grid_mm)
    cells = np.empty(((2 * reach + 1) ** 2, 2), np.int32)
    spans_mm = np.empty((len(cells), 2))
    first, last, count = solids.first_lobe[pellet], solids.first_lobe[pellet + 1], 0
    for dy in range(-reach, reach + 1):
        for dx in range(-reach, reach + 1):
            bottom_mm, top_mm = span(solids, first, last, dx * grid_mm, dy * grid_mm)
            if top_mm >= bottom_mm:
                cells[count, 0], cells[count, 1] = dx, dy
                spans_mm[count, 0], spans_mm[count, 1] = bottom_mm, top_mm
                count += 1
    return cells[:count], spans_mm[:count]


@compiled
def _resting_height(surface_mm: Array, cells: Array, spans_mm: Array, x: int, y: int, give_up_mm: float) -> float:
    rows, columns = surface_mm.shape
    z_mm = -1e6
    for cell in range(len(cells)):
        z_mm = max(z_mm, surface_mm[(y + cells[cell, 1]) % rows, (x + cells[cell, 0]) % columns] - spans_mm[cell, 0])
        if z_mm >= give_up_mm:
            break
    return z_mm
