"""A picture in; its pellets, their tally and the picture's quality out."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import ferrosight_models
import numpy as np

from ferrosight.arrays import Array
from ferrosight.errors import InputError
from ferrosight.imaging import region
from ferrosight.imaging.calibration import Calibration
from ferrosight.imaging.luminance import to_grey
from ferrosight.inference.card import PelletCard
from ferrosight.inference.device import AUTO
from ferrosight.inference.model import Model
from ferrosight.pellet_classes import BIG_FROM_MM, PelletClass
from ferrosight.pellets import watershed
from ferrosight.pellets.bed import counted, prominence
from ferrosight.pellets.hybrid import complete_by_watershed
from ferrosight.pellets.lobes import find_lobes
from ferrosight.pellets.method import Method
from ferrosight.pellets.outlines import Outlines
from ferrosight.pellets.picture_quality import Signs, judge, judge_exposure, judge_scale, read_signs
from ferrosight.pellets.star import LEAST_VISIBLE, Finding, PelletModel, find_stars, working_picture
from ferrosight.pellets.tally import Tally
from ferrosight.quality import Quality, Reason, quality_of

_REGION_MARGIN_MM = 25.0  # a pellet on the region's edge is seen whole
_LEAST_INSIDE_RADII = 0.5  # a pellet whose centre is nearer the frame's border is mostly a guess


def model_for(
    method: Method, path: Path | None = None, threads: int | None = None, device: str = AUTO
) -> PelletModel | None:
    """By default the bundled one."""
    if method is not Method.WATERSHED:
        return Model(path or ferrosight_models.PELLETS, PelletCard, device=device, threads=threads)
    if path:
        raise InputError("the watershed method takes no model")
    return None


def name_of(model: PelletModel | None) -> str:
    return model.name if model else Method.WATERSHED.value


def _none() -> Array:
    return np.empty(0)


def no_lobes() -> Array:
    return np.empty((0, 4))


@dataclass(frozen=True)
class Measurement:
    """Arrays are parallel to `outlines`. A picture of bad quality has no pellets."""

    reason: Reason | None
    outlines: Outlines = field(default_factory=lambda: Outlines.from_circles(np.empty((0, 3)), _none(), _none()))
    diameter_mm: Array = field(default_factory=_none)  # area-equivalent, of the whole outline
    pellet_class: Array = field(default_factory=lambda: np.empty(0, int))
    counted: Array = field(default_factory=lambda: np.empty(0, bool))  # whether it is in the tally
    find_lobes: Callable[[], Array] = no_lobes  # only when they are asked for: they enter no distribution
    tally: Tally = field(default_factory=Tally)
    signs: Signs | None = None

    @cached_property
    def lobes(self) -> Array:
        """Rows of pellet index, x, y and diameter in mm."""
        return self.find_lobes()

    @property
    def quality(self) -> Quality:
        return quality_of(self.reason)

    def landmarks(self, mm_per_px: float) -> tuple[Array, Array, Array]:
        """Position in mm, size and visible share of the counted pellets, to know them again in the next frame."""
        counted = self.counted
        return self.outlines.centre_px[counted] * mm_per_px, self.diameter_mm[counted], self.outlines.visible[counted]


@dataclass(frozen=True)
class Analyser:
    """Holds no state, so threads may share one. Only the watershed method works without a model."""

    calibration: Calibration
    model: PelletModel | None
    method: Method = Method.STAR
    region_px: region.Polygon | None = None

    @property
    def model_name(self) -> str:
        return name_of(self.model)

    @property
    def device(self) -> str:
        return self.model.device if self.model else "cpu"

    def measure(self, picture: Array) -> Measurement:
        """`picture` is 8-bit grey or RGB."""
        size_px = (picture.shape[1], picture.shape[0])
        polygon_px = np.array(self.region_px or [(0, 0), (size_px[0], 0), size_px, (0, size_px[1])], float)
        mm_per_px = float(self.calibration.mm_per_px_at(polygon_px.mean(axis=0, keepdims=True))[0])
        left, top, right, bottom = region.bounds(polygon_px, _REGION_MARGIN_MM / mm_per_px, size_px)
        if not self.calibration.fits(size_px) or not region.lies_within(self.region_px, size_px):
            return Measurement(Reason.WRONG_RESOLUTION)
        if reason := judge_scale((right - left, bottom - top), mm_per_px):
            return Measurement(reason)

        grey = to_grey(picture[top:bottom, left:right])
        working_mm_per_px = self.model.card.working_mm_per_px if self.model else watershed.WORKING_MM_PER_PX
        working, zoom = working_picture(grey, mm_per_px, working_mm_per_px)
        working_polygon_px = (polygon_px - (left, top)) / zoom
        if reason := judge_exposure(working, working_polygon_px):
            return Measurement(reason)

        finding = self._find(grey, working, zoom, mm_per_px)
        outlines = finding.outlines.moved(np.ones(2), (left, top)) if left or top else finding.outlines
        border_px = np.minimum(outlines.centre_px, np.subtract(size_px, 1) - outlines.centre_px).min(axis=1)
        keep = (border_px > _LEAST_INSIDE_RADII * outlines.radius_px) & (outlines.visible >= LEAST_VISIBLE)
        if self.region_px:
            keep &= region.inside(polygon_px, outlines.centre_px)
        outlines, scale = outlines[keep], self.calibration.mm_per_px_at(outlines.centre_px[keep])
        diameter_mm = 2 * outlines.radius_px * scale
        is_big = (outlines.pellet_class == PelletClass.NICE) & (diameter_mm >= BIG_FROM_MM)
        pellet_class = np.where(is_big, PelletClass.BIG, outlines.pellet_class)
        is_counted = counted(outlines.visible, border_px[keep] * scale)
        size_mm = (diameter_mm * outlines.solidity)[is_counted]
        tally = Tally.of(
            size_mm, pellet_class[is_counted] if self.model else None, prominence(outlines.visible[is_counted])
        )

        at_work = replace(finding, outlines=finding.outlines[keep].moved(1 / zoom))
        signs = read_signs(working, working_polygon_px, working_mm_per_px, at_work, is_counted, tally)
        reason = judge(signs)
        if quality_of(reason) is Quality.BAD:
            return Measurement(reason, signs=signs)

        def lobes() -> Array:
            joints = np.flatnonzero(pellet_class == PelletClass.JOINT)
            found = find_lobes(at_work.outlines[joints], working)
            owner = joints[found[:, 0].astype(int)]
            found[:, 1:3] = (found[:, 1:3] + 0.5) * zoom - 0.5 + (left, top)
            found[:, 0], found[:, 3] = owner, 2 * found[:, 3] * zoom.mean() * scale[owner]
            return found

        return Measurement(reason, outlines, diameter_mm, pellet_class, is_counted, lobes, tally, signs)

    def _find(self, grey: Array, working: Array, zoom: Array, mm_per_px: float) -> Finding:
        if self.model is None:
            return Finding(watershed.find_by_watershed(working).moved(zoom))
        finding = find_stars(self.model, grey, working, zoom, mm_per_px)
        if self.method is Method.STAR:
            return finding
        assert finding.foreground is not None
        stars, working_mm_per_px = finding.outlines.moved(1 / zoom), self.model.card.working_mm_per_px
        outlines = complete_by_watershed(stars, finding.foreground, working, working_mm_per_px)
        return Finding(outlines.moved(zoom), finding.foreground, finding.foreign)

    def __post_init__(self) -> None:
        if (self.model is None) != (self.method is Method.WATERSHED):
            raise ValueError("the watershed method takes no model, and the others need one")
