"""Judge a picture as the camera took it: after normalising, a dying lamp would look healthy."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.imaging import region
from ferrosight.pellets.distribution import Cumulative
from ferrosight.pellets.maps import STRIDE_PX
from ferrosight.pellets.outlines import RAY_DIRECTIONS, Outlines
from ferrosight.pellets.star import Finding
from ferrosight.pellets.tally import Tally
from ferrosight.quality import Reason

COARSEST_MM_PER_PX = 1.25  # a 12 mm pellet is then under 10 px
NARROWEST_VIEW_MM, LARGEST_VIEW_M2 = 45.0, 25.0
_BLACK_LEVEL, _WHITE_LEVEL = 10, 250
_SAMPLED_PELLETS = 300
_PROFILE_MM = np.arange(-3, 3.1, 0.6)  # across the rim


@dataclass(frozen=True)
class Signs:
    """Read on and around the pellets, so that a bright floor or a dark frame beside the belt does not count."""

    count: int
    foreign_share: float = 0.0  # of the material in view
    outlined_share: float = 1.0  # of the area that looks like pellets
    d50_mm: float = math.nan
    level: float = math.nan  # grey level of the bright side of a pellet's rim
    burnt_share: float = math.nan  # of pellets whose middle is white
    contrast: float = math.nan  # across the rim, over the level
    sharpness: float = math.nan  # share of that contrast that lies in the steepest step
    crowding: float = math.nan  # mean share of a pellet that others hide
    doubt: float = math.nan
    score: float = math.nan


def judge_scale(size_px: tuple[int, int], mm_per_px: float) -> Reason | None:
    """Before any work: a scale that is far off would also make the rescaled picture huge."""
    width_mm, height_mm = (side * mm_per_px for side in size_px)
    too_large = mm_per_px > COARSEST_MM_PER_PX or width_mm * height_mm > LARGEST_VIEW_M2 * 1e6
    return Reason.WRONG_SCALE if too_large or min(width_mm, height_mm) < NARROWEST_VIEW_MM else None


def judge_exposure(working: Array, polygon_px: Array) -> Reason | None:
    coarse = working[::STRIDE_PX, ::STRIDE_PX]
    levels = coarse[region.mask(polygon_px / STRIDE_PX, coarse.shape)]
    if np.count_nonzero(levels > _BLACK_LEVEL) <= 0.005 * len(levels):
        return Reason.BLACK
    return Reason.WHITE if np.count_nonzero(levels < _WHITE_LEVEL) <= 0.001 * len(levels) else None


def read_signs(
    working: Array, polygon_px: Array, mm_per_px: float, pellets: Outlines, finding: Finding, tally: Tally
) -> Signs:
    """`pellets` are the counted ones, in `working`'s pixels."""
    foreign_share, outlined_share = 0.0, 1.0
    if finding.foreground is not None and finding.foreign is not None:
        within = region.mask(polygon_px / STRIDE_PX, finding.foreground.shape)
        pellet_cells, foreign_cells = (
            np.count_nonzero((m > 0) & within) for m in (finding.foreground, finding.foreign)
        )
        foreign_share = foreign_cells / (pellet_cells + foreign_cells + 0.02 * np.count_nonzero(within) + 1)
        outlined_share = float(np.pi * pellets.radius_px**2 @ pellets.visible) / (STRIDE_PX**2 * (pellet_cells + 1))
    if not len(pellets):
        return Signs(0, foreign_share, outlined_share)

    clear = pellets[np.flatnonzero(pellets.visible >= np.median(pellets.visible))]
    sample = clear[np.linspace(0, len(clear) - 1, min(len(clear), _SAMPLED_PELLETS)).astype(int)]
    reach_px = sample.rays_px[:, ::4, None] + _PROFILE_MM / mm_per_px
    points_px = sample.centre_px[:, None, None] + reach_px[..., None] * RAY_DIRECTIONS[::4, None]
    profiles = _sample(working, points_px.reshape(-1, len(_PROFILE_MM), 2))
    brightest = profiles.max(axis=1)
    step = brightest - profiles.min(axis=1)
    steepest = np.abs(np.diff(profiles, axis=1)).max(axis=1)
    return Signs(
        count=len(pellets),
        foreign_share=foreign_share,
        outlined_share=outlined_share,
        d50_mm=Cumulative(tally.mass).size_at(0.5),
        level=float(np.median(brightest)),
        burnt_share=float((_sample(working, sample.centre_px[None]) >= _WHITE_LEVEL).mean()),
        contrast=float(step.sum() / (brightest.sum() + 1)),
        sharpness=float(steepest.sum() / (step.sum() + 1)),
        crowding=float(1 - pellets.visible.mean()),
        doubt=float(np.median(clear.doubt)),
        score=float(pellets.score.mean()),
    )


def _sample(working: Array, points_px: Array) -> Array:
    x, y = np.moveaxis(points_px.astype(np.float32), -1, 0)
    return cv2.remap(working, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)


def judge(signs: Signs) -> Reason | None:
    if not signs.count:
        return Reason.EMPTY
    return None
