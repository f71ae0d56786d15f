"""Watch a station's scenery, and remember it across restarts."""

import math
from pathlib import Path

import numpy as np

from ferrosight.arrays import Array
from ferrosight.imaging.region import Polygon
from ferrosight.imaging.scenery import LEARNING_VIEWS, Scenery, detail_of
from ferrosight.storage.array_file import ArrayFile

_LOOK_EVERY_S, _SAVE_EVERY_S = 0.5, 3600.0
_LOOKS_TO_BE_SURE = 3  # a person may walk by


class KnockWatch:
    def __init__(self, path: Path, region_px: Polygon) -> None:
        self._file, self._polygon_px = ArrayFile(path), np.array(region_px)
        self._views: list[Array] = []
        self._looked_s = self._saved_s = -math.inf
        self._shifted_looks = 0
        self._scenery: Scenery | None = None
        if (reference := self._file.load()) is not None:
            self._scenery = Scenery(reference)
            self._shifted_looks = _LOOKS_TO_BE_SURE - 1  # it may have been knocked while the service was down

    def look(self, taken_s: float, picture: Array, is_moving: bool) -> bool:
        """Whether the camera has been knocked. Show it only pictures of good quality: steam hides scenery too."""
        if taken_s - self._looked_s >= _LOOK_EVERY_S:
            self._looked_s = taken_s
            if self._scenery:
                self._shifted_looks = self._shifted_looks + 1 if self._scenery.has_shifted(detail_of(picture)) else 0
            elif is_moving:
                self._views.append(detail_of(picture))
                if len(self._views) == LEARNING_VIEWS:
                    self._scenery, self._views = Scenery.learn(self._views, self._polygon_px, picture.shape[1]), []
            if self._scenery and taken_s - self._saved_s >= _SAVE_EVERY_S:
                self._saved_s = taken_s
                self._file.save(self._scenery.reference)
        return self._shifted_looks >= _LOOKS_TO_BE_SURE

    def forget(self) -> None:
        self._file.remove()
        self._scenery, self._views, self._shifted_looks, self._saved_s = None, [], 0, -math.inf
