"""Lay flat pictures of pieces on each other, with their shadows and their classes."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ferrosight.arrays import Array, compiled

Box = tuple[int, int, int, int]  # left, top, right, bottom
_SHADOW_DEPTH = 0.55


@dataclass(frozen=True)
class Piece:
    """Seen from above, lying along the rows."""

    cover: Array  # 0 to 1
    relief_px: Array
    colour: Array  # RGB, 0 to 1
    gloss: float = 0.1
    lift_px: float = 2.0  # how far its shadow falls


@dataclass(frozen=True)
class Heap:
    colour: Array
    mask: Array
    box_px: Box  # nothing is drawn outside it
    sun: float  # the heading of the light, in radians

    def copy(self) -> Heap:
        return replace(self, colour=self.colour.copy(), mask=self.mask.copy())

    def drop(self, piece: Piece, label: int, x_px: float, y_px: float, heading: float) -> None:
        lit = np.dstack([_lit(piece, self.sun - heading), piece.cover]).astype(np.float32)
        shadow_x, shadow_y = x_px - piece.lift_px * math.cos(self.sun), y_px - piece.lift_px * math.sin(self.sun)
        _stamp(self.colour, self.mask, self.box_px, lit, -1, float(shadow_x), float(shadow_y), float(heading))
        _stamp(self.colour, self.mask, self.box_px, lit, int(label), float(x_px), float(y_px), float(heading))


def _lit(piece: Piece, sun: float) -> Array:
    relief = piece.relief_px.astype(np.float32)
    along, across = (cv2.Sobel(relief, -1, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1)))
    towards_sun = -(along * math.cos(sun) + across * math.sin(sun))
    upright = (1 + along**2 + across**2) ** -0.5
    matt = 0.25 + 0.95 * ((0.8 + 0.6 * towards_sun) * upright).clip(0)
    glint = piece.gloss * ((0.95 + 0.31 * towards_sun) * upright).clip(0.5) ** 60
    return np.asarray(piece.colour * matt[..., None] + glint[..., None])


@compiled
def _stamp(colour: Array, mask: Array, box: Box, sprite: Array, label: int, x: float, y: float, heading: float) -> None:
    """With a negative label, only its shadow."""
    rows, columns = sprite.shape[:2]
    cos, sin = math.cos(heading), math.sin(heading)
    reach_x, reach_y = (abs(cos) * columns + abs(sin) * rows) / 2, (abs(sin) * columns + abs(cos) * rows) / 2
    sample = np.empty(4, np.float32)
    for row in range(max(box[1], int(y - reach_y)), min(box[3], int(y + reach_y) + 1)):
        for column in range(max(box[0], int(x - reach_x)), min(box[2], int(x + reach_x) + 1)):
            u = (column - x) * cos + (row - y) * sin + (columns - 1) / 2
            v = (row - y) * cos - (column - x) * sin + (rows - 1) / 2
            if not (0 <= u < columns - 1 and 0 <= v < rows - 1):
                continue
            i, j = int(v), int(u)
            for part in range(3 if label < 0 else 0, 4):
                upper = sprite[i, j, part] + (u - j) * (sprite[i, j + 1, part] - sprite[i, j, part])
                lower = sprite[i + 1, j, part] + (u - j) * (sprite[i + 1, j + 1, part] - sprite[i + 1, j, part])
                sample[part] = upper + (v - i) * (lower - upper)
            for part in range(3):
                over = colour[row, column, part] * (1 - _SHADOW_DEPTH) if label < 0 else sample[part]
                colour[row, column, part] += sample[3] * (over - colour[row, column, part])
            if label >= 0 and sample[3] >= 0.5:
                mask[row, column] = label
