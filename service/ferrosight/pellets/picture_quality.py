"""Judge a picture as the camera took it: after normalising, a dying lamp would look healthy."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.imaging import region
from ferrosight.pellets.distribution import Cumulative
from ferrosight.pellets.maps import RAYS, STRIDE_PX
from ferrosight.pellets.outlines import RAY_DIRECTIONS
from ferrosight.pellets.star import Finding
from ferrosight.pellets.tally import Tally
from ferrosight.quality import Reason

COARSEST_MM_PER_PX = 1.25  # a 12 mm pellet is then under 10 px
NARROWEST_VIEW_MM, LONGEST_VIEW_MM, LARGEST_VIEW_M2 = 45.0, 15_000.0, 25.0
_BLACK_LEVEL, _WHITE_LEVEL = 10, 250
PLAUSIBLE_D50_MM = (6.0, 24.0)
# Each limit lies between the clean pictures and the point where D50 is 2% off: see `benchmarks/robustness.py`.
DARK_LEVEL, MOST_BURNT, _LEAST_CONTRAST, LEAST_SHARPNESS = 40, 0.3, 0.14, 0.285
_MOST_DOUBT, _MOST_SILHOUETTE_DOUBT, _LEAST_OUTLINED = 0.035, 0.045, 0.55
_FOREIGN_UNCERTAIN, _FOREIGN_BAD = 0.3, 0.8
_ROUNDNESS_UNCERTAIN, _ROUNDNESS_BAD = 0.81, 0.765
_CHANCE_ROUNDNESS = [0.72] * 10  # of stains; mixed in, so that a handful of round regions prove nothing
_SILHOUETTE_BRIGHTER, _SILHOUETTE_CROWDING, _SILHOUETTE_CONTRAST = 0.25, 0.025, 0.44
_SAMPLED_PELLETS = 200
_PROFILE_MM = np.arange(-3, 3.1, 0.6)  # across the rim
_AXES = 4  # each is read on both sides of a pellet
_RAYS = slice(None, None, RAYS // (2 * _AXES))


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
    sharpness: float = math.nan  # share of that contrast that lies in the steepest step, in the worst direction
    brighter_share: float = math.nan  # of rims that are brighter inside than outside
    crowding: float = math.nan  # mean share of a pellet that others hide
    doubt: float = math.nan  # the size error that the network expects on well-seen pellets
    roundness: float = 1.0  # mean, of the watershed method's regions: its only sign of having found pellets


def judge_scale(size_px: tuple[int, int], mm_per_px: float) -> Reason | None:
    """Before any work: a scale that is far off would also make the rescaled picture huge."""
    width_mm, height_mm = (side * mm_per_px for side in size_px)
    too_large = mm_per_px > COARSEST_MM_PER_PX or width_mm * height_mm > LARGEST_VIEW_M2 * 1e6
    fits = all(NARROWEST_VIEW_MM <= side_mm <= LONGEST_VIEW_MM for side_mm in (width_mm, height_mm))
    return Reason.WRONG_SCALE if too_large or not fits else None


def judge_exposure(working: Array, polygon_px: Array) -> Reason | None:
    coarse = working[::STRIDE_PX, ::STRIDE_PX]
    levels = coarse[region.mask(polygon_px / STRIDE_PX, coarse.shape)]
    if np.count_nonzero(levels > _BLACK_LEVEL) <= 0.005 * len(levels):
        return Reason.BLACK
    return Reason.WHITE if np.count_nonzero(levels < _WHITE_LEVEL) <= 0.001 * len(levels) else None


def read_signs(
    working: Array, polygon_px: Array, mm_per_px: float, finding: Finding, is_counted: Array, tally: Tally
) -> Signs:
    """The polygon and the outlines are in `working`'s pixels."""
    pellets = finding.outlines
    foreign_share, outlined_share = 0.0, 1.0
    if finding.foreground is not None and finding.foreign is not None:
        within = region.mask(polygon_px / STRIDE_PX, finding.foreground.shape)
        pellet_cells, foreign_cells = (
            np.count_nonzero((m > 0) & within) for m in (finding.foreground, finding.foreign)
        )
        foreign_share = foreign_cells / (pellet_cells + foreign_cells + 0.02 * np.count_nonzero(within) + 1)
        outlined_share = float(np.pi * pellets.radius_px**2 @ pellets.visible) / (STRIDE_PX**2 * (pellet_cells + 1))
    if not is_counted.any():
        return Signs(0, foreign_share, outlined_share)

    visible, score = pellets.visible[is_counted], pellets.score[is_counted]
    clear = np.flatnonzero(is_counted & (pellets.visible >= np.median(visible)))
    sample = pellets[clear[np.linspace(0, len(clear) - 1, min(len(clear), _SAMPLED_PELLETS)).astype(int)]]
    reach_px = sample.rays_px[:, _RAYS] + _PROFILE_MM[:, None, None] / mm_per_px
    x, y = (sample.centre_px[:, axis, None] + reach_px * RAY_DIRECTIONS[_RAYS, axis] for axis in (0, 1))
    profiles = _sample(working, x.reshape(len(x), -1), y.reshape(len(y), -1))  # a column for each rim
    brightest = profiles.max(axis=0)
    step = brightest - profiles.min(axis=0)
    steepest = np.abs(np.diff(profiles, axis=0)).max(axis=0)
    return Signs(
        count=len(visible),
        foreign_share=foreign_share,
        outlined_share=outlined_share,
        d50_mm=Cumulative(tally.mass).size_at(0.5),
        level=float(np.median(brightest)),
        burnt_share=float((_sample(working, *sample.centre_px.T[:, None]) >= _WHITE_LEVEL).mean()),
        contrast=float(step.sum() / (brightest.sum() + 1)),
        sharpness=float((steepest.reshape(-1, _AXES).sum(axis=0) / (step.reshape(-1, _AXES).sum(axis=0) + 1)).min()),
        brighter_share=float((profiles[0] > profiles[-1]).mean()),
        crowding=float(1 - visible.mean()),
        doubt=float(np.median(pellets.doubt[clear])),
        roundness=float(np.r_[score, _CHANCE_ROUNDNESS].mean()) if finding.foreground is None else 1.0,
    )


