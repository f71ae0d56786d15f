"""Whether a bay's view rests, repeats an earlier one, or is no longer live. Times are passed in."""

import math
import zlib

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.scrap.clear_view import Glance

_PATCH_PX = (9, 9)
_NOISE = 0.01  # in log brightness: a patch with less detail shows no change
_UNLIKE = 0.5  # of a patch's detail; 0 for the same view and 1 for an unrelated one
_FARTHEST_SWAY = 0.05  # of the picture's width
_BEFORE_JUMP_S, _LONGEST_JUMP_S, _AFTER_JUMP_S = 10, 1.5, 1  # no crane does a lift in the second of these


def detail_of(glance: Glance) -> Array:
    """What neither a lamp nor a soft shadow changes, at half the glance's size."""
    half = cv2.pyrDown(glance.brightness)
    return half - cv2.GaussianBlur(half, (0, 0), 2.5)


def changed_pct(before: Array, now: Array, within: Array) -> float:
    if before.shape != now.shape or not within.any():
        return 100
    difference, both = cv2.blur((now - before) ** 2, _PATCH_PX), cv2.blur(now**2 + before**2, _PATCH_PX)
    return 100 * float(np.mean((difference > _UNLIKE * both + _NOISE**2)[within]))


def is_repeat(layer: Array, now: Array, within: Array, least_change_pct: float) -> bool:
    """Also after a small shift: a wagon rocks on its springs, and a camera on its mast."""
    if layer.shape != now.shape:
        return False
    if changed_pct(layer, now, within) < least_change_pct:
        return True
    (x_px, y_px), _ = cv2.phaseCorrelate(layer, now)
    if not np.hypot(x_px, y_px) < _FARTHEST_SWAY * now.shape[1]:
        return False
    shifted = now.copy()  # which stays where the layer does not reach
    shift = np.array([[1, 0, x_px], [0, 1, y_px]])
    cv2.warpAffine(layer, shift, now.shape[::-1], shifted, borderMode=cv2.BORDER_TRANSPARENT)
    return changed_pct(shifted, now, within) < least_change_pct


class Stillness:
    def __init__(self, least_change_pct: float) -> None:
        self.since_s = -math.inf  # the scene has rested
        self.identical_since_s = -math.inf  # and not even noise has changed
        self.jumped_s = -math.inf  # when one rest last gave way to another with no movement, as after a freeze
        self._least_change_pct = least_change_pct
        self._first = self._last = np.zeros((0, 0), np.float32)
        self._last_s, self._checksum, self._began_abruptly = -math.inf, -1, False

    def see(self, taken_s: float, glance: Glance, detail: Array) -> None:
        within, least_pct = glance.within[::2, ::2], self._least_change_pct
        # Against the first frame of the rest, not the one before, so that a crawl adds up.
        if changed_pct(self._first, detail, within) >= least_pct / 2:
            self._began_abruptly = (
                taken_s - self._last_s <= _LONGEST_JUMP_S
                and self._last_s - self.since_s >= _BEFORE_JUMP_S
                and not is_repeat(self._last, detail, within, least_pct)
            )
            self.since_s, self._first = taken_s, detail
        elif self._began_abruptly and taken_s - self.since_s >= _AFTER_JUMP_S:
            self.jumped_s = self.since_s
        if (checksum := zlib.crc32(np.ascontiguousarray(glance.small).data)) != self._checksum:
            self.identical_since_s, self._checksum = taken_s, checksum
        self._last_s, self._last = taken_s, detail
