"""Notice that a camera has been knocked, from the fixed scenery outside the measured region."""

from dataclasses import dataclass

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.imaging import region
from ferrosight.imaging.luminance import rescale, to_grey

LEARNING_VIEWS = 8
_WIDTH_PX = 320  # at this size, detail decorrelates when the view shifts by about 0.6% of its width
_REGION_MARGIN_PX = 4
_LEAST_DETAIL = 0.015  # log contrast; what is flatter shows no shift
_LEAST_STEADINESS = 0.7  # share of a spot's detail that is the same in every view
_LEAST_FIXED_SHARE = 0.005
_LEAST_LIKENESS = 0.6
_ADAPTATION = 1 / 1800  # for each view that matches, so that dust may gather


def detail_of(picture: Array) -> Array:
    """Fine detail in log brightness, which a change of lamp or exposure leaves alone."""
    height_px = max(1, round(picture.shape[0] * _WIDTH_PX / picture.shape[1]))
    logarithm = np.log(rescale(to_grey(picture), (_WIDTH_PX, height_px)) + np.float32(8))
    return cv2.GaussianBlur(logarithm, (0, 0), 0.8) - cv2.GaussianBlur(logarithm, (0, 0), 2.0)


@dataclass
class Scenery:
    reference: Array  # detail where the scenery is fixed, and 0 elsewhere

    @classmethod
    def learn(cls, details: list[Array], polygon_px: Array, width_px: int) -> Scenery:
        """From views between which the material moved: belt and pellets outside the region average away."""
        mean = np.mean(details, axis=0)
        steady, total = (cv2.blur(energy, (9, 9)) for energy in (mean**2, np.mean(np.square(details), axis=0)))
        measured = region.mask(polygon_px * _WIDTH_PX / width_px, mean.shape).astype(np.uint8)
        outside = cv2.dilate(measured, np.ones((2 * _REGION_MARGIN_PX + 1,) * 2, np.uint8)) == 0
        return cls(mean * (outside & (steady > _LEAST_STEADINESS * total) & (steady > _LEAST_DETAIL**2)))

    def has_shifted(self, detail: Array) -> bool:
        """Never, when too little fixed scenery is in view to tell."""
        fixed = self.reference != 0
        if fixed.mean() < _LEAST_FIXED_SHARE or detail.shape != fixed.shape:
            return False
        then, now = self.reference[fixed], detail[fixed]
        if then @ now < _LEAST_LIKENESS * np.linalg.norm(then) * np.linalg.norm(now) + 1e-9:
            return True
        self.reference[fixed] += _ADAPTATION * (now - then)
        return False
