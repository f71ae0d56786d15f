"""From a stream of frames, one still and clear frame for each lift of the magnet. Times are passed in."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ferrosight.arrays import Array
from ferrosight.imaging.region import Polygon
from ferrosight.scrap.clear_view import Glance, Skip
from ferrosight.scrap.stillness import Stillness, changed_pct, detail_of, is_repeat

_REMEMBERED = 4  # layers, so that a view which was hidden for a while is still a repeat
_CORE, _SURROUNDINGS = 0.5, 2.0  # of the least magnet's width: what is surely of it, and what it may hide or shade
_NEVER = 1000  # a magnet's colour that nothing has
_STAYS_PCT = 10  # less of a thing that has not moved changes


class SelectionSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    still_s: float = Field(1, ge=0, le=600, description="The view must rest for this long, s")
    least_change_pct: float = Field(3, gt=0, le=100, description="Less of the region is new in a repeat, %")
    least_cargo_pct: float = Field(20, ge=0, le=100, description="Less of the region is scrap on an empty floor, %")
    least_sharpness: float = Field(0.35, ge=0, le=1, description="A less sharp frame is blurred, ratio")
    magnet_colour: float = Field(10, gt=0, le=_NEVER, description="A patch this much warmer is the magnet, a* + b*")
    magnet_s: float = Field(20, ge=0, le=86400, description="What rests for longer is no magnet, s")
    longest_lift_s: float = Field(120, gt=0, le=86400, description="With no rest for longer, layers were missed, s")
    longest_rest_s: float = Field(600, gt=0, le=86400, description="An open load that rests longer is frozen, s")

    def judge(self, glance: Glance) -> Skip | None:
        """All that one picture can tell."""
        if glance.blindness:
            return glance.blindness
        if self.magnet_colour < _NEVER and glance.magnet_colours.max() >= self.magnet_colour:
            return Skip.MAGNET
        if glance.cargo_pct < self.least_cargo_pct:
            return Skip.EMPTY
        return Skip.BLURRED if glance.sharpness < self.least_sharpness else None


# A person's photo may be a close-up, where any rusty heap looks like a magnet.
_FOR_CHOSEN_PICTURES = SelectionSettings(least_cargo_pct=7, least_sharpness=0.27, magnet_colour=_NEVER)


def judge_picture(picture: Array, region_px: Polygon | None = None) -> Skip | None:
    """For a picture that someone chose as a layer: only what is beyond doubt."""
    return _FOR_CHOSEN_PICTURES.judge(Glance.at(picture, region_px))


@dataclass(frozen=True)
class _Held:
    """A view at rest that is blurred or seems to show the magnet. It may be all that is ever seen of its layer."""

    picture: Array
    detail: Array
    since_s: float
    suspect: Array  # the middle of what may be the magnet
    clear: Array  # the region, less all that this may hide


class Selection:
    """For one camera. `taken` is an earlier selection's, to go on after a restart."""

    def __init__(self, settings: SelectionSettings, taken: Array | None = None) -> None:
        self.stillness = Stillness(settings.least_change_pct)
        self.held: _Held | None = None
        self._settings = settings
        self._taken: list[Array] = [] if taken is None else list(taken)
        self._waits_since_s = math.inf

    @property
    def taken(self) -> Array:
        """The detail of the last few layers."""
        return np.array(self._taken)

    def see(self, taken_s: float, picture: Array, region_px: Polygon | None = None) -> tuple[Skip | None, list[Array]]:
        """Why this frame is no layer, and the next layers: a view that was held back, this frame, both or neither."""
        settings, glance = self._settings, Glance.at(picture, region_px)
        if glance.blindness:
            self._waits_since_s = math.inf
            return glance.blindness, []
        detail, within = detail_of(glance), glance.within[::2, ::2]
        self.stillness.see(taken_s, glance, detail)
        self._waits_since_s = min(self._waits_since_s, taken_s)
        since_s = max(self.stillness.since_s, self._waits_since_s)
        held = self.held if self.held and self.held.detail.shape == detail.shape else None
        if held and held.since_s != since_s and self._stays(held, detail):
            return Skip.MOVING, [self._take(held.picture, held.detail)]
        if taken_s - since_s < settings.still_s:
            return Skip.MOVING, []
        skip = Skip.REPEAT if self._is_taken(detail, within) else settings.judge(glance)
        view = self._hold(picture, glance, detail, since_s) if skip in (Skip.MAGNET, Skip.BLURRED) else None
        layers = []
        if held and held.since_s != since_s and self._is_lost(held, detail, view.clear if view else within):
            layers.append(self._take(held.picture, held.detail))
        self.held = view
        if skip is None or (skip is Skip.MAGNET and view and taken_s - since_s >= settings.magnet_s):
            return None, [*layers, self._take(picture, detail)]
        return skip, layers

    def forget(self) -> None:
        """The last layer, which is then taken again after another rest."""
        self._taken, self._waits_since_s = self._taken[:-1], math.inf

    def _take(self, picture: Array, detail: Array) -> Array:
        self._taken = [layer for layer in self._taken[1 - _REMEMBERED :] if layer.shape == detail.shape] + [detail]
        self.held = None
        return picture

    def _is_taken(self, detail: Array, within: Array) -> bool:
        return any(is_repeat(layer, detail, within, self._settings.least_change_pct) for layer in self._taken[::-1])

    def _hold(self, picture: Array, glance: Glance, detail: Array, since_s: float) -> _Held | None:
        """None for the magnet over an empty floor."""
        found = glance.magnet_colours >= self._settings.magnet_colour
        clear = glance.within & ~glance.around(found, _SURROUNDINGS)
        if clear.any() and glance.cargo_pct_of(clear) < self._settings.least_cargo_pct:
            return None
        return _Held(picture, detail, since_s, glance.around(found, _CORE)[::2, ::2], clear[::2, ::2])

    def _stays(self, held: _Held, now: Array) -> bool:
        """While something else moves, so that it is a piece of cargo, and the magnet is on its way."""
        others_move = changed_pct(held.detail, now, held.clear) >= self._settings.least_change_pct
        return others_move and changed_pct(held.detail, now, held.suspect) < _STAYS_PCT

    def _is_lost(self, held: _Held, now: Array, clear_now: Array) -> bool:
        """It shows cargo that is neither in an earlier layer nor still in view."""
        remains = is_repeat(held.detail, now, held.clear & clear_now, self._settings.least_change_pct)
        return not remains and not self._is_taken(held.detail, held.clear)
