"""What the network should say about a picture whose pellets are known."""

import math
from typing import NamedTuple

import numpy as np
from ferrosight.arrays import Array, compiled
from ferrosight.pellets import maps

# Pellets that show more than this must be found; between the two, finding them is neither right nor wrong.
_REQUIRED_VISIBLE, _IGNORED_VISIBLE = 0.33, 0.14
_PLATEAU_PX = 2.2  # nearly every point has a cell this close, so every pellet peaks at about 1
_TAUGHT_FROM = 0.35  # cells of a lower probability are never asked for an outline


class Outlines(NamedTuple):
    """Parallel arrays, in the network's pixels."""

    centre_px: Array
    rays_px: Array
    patch_centre_px: Array  # of the part that shows
    patch_area_px: Array
    visible: Array
    solidity: Array
    pellet_class: Array  # -1 where it is not known
    is_known: Array | bool = True  # whether centre, rays and visible share are; unknown values are NaN in the targets


class Targets(NamedTuple):
    probability: Array  # cells × cells
    counted: Array  # 0 where the probability is left out of the loss
    cell: Array  # flat index of each cell that is taught an outline
    weight: Array  # of those cells; each pellet's add up to about 1
    values: Array  # for those cells, in the channels of `maps`, with classes one-hot


def make_targets(outlines: Outlines, side_px: int, framed_px: Array) -> Targets:
    """The probability is a cone on the part that shows, as StarDist's distance map is; the rays are the whole's.

    The picture is `framed_px` wide and high, and padded to a square of `side_px`.
    """
    cells = side_px // maps.STRIDE_PX
    radius_px = np.sqrt((outlines.rays_px**2).mean(axis=1))
    depth = np.minimum(outlines.centre_px, framed_px - 1 - outlines.centre_px).min(axis=1) / radius_px
    required = (outlines.visible >= _REQUIRED_VISIBLE) & (depth > 0.2)
    listed = np.flatnonzero((outlines.visible >= _IGNORED_VISIBLE) & (depth > -1.2))
    cone, owner = _cones(outlines.patch_centre_px, np.sqrt(outlines.patch_area_px / np.pi), listed, cells)
    wanted = np.r_[required, True][owner]

    cell = np.flatnonzero((cone > _TAUGHT_FROM) & np.r_[depth > 0, False][owner])
    pellet, weight = owner.ravel()[cell], cone.ravel()[cell] ** 3
    weight *= np.where(required, 1, 0.3)[pellet] / np.bincount(pellet, weight)[pellet]
    cell_px = np.c_[cell % cells, cell // cells] * maps.STRIDE_PX + maps.CELL_CENTRE_PX
    values = np.zeros((len(cell), maps.CHANNELS), np.float32)
    values[:, maps.OFFSET : maps.OFFSET + 2] = (outlines.centre_px[pellet] - cell_px) / maps.TYPICAL_RADIUS_PX
    values[:, maps.VISIBLE] = outlines.visible[pellet]
    values[:, maps.SOLIDITY] = outlines.solidity[pellet]
    values[:, maps.CLASS : maps.RAY] = outlines.pellet_class[pellet, None] == np.arange(maps.RAY - maps.CLASS)
    values[:, maps.RAY : maps.RAY + maps.RAYS] = np.log(outlines.rays_px / maps.TYPICAL_RADIUS_PX)[pellet]
    unknown = ~np.broadcast_to(outlines.is_known, radius_px.shape)[pellet]
    values[unknown, : maps.CLASS] = values[unknown, maps.RAY :] = np.nan
    return Targets(cone * wanted, wanted.astype(np.float32), cell, weight.astype(np.float32), values)


@compiled
def _cones(centre_px: Array, radius_px: Array, pellets: Array, cells: int) -> tuple[Array, Array]:
    """Each cell's highest cone, and whose it is, or -1."""
    cone, owner = np.zeros((cells, cells), np.float32), np.full((cells, cells), -1)
    for pellet in pellets:
        x, y = (centre_px[pellet] - maps.CELL_CENTRE_PX) / maps.STRIDE_PX
        slope_px = 0.65 * radius_px[pellet] + 0.5
        reach = (slope_px + _PLATEAU_PX) / maps.STRIDE_PX
        for row in range(max(0, int(y - reach)), min(cells, int(y + reach) + 1)):
            for column in range(max(0, int(x - reach)), min(cells, int(x + reach) + 1)):
                distance_px = math.hypot(column - x, row - y) * maps.STRIDE_PX
                height = min(1.0, 1 - (distance_px - _PLATEAU_PX) / slope_px)
                if height > cone[row, column]:
                    cone[row, column], owner[row, column] = height, pellet
    return cone, owner
