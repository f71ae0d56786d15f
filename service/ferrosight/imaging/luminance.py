"""Rescaling and CIELAB lightness: the pixels that networks see, in training and in the plant."""

import cv2
import numpy as np

from ferrosight.arrays import Array

_STATISTICS_CELL_PX = 8
# Below this contrast a patch is noise, and is not amplified to look like pellets.
_CONTRAST_FLOOR = 0.02
_LIGHTNESS_FLOOR = 0.2

_GREYS = np.linspace(0, 1, 256, dtype=np.float32)
_LINEAR = np.where(_GREYS > 0.04045, ((_GREYS + 0.055) / 1.055) ** 2.4, _GREYS / 12.92)
_LIGHTNESS = np.where(_LINEAR > 216 / 24389, 116 * np.cbrt(_LINEAR) - 16, 24389 / 27 * _LINEAR).astype(np.float32)


def to_grey(picture: Array) -> Array:
    """Luma, so that a colour camera, its video's Y plane and a monochrome camera all measure alike."""
    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def rescale(grey: Array, size_px: tuple[int, int]) -> Array:
    """Resize without aliasing. OpenCV's area filter is fast only at whole ratios, so get to one first."""
    ratio = grey.shape[1] / size_px[0]
    if ratio < 1.2:
        return cv2.resize(grey, size_px, interpolation=cv2.INTER_CUBIC)
    whole = max(2, round(ratio))
    return cv2.resize(cv2.resize(grey, (whole * size_px[0], whole * size_px[1])), size_px, interpolation=cv2.INTER_AREA)


def lightness(grey: Array) -> Array:
    """CIELAB L*, 0 to 100, of sRGB grey levels."""
    return cv2.LUT(grey, _LIGHTNESS)


def normalise(grey: Array, window_px: float) -> Array:
    """L* less its local mean, over its local spread. This takes out lamp, gain, gradients and thin steam."""
    size_px = grey.shape[::-1]
    detail = lightness(grey)
    mean = _local_mean(detail, window_px)
    detail -= cv2.resize(mean, size_px)
    spread = np.sqrt(_local_mean(detail * detail, window_px))
    detail *= cv2.resize(1 / (spread + _CONTRAST_FLOOR * mean + _LIGHTNESS_FLOOR), size_px)
    return detail


def _local_mean(image: Array, window_px: float) -> Array:
    """A Gaussian mean, at reduced size."""
    rows, columns = (max(1, side // _STATISTICS_CELL_PX) for side in image.shape)
    whole_cells = image[: rows * _STATISTICS_CELL_PX, : columns * _STATISTICS_CELL_PX]
    cells = cv2.resize(whole_cells, (columns, rows), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(cells, (0, 0), window_px / _STATISTICS_CELL_PX, borderType=cv2.BORDER_REFLECT)
