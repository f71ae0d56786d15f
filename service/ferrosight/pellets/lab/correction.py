"""Compare the camera with the sieves, and fit a correction that is checked on samples it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ferrosight.arrays import Array
from ferrosight.pellets.distribution import Cumulative
from ferrosight.pellets.tally import EDGES_MM, Tally

LEAST_SAMPLES = 5
_PIVOT_MM = 12.0
# Every candidate is tried, so there is no local minimum to fall into. Beyond these, something else is wrong.
_SCALES, _SPREADS = np.linspace(0.8, 1.25, 451), np.linspace(0.7, 1.4, 71)
_UNCHANGED_SPREAD = int(np.argmin(np.abs(_SPREADS - 1)))
_WORTHWHILE = 0.9  # a correction, and then its second parameter, must each cut the left-out error to this


class Correction(BaseModel):
    """A size d becomes 12 mm × scale × (d / 12 mm) ^ spread."""

    model_config = ConfigDict(frozen=True)

    scale: float = Field(1, description="Factor on a size of 12 mm, ratio")
    spread: float = Field(1, description="Over 1 widens the distribution, ratio")

    @property
    def edges_mm(self) -> Array:
        edges: Array = _PIVOT_MM * self.scale * (EDGES_MM / _PIVOT_MM) ** self.spread
        return edges


class Errors(BaseModel):
    """Camera against lab."""

    passing_error_pct: float = Field(description="Mean absolute difference in percent passing, points")
    d50_bias_mm: float | None = Field(description="Mean of camera less lab, mm; null if no sieves bracket D50")
    d50_error_mm: float | None = Field(description="Mean absolute difference in D50, mm")


@dataclass(frozen=True)
class Pair:
    """A sample, and what the camera saw of the same pellets."""

    sieves_mm: Array
    lab_pct: Array
    camera: Tally

    def camera_pct(self, correction: Correction) -> Array:
        mass = Cumulative(self.camera.mass, correction.edges_mm)
        return np.array([100 * mass.share_under(size) for size in self.sieves_mm])

    @cached_property
    def misfit(self) -> Array:
        """Squared error for each scale and spread."""
        raw_mm = _PIVOT_MM * (self.sieves_mm / _PIVOT_MM / _SCALES[:, None, None]) ** (1 / _SPREADS[:, None])
        under = np.r_[0, np.cumsum(self.camera.mass)]
        squares: Array = (100 * np.interp(raw_mm, EDGES_MM, under / under[-1]) - self.lab_pct) ** 2
        return np.asarray(squares.mean(axis=2), np.float32)


def sieve_d50_mm(sieves_mm: Array, passing_pct: Array) -> float | None:
    """Read off log-probability paper. The camera's is read from the same sieves, so that like meets like."""
    if not passing_pct[0] <= 50 <= passing_pct[-1]:
        return None
    probits = [NormalDist().inv_cdf(share) for share in (passing_pct / 100).clip(1e-3, 1 - 1e-3)]
    return float(np.exp(np.interp(0, probits, np.log(sieves_mm))))


def errors_of(pairs: Sequence[Pair], corrections: Sequence[Correction]) -> Errors:
    passing, d50 = [], []
    for pair, correction in zip(pairs, corrections, strict=True):
        camera_pct = pair.camera_pct(correction)
        passing.append(np.abs(camera_pct - pair.lab_pct).mean())
        camera_mm, lab_mm = (sieve_d50_mm(pair.sieves_mm, curve) for curve in (camera_pct, pair.lab_pct))
        if camera_mm and lab_mm:
            d50.append(camera_mm - lab_mm)
    return Errors(
        passing_error_pct=round(float(np.mean(passing)), 2),
        d50_bias_mm=round(float(np.mean(d50)), 3) if d50 else None,
        d50_error_mm=round(float(np.abs(d50).mean()), 3) if d50 else None,
    )


def fit_correction(pairs: Sequence[Pair]) -> tuple[Correction, Errors] | None:
    """The correction, and its errors on each sample when fitted without it. None if no correction helps."""
    if len(pairs) < LEAST_SAMPLES:
        return None
    total = np.sum([pair.misfit for pair in pairs], axis=0, dtype=float)
    fitted, to_beat = None, errors_of(pairs, [Correction()] * len(pairs))
    for with_spread in (False, True):
        left_out = errors_of(pairs, [_best(total - pair.misfit, with_spread) for pair in pairs])
        best = _best(total, with_spread)
        is_plausible = _SCALES[0] < best.scale < _SCALES[-1]
        if is_plausible and left_out.passing_error_pct < _WORTHWHILE * to_beat.passing_error_pct:
            fitted, to_beat = (best, left_out), left_out
    return fitted


def _best(misfit: Array, with_spread: bool) -> Correction:
    spread = misfit.min(axis=0).argmin() if with_spread else _UNCHANGED_SPREAD
    return Correction(scale=round(_SCALES[misfit[:, spread].argmin()], 3), spread=round(_SPREADS[spread], 2))
