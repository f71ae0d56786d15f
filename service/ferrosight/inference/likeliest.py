"""Each pixel's likeliest class, as if coarse scores had been enlarged bilinearly, which would cost far more."""

from collections.abc import Iterable

import numpy as np

from ferrosight.arrays import Array, compiled


def likeliest_enlarged(bands: Iterable[Array], shape_px: tuple[int, ...]) -> Array:
    """`bands` are classes × rows × columns, from the top down."""
    mask, done, above = np.empty(shape_px, np.uint8), 0, None
    for band in bands:
        above = band[:, :1] if above is None else above
        _fill(mask, np.concatenate([above, band], axis=1, dtype=np.float32), done - 1)
        above, done = band[:, -1:].copy(), done + band.shape[1]
    assert above is not None
    _fill(mask, np.concatenate([above, above], axis=1, dtype=np.float32), done - 1)
    return mask


@compiled
def _fill(mask: Array, scores: Array, first_row: int) -> None:
    """The pixels between the centres of the first and the last row of cells."""
    _, rows, columns = scores.shape
    stride = mask.shape[1] // columns
    best = _likeliest(scores)
    for row in range(rows - 1):
        top = (first_row + row) * stride + stride // 2
        for column in range(-1, columns):
            i, j, left = max(column, 0), min(column + 1, columns - 1), column * stride + stride // 2
            # A class that wins in all four cells wins everywhere between them.
            is_plain = best[row, i] == best[row, j] == best[row + 1, i] == best[row + 1, j]
            for y in range(max(0, top), min(len(mask), top + stride)):
                for x in range(max(0, left), min(mask.shape[1], left + stride)):
                    down, across = (y + 0.5) / stride - 0.5 - first_row - row, (x + 0.5) / stride - 0.5 - column
                    mask[y, x] = best[row, i] if is_plain else _likeliest_between(scores, row, i, j, down, across)


@compiled
def _likeliest_between(scores: Array, row: int, left: int, right: int, down: float, across: float) -> int:
    best, highest = 0, -1e30
    for label in range(len(scores)):
        upper = (1 - across) * scores[label, row, left] + across * scores[label, row, right]
        lower = (1 - across) * scores[label, row + 1, left] + across * scores[label, row + 1, right]
        score = upper + down * (lower - upper)
        if score > highest:
            best, highest = label, score
    return best


@compiled
def _likeliest(scores: Array) -> Array:
    """argmax over the first axis, for which NumPy would copy the whole."""
    best = np.zeros(scores.shape[1:], np.uint8)
    for row in range(scores.shape[1]):
        highest = scores[0, row].copy()
        for channel in range(1, len(scores)):
            for column in range(scores.shape[2]):
                if scores[channel, row, column] > highest[column]:
                    highest[column], best[row, column] = scores[channel, row, column], channel
    return best
