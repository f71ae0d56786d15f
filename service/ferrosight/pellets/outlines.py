"""Pellets as star polygons."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from ferrosight.arrays import Array
from ferrosight.pellet_classes import PelletClass
from ferrosight.pellets.bounding import bounding_diameters
from ferrosight.pellets.maps import RAYS

RAY_ANGLES = np.arange(RAYS) * 2 * np.pi / RAYS
RAY_DIRECTIONS = np.c_[np.cos(RAY_ANGLES), np.sin(RAY_ANGLES)]


@dataclass(frozen=True)
class Outlines:
    """Parallel arrays with one row for each pellet. An outline is whole: it includes the hidden part."""

    centre_px: Array  # x and y, with 0 at the centre of the first pixel
    rays_px: Array  # from the centre to the outline, clockwise from the x axis
    pellet_class: Array
    visible: Array  # share of the outline that shows
    solidity: Array  # volume-equivalent over area-equivalent diameter
    score: Array  # 0 to 1
    doubt: Array  # relative size error to expect; 0 where the method cannot tell

    @classmethod
    def from_circles(cls, circles_px: Array, visible: Array, score: Array) -> Self:
        """Round pellets, from rows of x, y and radius."""
        ones = np.ones(len(circles_px))
        nice = np.full(len(ones), PelletClass.NICE)
        return cls(circles_px[:, :2], circles_px[:, 2:].repeat(RAYS, axis=1), nice, visible, ones, score, 0 * ones)

    def __len__(self) -> int:
        return len(self.centre_px)

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, other: Self) -> Self:
        names = (field.name for field in fields(self))
        return type(self)(*(np.concatenate([getattr(self, name), getattr(other, name)]) for name in names))

    @cached_property
    def radius_px(self) -> Array:
        """Area-equivalent. Sectors, unlike the polygon's triangles, do not shave a round outline."""
        radius: Array = np.sqrt(np.einsum("ij,ij->i", self.rays_px, self.rays_px) / RAYS)
        return radius

    @property
    def polygons_px(self) -> Array:
        corners: Array = self.centre_px[:, None] + self.rays_px[:, :, None] * RAY_DIRECTIONS
        return corners

    @property
    def bounding_diameter_px(self) -> Array:
        """Of the smallest circle around the outline: the star-polygon paper's size."""
        return bounding_diameters(self.polygons_px)

    @property
    def width_px(self) -> Array:
        """The narrowest slot that the outline passes."""
        cosines = (RAY_DIRECTIONS[: RAYS // 2] @ RAY_DIRECTIONS.T).astype(np.float32)
        width: Array = np.ptp(cosines[..., None] * np.ascontiguousarray(self.rays_px.T, np.float32), axis=1).min(axis=0)
        return width

    def moved(self, zoom: Array, origin_px: tuple[int, int] = (0, 0)) -> Self:
        """In a picture that is `zoom` times as large along x and y, and begins `origin_px` earlier."""
        centre_px = (self.centre_px + 0.5) * zoom - 0.5 + origin_px
        return replace(self, centre_px=centre_px, rays_px=self.rays_px * float(np.sqrt(zoom.prod())))
