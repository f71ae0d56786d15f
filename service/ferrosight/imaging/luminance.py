"""Rescaling and CIELAB lightness: the pixels that networks see, in training and in the plant."""

import cv2
import numpy as np

from ferrosight.arrays import Array

_STATISTICS_CELL_PX = 8
# Below this contrast a patch is noise, and is not amplified to look like pellets.
_CONTRAST_FLOOR = 0.02
_LIGHTNESS_FLOOR = 0.2

_DIM_LEVEL, _MOST_GAIN = 66, 4.0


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


def gain_for(grey: Array) -> float:
    """Lifts a dim picture out of the toe of the L* curve, where its edges would move."""
    darker = np.bincount(grey[::8, ::8].ravel()).cumsum()
    return min(max(_DIM_LEVEL / max(1, int(darker.searchsorted(0.7 * darker[-1]))), 1), _MOST_GAIN)


def lightness(grey: Array, gain: float = 1.0) -> Array:
    """CIELAB L* of sRGB grey levels: 0 to 100, and on beyond that with a gain."""
    levels = np.linspace(0, gain, 256, dtype=np.float32)
    linear = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    table = np.where(linear > 216 / 24389, 116 * np.cbrt(linear) - 16, 24389 / 27 * linear)
    return cv2.LUT(grey, table.astype(np.float32))


def normalise(grey: Array, window_px: float, gain: float = 1.0) -> Array:
    """L* less its local mean, over its local spread. This takes out lamp, gain, gradients and thin steam."""
    size_px = grey.shape[::-1]
    detail = lightness(grey, gain)
    mean = _local_mean(detail, window_px)
    detail -= (scratch := cv2.resize(mean, size_px))  # used again, since fresh pages cost more than the arithmetic
    spread = np.sqrt(_local_mean(np.square(detail, out=scratch), window_px))
    detail *= cv2.resize(1 / (spread + _CONTRAST_FLOOR * mean + _LIGHTNESS_FLOOR), size_px, scratch)
    return detail


def _local_mean(image: Array, window_px: float) -> Array:
    """A Gaussian mean, at reduced size."""
    rows, columns = (max(1, side // _STATISTICS_CELL_PX) for side in image.shape)
    whole_cells = image[: rows * _STATISTICS_CELL_PX, : columns * _STATISTICS_CELL_PX]
    cells = cv2.resize(whole_cells, (columns, rows), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(cells, (0, 0), window_px / _STATISTICS_CELL_PX, borderType=cv2.BORDER_REFLECT)
