"""Focus, exposure and pixels per pellet of the last picture, each with what to try."""

import math
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from ferrosight.arrays import Array
from ferrosight.imaging.region import Polygon
from ferrosight.pellets.analyser import Measurement
from ferrosight.pellets.picture_quality import DARK_LEVEL, LEAST_SHARPNESS, MOST_BURNT, PLAUSIBLE_D50_MM
from ferrosight.quality import Reason
from ferrosight.scrap.clear_view import WHITE_LEVEL, Glance
from ferrosight.scrap.selection import SelectionSettings

_LEAST_PELLET_PX, _USUAL_PELLET_MM = 20, 12.0  # the network works at 0.6 mm/px, and a coarser picture is enlarged
_BRIGHT_PERCENTILE, _MOST_WHITE_SHARE = 90, 0.1
_FINE = "Fine."
_TOO_DARK = "Too dark. Add light or open the aperture, before lengthening the exposure."
_TOO_BRIGHT = "Burnt out. Shorten the exposure, or move the lamp to the side."
_BLURRED = "Blurred. Turn the focus until this peaks; if that is not enough, shorten the exposure and clean the window."

Name = Literal["focus", "exposure", "pixels_per_pellet"]
_UNITS: dict[Name, str] = {"focus": "ratio", "exposure": "of 255", "pixels_per_pellet": "px"}


class Sign(BaseModel):
    name: Name = Field(description="What is judged")
    value: float | None = Field(description="In `unit`; null when it cannot be told")
    unit: str = Field(description="Of the value and its limits")
    low: float | None = Field(description="A lower value is poor, in `unit`")
    high: float | None = Field(description="A higher value is poor, in `unit`")
    state: Literal["ok", "poor", "unknown"] = Field(description="Unknown when the value cannot be judged")
    advice: str = Field(description="What to try")


def pellet_signs(
    picture: Array, measurement: Measurement, mm_per_px: float | None, region_px: Polygon | None
) -> list[Sign]:
    """From the pellets' rims, as quality is. Until pellets are found, from the whole region."""
    signs, reason = measurement.signs, measurement.reason
    if signs is None or not signs.count or mm_per_px is None:
        glance, why = Glance.at(picture, region_px), (reason or Reason.EMPTY).advice
        size = _pixels(_USUAL_PELLET_MM, mm_per_px) if mm_per_px else _unknown("pixels_per_pellet", None, why)
        focus = _unknown("focus", glance.sharpness, f"Turn the focus until this peaks. It is judged on pellets. {why}")
        return [focus, _exposure_of(glance), size]
    is_blurred = signs.sharpness < LEAST_SHARPNESS and reason is not None  # falling pellets may be smeared
    return [
        _sign("focus", signs.sharpness, _BLURRED if is_blurred else None, LEAST_SHARPNESS),
        _exposure(signs.level, signs.burnt_share > MOST_BURNT),
        _pixels(signs.d50_mm, mm_per_px),
    ]


def bay_signs(picture: Array, region_px: Polygon | None, selection: SelectionSettings) -> list[Sign]:
    glance = Glance.at(picture, region_px)
    sharpness, least = glance.sharpness, selection.least_sharpness
    focus = _sign("focus", sharpness, _BLURRED if sharpness < least else None, least)
    if glance.cargo_pct < selection.least_cargo_pct:
        focus = _unknown("focus", sharpness, "No cargo is made out. If there is some, turn the focus until this peaks.")
    return [focus, _exposure_of(glance)]


def _exposure_of(glance: Glance) -> Sign:
    is_burnt = bool(np.mean(glance.levels >= WHITE_LEVEL) > _MOST_WHITE_SHARE)
    return _exposure(float(np.percentile(glance.levels, _BRIGHT_PERCENTILE)), is_burnt)


def _exposure(level: float, is_burnt: bool) -> Sign:
    return _sign("exposure", level, _TOO_DARK if level < DARK_LEVEL else _TOO_BRIGHT if is_burnt else None, DARK_LEVEL)


def _pixels(size_mm: float, mm_per_px: float) -> Sign:
    size_px, fault = size_mm / mm_per_px, None
    if not PLAUSIBLE_D50_MM[0] <= size_mm <= PLAUSIBLE_D50_MM[1]:
        fault = Reason.ODD_SIZE.advice
    elif size_px < _LEAST_PELLET_PX:
        fault = "Too few. Move the camera closer, fit a longer lens or raise the resolution; then set the scale again."
    return _sign("pixels_per_pellet", size_px, fault, _LEAST_PELLET_PX)


def _sign(name: Name, value: float | None, fault: str | None, low: float | None) -> Sign:
    shown = None if value is None or math.isnan(value) else float(f"{value:.3g}")
    state: Literal["ok", "poor"] = "poor" if fault else "ok"
    return Sign(name=name, value=shown, unit=_UNITS[name], low=low, high=None, state=state, advice=fault or _FINE)


def _unknown(name: Name, value: float | None, advice: str) -> Sign:
    return _sign(name, value, advice, None).model_copy(update={"state": "unknown"})
