"""Run a network over a large picture in bounded memory."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise

import numpy as np

from ferrosight.arrays import Array
from ferrosight.inference.sharing import shared_out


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
    run: Callable[[Array], Array], image: Array, tiling: Tiling, reduce: Callable[[Array], Array] = np.asarray
) -> Array:
    """The whole answer. `reduce` shrinks the channels of each band before the next is made."""
    bands = [reduce(band) for band in finished_bands(run, image, tiling)]
    return bands[0] if len(bands) == 1 else np.concatenate(bands, axis=-2)


def finished_bands(run: Callable[[Array], Array], image: Array, tiling: Tiling, threads: int = 1) -> Iterator[Array]:
    """The answer from the top down, a row of tiles at a time, `threads` of them side by side.

    `run` maps a tile to channels × rows × columns, a whole number of times smaller. Answers are averaged with pyramid
    weights, which leaves no seam, and equals one run over the whole where the margin covers the receptive field.
    """
    (tops, height_px), (lefts, width_px) = (tiling.along(side) for side in image.shape[:2])
    if len(tops) == len(lefts) == 1:
        yield run(image)
        return
    row_weights, column_weights = (
        cache(partial(_pyramids, starts, length_px, tiling.margin_px))
        for starts, length_px in ((tops, height_px), (lefts, width_px))
    )
    unfinished = None
    for row, (top, next_top) in enumerate(pairwise([*tops, image.shape[0]])):
        jobs = [partial(run, image[top : top + height_px, left : left + width_px]) for left in lefts]
        answers = (each for at in range(0, len(jobs), threads) for each in shared_out(jobs[at : at + threads], threads))
        for column, (left, answer) in enumerate(zip(lefts, answers, strict=True)):
            stride_px = height_px // answer.shape[1]
            if not column:  # in the answer's own memory order
                band = np.zeros_like(answer, np.float32, shape=(*answer.shape[:2], image.shape[1] // stride_px))
            answer *= np.outer(row_weights(stride_px)[row], column_weights(stride_px)[column])
            band[:, :, left // stride_px : (left + width_px) // stride_px] += answer
        if unfinished is not None:
            band[:, : unfinished.shape[1]] += unfinished
        finished, unfinished = np.split(band, [(next_top - top) // stride_px], axis=1)
        unfinished = unfinished.copy("K")
        yield finished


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
