"""The magnet, and what a camera sees while it unloads a wagon."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.scrap_classes import ScrapClass
from ferrosight.simulation.chance import Rng
from ferrosight.simulation.scrap.heap import Heap, Piece
from ferrosight.simulation.scrap.loads import Layer, Load
from ferrosight.simulation.scrap.pieces import RUST, Blank, rounded

_DIAMETER_MM = (1900, 2300)  # it looks larger than it is, being nearer to the camera
_YELLOW, _CHAIN = (0.72, 0.6, 0.22), 0.3
_NOISE_LEVELS = 3


@dataclass(frozen=True)
class Shot:
    picture: Array
    layer: int | None  # which one, if this is a clear view of a layer


def make_magnet(rng: Rng, mm_per_px: float) -> Piece:
    blank = Blank(rng, mm_per_px, _DIAMETER_MM, _DIAMETER_MM)
    outline, radius, heading = blank.ring(-1), np.hypot(blank.u, blank.v), np.arctan2(blank.v, blank.u)
    ribs = 25 * (3 * np.cos(24 * heading) - 1.5).clip(0, 1) * (radius > 330)
    colour = blank.stained(_YELLOW, RUST, rng.uniform(0.1, 0.5), grain_mm=140)
    colour[(np.abs(np.sin(1.5 * heading)) * radius < 45 + 18 * np.sin(radius / 14)) & (outline > 180)] *= _CHAIN
    colour[radius < 130] *= _CHAIN
    return blank.piece(outline, rounded(outline, 90) + ribs, colour, lift_mm=220)


def under_magnet(layer: Layer, magnet: Piece, x_px: float, y_px: float, heading: float = 0) -> Layer:
    rows, columns = layer.mask.shape
    heap = Heap(layer.picture * np.float32(1 / 255), layer.mask.copy(), (0, 0, columns, rows), sun=heading + 4)
    heap.drop(magnet, ScrapClass.MAGNET, x_px, y_px, heading)
    return replace(layer, picture=cv2.convertScaleAbs(heap.colour, alpha=255), mask=heap.mask)


def unloading(load: Load, fps: float, lift_s: float = 6.0) -> Iterator[Shot]:
    """Each layer lies still for half of a lift. Then the magnet swings in, dwells, and leaves with it."""
    rng = np.random.default_rng(load.bed_px)
    magnet, (left, top, right, bottom) = make_magnet(rng, load.mm_per_px), load.bed_px
    half_lift = max(2, round(lift_s * fps / 2))
    noise = rng.integers(0, 2 * _NOISE_LEVELS + 1, 2 * load.floor.picture.size, np.uint8)

    def shot(layer: Layer, number: int | None) -> Shot:
        grain = noise[rng.integers(layer.picture.size) :][: layer.picture.size].reshape(layer.picture.shape)
        return Shot(cv2.addWeighted(layer.picture, 1, grain, 1, -_NOISE_LEVELS), number)

    for number, (layer, below) in enumerate(zip(load.layers, [*load.layers[1:], load.floor], strict=True)):
        yield from (shot(layer, number) for _ in range(half_lift))
        x_px = left + (right - left) * rng.uniform(0.3, 0.7)
        for done in (np.arange(half_lift) + 0.5) / half_lift:
            y_px = (top + bottom) / 2 * min(1, 1.3 * math.sin(math.pi * done))
            yield shot(under_magnet(layer if done < 0.5 else below, magnet, x_px, y_px, done), None)
    yield from (shot(load.floor, None) for _ in range(half_lift))
