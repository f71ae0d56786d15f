"""Cut a micrograph into regions, and describe each for a classifier. Training uses the same code."""

import math

import cv2
import numpy as np
from scipy import ndimage
from skimage import segmentation

from ferrosight.arrays import Array, compiled
from ferrosight.imaging.luminance import to_grey
from ferrosight.inference.card import Regions
from ferrosight.inference.masks import as_rgb, resized_mask

FOREST, CNN = "forest", "cnn"
CROP_PX = 64
_CELLS_IN_REGION = 400  # regions are found on a picture shrunk to this, since that is where the time goes
_CONTRAST_SIGMAS_PX, _CONTRAST_BINS = (1, 4), 32


def cut(picture: Array, settings: Regions, inside: Array | None = None) -> Array:
    """Each pixel's region, from 1 up without gaps; 0 where it is not `inside`."""
    inside = np.ones(picture.shape[:2], bool) if inside is None else inside
    count = math.ceil(np.count_nonzero(inside) / settings.area_px)
    if count <= 1:
        return inside.astype(np.int32)
    step = max(1, math.sqrt(settings.area_px / _CELLS_IN_REGION))
    size_px = [math.ceil(side / step) for side in picture.shape[1::-1]]
    small = cv2.resize(as_rgb(picture), size_px, interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    # Grown, so that it covers every pixel that is inside once it is enlarged again.
    covered = cv2.dilate(cv2.resize(inside.astype(np.float32), size_px, interpolation=cv2.INTER_AREA), None) > 0  # type: ignore[call-overload]
    if settings.kind == "slic":
        lab = cv2.cvtColor(small, cv2.COLOR_RGB2LAB)
        mask = None if covered.all() else covered
        found = segmentation.slic(
            lab, count, settings.compactness, sigma=settings.sigma_px, convert2lab=False, mask=mask
        )
    elif settings.kind == "felzenszwalb":
        found = segmentation.felzenszwalb(
            small, settings.compactness, settings.sigma_px, round(settings.area_px / step**2)
        )
    else:
        slope = ndimage.gaussian_gradient_magnitude(to_grey(small), max(0.5, settings.sigma_px))
        seeds = math.ceil(inside.size / settings.area_px)
        found = segmentation.watershed(slope, seeds, compactness=settings.compactness)
    regions = (resized_mask(found.astype(np.int32), inside.shape) + 1) * inside
    is_used = np.bincount(regions.ravel()) > 0
    is_used[0] = False
    return np.asarray(is_used.cumsum(dtype=np.int32)[regions])


def channels(picture: Array) -> Array:
    """Grey level, and how far it stands out from its fine and its coarse surroundings."""
    grey = to_grey(picture)
    contrasts = [cv2.absdiff(grey, cv2.GaussianBlur(grey, (0, 0), sigma_px)) for sigma_px in _CONTRAST_SIGMAS_PX]
    compressed = (16 * np.sqrt(np.arange(256))).astype(np.uint8)
    return np.stack([grey, *(cv2.LUT(contrast, compressed) for contrast in contrasts)])


def describe(classifier: str, picture: Array, channels: Array, regions: Array, settings: Regions) -> Array:
    return histograms(channels, regions, settings.bins) if classifier == FOREST else crops(picture, regions)


def histograms(channels: Array, regions: Array, bins: int) -> Array:
    """A row for each region. They are cumulative, so that a tree's question does not hang on one noisy bin."""
    counts = [_count(channels[0], regions, bins), *(_count(each, regions, _CONTRAST_BINS) for each in channels[1:])]
    return np.hstack([each.cumsum(axis=1) / each.sum(axis=1, keepdims=True) for each in counts], dtype=np.float32)


@compiled
def _count(levels: Array, regions: Array, bins: int) -> Array:
    counts = np.zeros((regions.max() + 1, bins), np.int32)
    for row in range(regions.shape[0]):
        for column in range(regions.shape[1]):
            counts[regions[row, column], levels[row, column] * bins // 256] += 1
    return counts[1:]


def crops(picture: Array, regions: Array) -> Array:
    """Each region's box at one size: red, green, blue, and how much of each pixel is in the region."""
    rgb = as_rgb(picture)
    boxes = (
        np.dstack([rgb[box], (regions[box] == number) * np.uint8(255)])
        for number, box in enumerate(ndimage.find_objects(regions), 1)
    )
    return np.stack([cv2.resize(box, (CROP_PX, CROP_PX), interpolation=cv2.INTER_AREA) for box in boxes])
