"""From a stream of frames, one still and clear frame for each lift of the magnet. Times are passed in."""

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ferrosight.arrays import Array
from ferrosight.imaging.region import Polygon
from ferrosight.scrap.clear_view import Glance, Skip

_REMEMBERED = 4  # layers, so that a view which was hidden for a while is still a repeat
_PATCH_PX = (9, 9)
_NOISE = 0.01  # in log brightness: a patch with less detail shows no change
_UNLIKE = 0.5  # of a patch's detail; 0 for the same view and 1 for an unrelated one
_FARTHEST_SWAY = 0.05  # of the picture's width


class SelectionSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    still_s: float = Field(1, ge=0, le=600, description="The view must rest for this long, s")
    least_change_pct: float = Field(3, gt=0, le=100, description="Less of the region is new in a repeat, %")
    least_cargo_pct: float = Field(20, ge=0, le=100, description="Less of the region is scrap on an empty floor, %")
    least_sharpness: float = Field(0.35, ge=0, le=1, description="A less sharp frame is blurred, ratio")
    magnet_colour: float = Field(12, gt=0, le=1000, description="A patch this much warmer is the magnet, a* + b*")

    def judge(self, glance: Glance) -> Skip | None:
        """All that one picture can tell."""
        if glance.blindness:
            return glance.blindness
        if glance.magnet_colour >= self.magnet_colour:
            return Skip.MAGNET
        if glance.cargo_pct < self.least_cargo_pct:
            return Skip.EMPTY
        return Skip.BLURRED if glance.sharpness < self.least_sharpness else None


# A person's photo may be a close-up, where any rusty heap looks like a magnet.
_FOR_CHOSEN_PICTURES = SelectionSettings(least_cargo_pct=7, least_sharpness=0.27, magnet_colour=1000)


def judge_picture(picture: Array, region_px: Polygon | None = None) -> Skip | None:
    """For a picture that someone chose as a layer: only what is beyond doubt."""
    return _FOR_CHOSEN_PICTURES.judge(Glance.at(picture, region_px))


class Selection:
    """For one camera. `taken` is an earlier selection's, to go on after a restart."""

    def __init__(self, settings: SelectionSettings, taken: Array | None = None) -> None:
        self._settings = settings
        self._taken: list[Array] = [] if taken is None else list(taken)
        self._resting: tuple[float, Array] | None = None  # since when, and the view then

    @property
    def taken(self) -> Array:
        """The detail of the last few layers."""
        return np.array(self._taken)

    def see(self, taken_s: float, picture: Array, region_px: Polygon | None = None) -> Skip | None:
        """None if this frame is the next layer."""
        settings, glance = self._settings, Glance.at(picture, region_px)
        if glance.blindness:
            self._resting = None
            return glance.blindness
        detail, within = _detail(glance), glance.within[::2, ::2]
        # Against the first frame of the rest, not the one before, so that a crawl adds up.
        resting = self._resting
        if not resting or _changed_pct(resting[1], detail, within) >= settings.least_change_pct / 2:
            self._resting = resting = (taken_s, detail)
        if taken_s - resting[0] < settings.still_s:
            return Skip.MOVING
        if any(_is_repeat(layer, detail, within, settings.least_change_pct) for layer in self._taken[::-1]):
            return Skip.REPEAT
        if skip := settings.judge(glance):
            return skip
        self._taken = [layer for layer in self._taken[1 - _REMEMBERED :] if layer.shape == detail.shape] + [detail]
        return None

    def forget(self) -> None:
        """The last layer, which is then taken again after another rest."""
        self._taken, self._resting = self._taken[:-1], None


def _detail(glance: Glance) -> Array:
    """What neither a lamp nor a soft shadow changes."""
    half = cv2.pyrDown(glance.brightness)
    return half - cv2.GaussianBlur(half, (0, 0), 2.5)


def _changed_pct(before: Array, now: Array, within: Array) -> float:
    if before.shape != now.shape or not within.any():
        return 100
    difference, both = cv2.blur((now - before) ** 2, _PATCH_PX), cv2.blur(now**2 + before**2, _PATCH_PX)
    return 100 * float(np.mean((difference > _UNLIKE * both + _NOISE**2)[within]))


def _is_repeat(layer: Array, now: Array, within: Array, least_change_pct: float) -> bool:
    """Also after a small shift: a wagon rocks on its springs, and a camera on its mast."""
    if layer.shape != now.shape:
        return False
    if _changed_pct(layer, now, within) < least_change_pct:
        return True
    (x_px, y_px), _ = cv2.phaseCorrelate(layer, now)
    if not np.hypot(x_px, y_px) < _FARTHEST_SWAY * now.shape[1]:
        return False
    shifted = now.copy()  # which stays where the layer does not reach
    shift = np.array([[1, 0, x_px], [0, 1, y_px]])
    cv2.warpAffine(layer, shift, now.shape[::-1], shifted, borderMode=cv2.BORDER_TRANSPARENT)
    return _changed_pct(shifted, now, within) < least_change_pct
