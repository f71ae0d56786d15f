"""Whether one picture is a clear view of cargo, from its colour and texture alone."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.imaging import region
from ferrosight.imaging.luminance import rescale, to_grey
from ferrosight.imaging.region import Polygon

_SIDE_PX = 480  # the longer side, at which every length below holds
BLACK_LEVEL, WHITE_LEVEL = 10, 250
_TOE = 16  # added before the logarithm, so that noise in the shadows is no texture
_PATCH_PX = (7, 7)
_CARGO_SLOPE, _RIB_SLOPE = 0.02, 0.03  # of log brightness, per px
_MAGNET_WIDTH, _BESIDE = 0.16, 1.6  # at least, of the picture's longer side; and where its surroundings are, in widths
_WARM, _LEAST_WARM_SHARE, _LEAST_RIBBED_SHARE = 4, 0.8, 0.15
_FINE_PX, _COARSE_PX = 1, 4


class Skip(StrEnum):
    """Why a frame is no layer."""

    BLACK = "black"
    WHITE = "white"
    MOVING = "moving"
    REPEAT = "repeat"
    MAGNET = "magnet"
    EMPTY = "empty"
    BLURRED = "blurred"


@dataclass(frozen=True)
class Glance:
    """A small copy of a picture. Each sign is worked out when it is first asked for, and within the region."""

    small: Array
    within: Array

    @classmethod
    def at(cls, picture: Array, region_px: Polygon | None = None) -> Glance:
        zoom = min(1, _SIDE_PX / max(picture.shape[:2]))
        rows, columns = (max(2 * _COARSE_PX, round(side * zoom)) for side in picture.shape[:2])
        within = region.mask(np.multiply(region_px, zoom), (rows, columns)) if region_px else np.ones(0, bool)
        return cls(rescale(picture, (columns, rows)), within if within.any() else np.ones((rows, columns), bool))

    @cached_property
    def levels(self) -> Array:
        levels: Array = to_grey(self.small)[self.within]
        return levels

    @cached_property
    def brightness(self) -> Array:
        """A logarithm, so that differences do not depend on the lamp."""
        return np.log(to_grey(self.small) + np.float32(_TOE))

    @property
    def blindness(self) -> Skip | None:
        if np.mean(self.levels > BLACK_LEVEL) <= 0.005:
            return Skip.BLACK
        return Skip.WHITE if np.mean(self.levels < WHITE_LEVEL) <= 0.005 else None

    @property
    def cargo_pct(self) -> float:
        return self.cargo_pct_of(self.within)

    def cargo_pct_of(self, part: Array) -> float:
        """Scrap has texture in every direction. Floors have little, and walls and rails have it in one."""
        return 100 * float(np.mean(self._slopes[0][part] > _CARGO_SLOPE))

    @property
    def sharpness(self) -> float:
        """Steps over one pixel against steps over four, in the worse direction: 0.25 for ramps, 1 for fine grain."""

        def step(image: Array, within: Array, reach_px: int) -> float:
            return float(np.abs(image[reach_px:] - image[:-reach_px])[within[reach_px:] | within[:-reach_px]].mean())

        views = ((self.brightness, self.within), (self.brightness.T, self.within.T))
        return min(step(*view, _FINE_PX) / (step(*view, _COARSE_PX) + 1e-6) for view in views)

    @cached_property
    def magnet_colours(self) -> Array:
        """At the middle of each magnet-like patch, how much more yellow or red than its surroundings it is, a* + b*.

        A magnet is wide and ribbed. Walls and bare ground may be as warm, but they run on, and have no ribs."""
        if self.small.ndim == 2:
            return np.zeros(self.small.shape)
        lab = cv2.cvtColor(self.small, cv2.COLOR_RGB2LAB).astype(np.float32)
        warmth = cv2.blur(lab[..., 1] + lab[..., 2], (5, 5))
        warmth -= np.median(warmth[::4, ::4])
        side_px = self._magnet_px(1)

        def patch_mean(values: Array) -> Array:
            return cv2.blur(values.astype(np.float32), (side_px, side_px))

        is_like = self.within & (patch_mean(warmth > _WARM) > _LEAST_WARM_SHARE)
        is_like &= patch_mean(self._slopes[1] > _RIB_SLOPE) > _LEAST_RIBBED_SHARE
        here, reach_px = patch_mean(warmth), round(_BESIDE * side_px)
        wide = np.pad(here, reach_px, "edge")
        before, level, after = slice(-2 * reach_px), slice(reach_px, -reach_px), slice(2 * reach_px, None)
        across = np.minimum(wide[level, before], wide[level, after])
        along = np.minimum(wide[before, level], wide[after, level])
        return np.where(is_like, here - np.maximum(across, along).clip(0), 0)

    def around(self, points: Array, magnets: float) -> Array:
        """A square about each point, so many times as wide as the least magnet."""
        return cv2.dilate(points.view(np.uint8), np.ones((self._magnet_px(magnets),) * 2, np.uint8)).view(bool)

    def _magnet_px(self, times: float) -> int:
        return round(times * _MAGNET_WIDTH * int(max(self.small.shape[:2]))) | 1

    @cached_property
    def _slopes(self) -> tuple[Array, Array]:
        """Around each pixel: the slope in its flattest direction, and what its steepest has beyond that."""
        dx, dy = (cv2.Sobel(self.brightness, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
        xx, yy, xy = (cv2.blur(product, _PATCH_PX) for product in (dx * dx, dy * dy, dx * dy))
        spread = np.sqrt((xx - yy) ** 2 + 4 * xy**2)
        return np.sqrt(((xx + yy - spread) / 2).clip(0)), np.sqrt(spread)
