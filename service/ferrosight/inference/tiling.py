"""Run a network over a large picture in bounded memory."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ferrosight.arrays import Array


@dataclass(frozen=True)
class Tiling:
    """All tiles of a picture have one shape. Lengths are multiples of `multiple_px`, as the picture's sides are."""

    tile_px: int  # at most
    margin_px: int  # of a tile, where its answer gets no weight
    blend_px: int  # over which neighbours fade into each other, at least
    multiple_px: int

    def along(self, side_px: int) -> tuple[list[int], int]:
        """Where the tiles begin, and their length: as few and as short as will do."""
        overlap_px = 2 * self.margin_px + self.blend_px
        count = max(1, math.ceil((side_px - overlap_px) / (self.tile_px - overlap_px)))
        length_px = math.ceil((side_px + (count - 1) * overlap_px) / count / self.multiple_px) * self.multiple_px
        starts = np.linspace(0, (side_px - length_px) // self.multiple_px, count).round().astype(int)
        return (starts * self.multiple_px).tolist(), length_px


def run_tiled(
    run: Callable[[Array], Array],
    image: Array,
    tiling: Tiling,
    stride_px: int = 1,
    reduce: Callable[[Array], Array] = np.asarray,
) -> Array:
    """`run` maps a tile to channels × rows × columns, `stride_px` times smaller. Answers are averaged with pyramid
    weights, which leaves no seam, and equals one run over the whole where the margin covers the receptive field.

    `reduce` shrinks the channels of finished rows, so that only one row of tiles is held at full size.
    """
    (tops, height_px), (lefts, width_px) = (tiling.along(side) for side in image.shape[:2])
    if len(tops) == len(lefts) == 1:
        return reduce(run(image))
    row_weights, column_weights = (
        _pyramids(starts, length_px, tiling.margin_px, stride_px)
        for starts, length_px in ((tops, height_px), (lefts, width_px))
    )
    finished = []
    band: Array = np.empty(0)
    for top, next_top, row_weight in zip(tops, [*tops[1:], image.shape[0]], row_weights, strict=True):
        for left, column_weight in zip(lefts, column_weights, strict=True):
            answer = run(image[top : top + height_px, left : left + width_px])
            if not band.size:
                band = np.zeros((*answer.shape[:2], image.shape[1] // stride_px), np.float32)
            answer *= np.outer(row_weight, column_weight)
            band[:, :, left // stride_px : (left + width_px) // stride_px] += answer
        done = (next_top - top) // stride_px
        finished.append(reduce(band[:, :done]).copy())
        for channel in band:
            channel[:-done], channel[-done:] = channel[done:], 0
    return np.concatenate(finished, axis=-2)


def _pyramids(starts_px: list[int], length_px: int, margin_px: int, stride_px: int) -> list[Array]:
    """Each tile's weights along one axis. They add up to 1 everywhere."""
    cells = length_px // stride_px
    rising = (np.arange(cells) + 1.0 - margin_px // stride_px).clip(0)
    total, weights = np.zeros((starts_px[-1] + length_px) // stride_px), []
    for start_px in starts_px:
        before, after = start_px > 0, start_px < starts_px[-1]
        weights.append(np.minimum(rising if before else np.full(cells, cells), rising[::-1] if after else cells))
        total[start_px // stride_px :][:cells] += weights[-1]
    return [(w / total[s // stride_px :][:cells]).astype(np.float32) for s, w in zip(starts_px, weights, strict=True)]