def _sample(working: Array, x: Array, y: Array) -> Array:
    x, y = x.astype(np.float32), y.astype(np.float32)
    return cv2.remap(working, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)


def judge(signs: Signs) -> Reason | None:
    """The first fault that applies: those that leave no result, then causes before their effects."""
    if not signs.count:
        return Reason.NOT_PELLETS if signs.foreign_share > _FOREIGN_BAD else Reason.EMPTY
    # Dark pellets in flight are always smeared, and the sheet behind them may have a grain. They do not hide each
    # other, so blur costs them far less.
    are_silhouettes = signs.brighter_share < _SILHOUETTE_BRIGHTER and signs.crowding < _SILHOUETTE_CROWDING
    are_silhouettes &= signs.contrast > _SILHOUETTE_CONTRAST  # the holes in a smeared bed are paler
    foreign_share = 0 if are_silhouettes else signs.foreign_share
    faults = {
        Reason.NOT_PELLETS: foreign_share > _FOREIGN_BAD or signs.roundness < _ROUNDNESS_BAD,
        Reason.DARK: signs.level < DARK_LEVEL,
        Reason.GLARE: signs.burnt_share > MOST_BURNT,
        Reason.STEAM: signs.contrast < _LEAST_CONTRAST,
        Reason.BLURRED: signs.sharpness < LEAST_SHARPNESS and not are_silhouettes,
        Reason.ODD_SIZE: not PLAUSIBLE_D50_MM[0] <= signs.d50_mm <= PLAUSIBLE_D50_MM[1],
        Reason.UNCLEAR: (
            signs.doubt > (_MOST_SILHOUETTE_DOUBT if are_silhouettes else _MOST_DOUBT)
            or signs.outlined_share < _LEAST_OUTLINED
            or foreign_share > _FOREIGN_UNCERTAIN
            or signs.roundness < _ROUNDNESS_UNCERTAIN
        ),
    }
    return next((reason for reason, applies in faults.items() if applies), None)
