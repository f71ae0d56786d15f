"""A phase for each pixel, from a network of pixels or a classifier of regions."""

import math
from itertools import product

import numpy as np

from ferrosight.arrays import Array
from ferrosight.inference.card import PhasesCard, Regions
from ferrosight.inference.looks import is_familiar
from ferrosight.inference.masks import predict_mask
from ferrosight.inference.model import Model
from ferrosight.inference.tiling import Tiling, run_tiled

_REGIONS_ACROSS_TILE, _LEAST_TILE_PX, _REGIONS_AT_ONCE = 16, 2048, 512
_WINDOW_PX, _MOST_WINDOWS_ACROSS, _FAMILIAR_SHARE = 1024, 4, 0.75


def phase_map(model: Model[PhasesCard], working: Array) -> Array:
    """Indices into the card's classes. Tiles overlap and fade into each other."""
    if (settings := model.card.regions) is None:
        return predict_mask(model, working)
    side_px = math.isqrt(settings.area_px)
    tiling = Tiling(max(_LEAST_TILE_PX, _REGIONS_ACROSS_TILE * side_px), side_px // 2, side_px, 1)
    return run_tiled(
        lambda tile: _chances_by_region(model, settings, np.ascontiguousarray(tile)),
        working,
        tiling,
        reduce=lambda chances: chances.argmax(axis=0).astype(np.uint8),
    )


def _chances_by_region(model: Model[PhasesCard], settings: Regions, tile: Array) -> Array:
    from ferrosight.micrographs import regions  # scikit-image is slow to import

    found = regions.cut(tile, settings)
    inputs = regions.describe(model.card.network, tile, regions.channels(tile), found, settings)
    batches = np.array_split(inputs, math.ceil(len(inputs) / _REGIONS_AT_ONCE))
    return np.concatenate([model.run(batch)[-1] for batch in batches]).T.take(found - 1, axis=1)


def is_like_training(card: PhasesCard, working: Array) -> bool:
    """A mosaic is judged in windows all over it, not only in its middle."""
    counts = [min(_MOST_WINDOWS_ACROSS, max(1, side // _WINDOW_PX)) for side in working.shape[:2]]
    rows, columns = (
        [slice(side * part // count, side * (part + 1) // count) for part in range(count)]
        for side, count in zip(working.shape, counts, strict=False)
    )
    verdicts = [is_familiar(card.looks, working[window]) for window in product(rows, columns)]
    return bool(np.mean(verdicts) >= _FAMILIAR_SHARE)
