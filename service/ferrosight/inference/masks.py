"""From a picture to a class for each pixel."""

from collections.abc import Callable

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.inference.card import MaskCard
from ferrosight.inference.device import CPU
from ferrosight.inference.likeliest import likeliest_enlarged
from ferrosight.inference.model import Model
from ferrosight.inference.tiling import Tiling, finished_bands

BACKGROUND = "background"
SIDE_MULTIPLE_PX, LEAST_SIDE_PX = 32, 224
_SCALES = (0.75, 1.0, 1.25)


def as_rgb(picture: Array) -> Array:
    return cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if picture.ndim == 2 else picture


def at_working_scale(picture: Array, mm_per_px: float | None, working_mm_per_px: float | None) -> Array:
    """Unchanged unless both scales are known."""
    zoom = mm_per_px / working_mm_per_px if mm_per_px and working_mm_per_px else 1
    size_px = [max(1, round(side * zoom)) for side in picture.shape[1::-1]]
    return picture if zoom == 1 else cv2.resize(picture, size_px, interpolation=cv2.INTER_AREA)


def resized_mask(mask: Array, shape: tuple[int, ...]) -> Array:
    return mask if mask.shape == shape[:2] else cv2.resize(mask, shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def predict_mask(model: Model[MaskCard], working: Array, multi_scale: bool = False) -> Array:
    """Indices into the card's classes."""
    # Its layers are too small for threads to share well, and its tiles small enough to hold several.
    side_by_side = model.card.network == "wave-small" and model.device == CPU
    side_by_side &= working.shape[1] > model.threads * _tiling(model.card.shrink).tile_px
    run_model, threads = (model.run_in_this_thread, model.threads) if side_by_side else (model.run, 1)

    def run(tile: Array) -> Array:
        logits: Array = run_model(np.ascontiguousarray(as_rgb(tile)[None]))[0][0]
        return logits

    return mask_by(run, working, model.card.shrink, multi_scale, threads)


def _tiling(shrink: int) -> Tiling:
    multiple_px = SIDE_MULTIPLE_PX * shrink
    return Tiling(22 * multiple_px, multiple_px // 2, multiple_px, multiple_px)


def mask_by(
    run: Callable[[Array], Array], working: Array, shrink: int, multi_scale: bool = False, threads: int = 1
) -> Array:
    """`run` gives a tile's logits, a whole number of times smaller.

    Multi-scale averages three sizes and their mirror images, in six times the time.
    """
    multiple_px, least_px = SIDE_MULTIPLE_PX * shrink, LEAST_SIDE_PX * shrink

    def at_all_scales(tile: Array) -> Array:
        total: Array = np.zeros(1, np.float32)
        for scale in _SCALES:
            size_px = [max(least_px, round(side * scale / multiple_px) * multiple_px) for side in tile.shape[1::-1]]
            resized = cv2.resize(tile, size_px)
            both = _softmax(run(resized)) + _softmax(run(resized[:, ::-1]))[:, :, ::-1]
            cells = [side * both.shape[1] // len(resized) for side in tile.shape[1::-1]]
            total = total + np.stack([cv2.resize(chances, cells) for chances in both])
        return total

    rows, columns = working.shape[:2]
    below, right = (max(least_px - side, -side % multiple_px) for side in (rows, columns))
    padded = cv2.copyMakeBorder(working, 0, below, 0, right, cv2.BORDER_REFLECT_101) if below or right else working
    bands = finished_bands(at_all_scales if multi_scale else run, padded, _tiling(shrink), threads)
    return likeliest_enlarged(bands, padded.shape[:2])[:rows, :columns]


def _softmax(logits: Array) -> Array:
    chances = np.exp(logits - logits.max(axis=0))
    return np.asarray(chances / chances.sum(axis=0))
