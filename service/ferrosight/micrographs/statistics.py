"""The figures that a lab reports for each phase."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel, Field
from scipy.special import stdtrit

from ferrosight.micrographs.grains import BOXES_PX, Tally

_DIGITS = 5  # significant, since a scale may be nanometres or millimetres to the pixel
_LEAST_COARSE_BOXES = 4


def _rounded(value: float) -> float:
    return float(f"{value:.{_DIGITS}g}")


class Fraction(BaseModel):
    mean_pct: float = Field(description="Mean of the fields' area fractions, %")
    sd_pct: float | None = Field(description="Standard deviation between fields, points; null for one field")
    half_width_95_pct: float | None = Field(description="Of the mean's 95% interval, t·s/√n, points; null likewise")
    by_area_pct: float = Field(description="Share of all the counted pixels, %; the mean, if fields are of one size")

    @classmethod
    def over(cls, fractions_pct: Sequence[float], areas_px: Sequence[float]) -> Self:
        count = len(fractions_pct)
        sd_pct = float(np.std(fractions_pct, ddof=1)) if count > 1 else None
        return cls(
            mean_pct=round(float(np.mean(fractions_pct)), 3),
            sd_pct=sd_pct and round(sd_pct, 3),
            half_width_95_pct=sd_pct and round(stdtrit(count - 1, 0.975) * sd_pct / math.sqrt(count), 3),
            by_area_pct=round(float(np.average(fractions_pct, weights=areas_px)), 3),
        )


class Grains(BaseModel):
    """Sizes are of whole grains, and null where there are none. Those in µm need the scale."""

    count: int = Field(description="Whole grains: those that reach neither the edge nor a part that is left out")
    mean_diameter_px: float | None = Field(None, description="Mean area-equivalent diameter by number, in pixels")
    mean_diameter_um: float | None = Field(None, description="The same in µm")
    d10_px: float | None = Field(None, description="Diameter below which 10% of the grains' area lies, in pixels")
    d10_um: float | None = Field(None, description="The same in µm")
    d50_px: float | None = Field(None, description="Diameter below which half of the grains' area lies, in pixels")
    d50_um: float | None = Field(None, description="The same in µm")
    d90_px: float | None = Field(None, description="Diameter below which 90% of the grains' area lies, in pixels")
    d90_um: float | None = Field(None, description="The same in µm")
    mean_perimeter_px: float | None = Field(None, description="Mean perimeter by number, in pixels")
    mean_perimeter_um: float | None = Field(None, description="The same in µm")
    mean_intercept_px: float | None = Field(None, description="Mean chord through the phase, cut grains too, in pixels")
    mean_intercept_um: float | None = Field(None, description="The same in µm")
    circularity: float | None = Field(None, description="Mean of 4π·area/perimeter², from 0 to 1 for a disc")
    fractal_dimension: float | None = Field(None, description="Of the boundary, by boxes of 2 to 32 pixels")
    cut_pct: float | None = Field(None, description="Share of the phase in grains that are not whole, %")
    largest_pct: float | None = Field(None, description="Share of the phase in a field's largest grain, %")
    contacts_pct: dict[str, float] = Field(description="Share of the phase's boundary that is with each other phase, %")

    @classmethod
    def of(cls, tally: Tally, names: Sequence[str], um_per_px: float | None) -> Self:
        lengths_px, figures, boundary_px = {}, {}, tally.contacts_px.sum()
        if len(area_px := tally.grain_area_px):
            diameter_px, weight = np.sqrt(4 / math.pi * area_px), tally.grain_weight
            deciles = np.quantile(diameter_px, (0.1, 0.5, 0.9), weights=weight * area_px, method="inverted_cdf")
            lengths_px = dict(zip(("d10", "d50", "d90"), deciles, strict=True))
            lengths_px["mean_diameter"] = np.average(diameter_px, weights=weight)
            lengths_px["mean_perimeter"] = np.average(tally.grain_perimeter_px, weights=weight)
            circularity = np.minimum(1, 4 * math.pi * area_px / tally.grain_perimeter_px**2)
            figures["circularity"] = np.average(circularity, weights=weight)
        if boundary_px:
            lengths_px["mean_intercept"] = math.pi * tally.area_px / boundary_px
        if tally.boxes[-1] >= _LEAST_COARSE_BOXES:
            figures["fractal_dimension"] = -np.polyfit(np.log(BOXES_PX), np.log(tally.boxes), 1)[0]
        if tally.area_px:
            figures["cut_pct"] = 100 * tally.cut_area_px / tally.area_px
            figures["largest_pct"] = 100 * tally.largest_area_px / tally.area_px
        figures |= {f"{name}_px": length for name, length in lengths_px.items()}
        figures |= {f"{name}_um": length * um_per_px for name, length in lengths_px.items() if um_per_px}
        contacts = zip(names, tally.contacts_px, strict=True)
        return cls(
            count=len(area_px),
            contacts_pct={name: round(100 * length / boundary_px, 2) for name, length in contacts if length},
            **{name: _rounded(value) for name, value in figures.items()},
        )
