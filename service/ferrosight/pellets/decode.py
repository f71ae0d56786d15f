"""From the network's maps to outlines: find peaks, let their neighbours vote, suppress duplicates."""

import math

import numpy as np

from ferrosight.arrays import Array, compiled
from ferrosight.pellet_classes import PelletClass
from ferrosight.pellets.maps import (
    CELL_CENTRE_PX,
    CLASS,
    DOUBT,
    FOREGROUND,
    OFFSET,
    RAY,
    RAYS,
    SCORE,
    SOLIDITY,
    STRIDE_PX,
    TYPICAL_RADIUS_PX,
    VISIBLE,
)
from ferrosight.pellets.outlines import Outlines
from ferrosight.pellets.overlap import without_repeats

# Even a bed of nothing but fines has fewer peaks than this. The cap bounds the time on a broken picture or model.
_MOST_PEAKS_PER_CELL = 0.25
_SAME_PELLET_RADII = 0.35  # cells whose centres agree this well describe one pellet
_LEAST_VISIBLE = 0.32  # a pellet that shows less cannot be sized
_LONGEST_RAY_PX = 100.0


def decode(maps: Array, score_threshold: float, overlap_threshold: float) -> Outlines:
    """`maps` is channels × rows × columns. Outlines come in the network's pixels, best first."""
    peaks = _find_peaks(maps, math.log(score_threshold / (1 - score_threshold)))
    peaks = peaks[maps[VISIBLE].ravel()[peaks] >= _LEAST_VISIBLE]
    logits = maps[SCORE].ravel()[peaks]
    best = np.argsort(-logits)[: math.ceil(maps[SCORE].size * _MOST_PEAKS_PER_CELL)]
    in_memory_order = np.sort(best)
    voted = _vote(maps, peaks[in_memory_order])[np.searchsorted(in_memory_order, best)]
    chances = np.exp(voted[:, CLASS:RAY] - voted[:, CLASS:RAY].max(axis=1, keepdims=True))
    # Nice and big differ by size alone, which is known better once the calibration is applied.
    chances[:, PelletClass.NICE] += chances[:, PelletClass.BIG]
    chances[:, PelletClass.BIG] = 0
    candidates = Outlines(
        centre_px=voted[:, OFFSET : OFFSET + 2].astype(np.float64),
        rays_px=(TYPICAL_RADIUS_PX * np.exp(voted[:, RAY:FOREGROUND])).clip(0.5, _LONGEST_RAY_PX),
        pellet_class=chances.argmax(axis=1),
        visible=voted[:, VISIBLE].clip(0, 1),
        solidity=np.exp(voted[:, SOLIDITY]),
        score=1 / (1 + np.exp(-voted[:, SCORE])),
        doubt=np.exp(voted[:, DOUBT]),
    )
    return candidates[without_repeats(candidates, overlap_threshold, trust_visible=False)]


@compiled
def _centre_px(maps: Array, row: int, column: int) -> tuple[float, float]:
    return (
        column * STRIDE_PX + CELL_CENTRE_PX + maps[OFFSET, row, column] * TYPICAL_RADIUS_PX,
        row * STRIDE_PX + CELL_CENTRE_PX + maps[OFFSET + 1, row, column] * TYPICAL_RADIUS_PX,
    )


@compiled
def _agree(maps: Array, row: int, column: int, other_row: int, other_column: int) -> bool:
    x, y = _centre_px(maps, row, column)
    other_x, other_y = _centre_px(maps, other_row, other_column)
    radius_px = TYPICAL_RADIUS_PX * math.exp((maps[RAY, row, column] + maps[RAY + RAYS // 4, row, column]) / 2)
    return bool((x - other_x) ** 2 + (y - other_y) ** 2 < (_SAME_PELLET_RADII * radius_px) ** 2)


@compiled
def _find_peaks(maps: Array, least_logit: float) -> Array:
    """Flat indices of cells that no neighbour beats on the same pellet. A fine beside a large pellet stays."""
    _, rows, columns = maps.shape
    is_peak = maps[SCORE] >= least_logit
    for row in range(rows):
        for column in range(columns):
            if not is_peak[row, column]:
                continue
            for j in range(max(0, row - 1), min(rows, row + 2)):
                for i in range(max(0, column - 1), min(columns, column + 2)):
                    if is_peak[row, column] and maps[SCORE, j, i] > maps[SCORE, row, column]:
                        is_peak[row, column] = not _agree(maps, row, column, j, i)
    return np.flatnonzero(is_peak)


@compiled
def _vote(maps: Array, peaks: Array) -> Array:
    """Each peak's channels, averaged with the neighbours that agree. The offset becomes the centre in pixels."""
    _, rows, columns = maps.shape
    voted = np.zeros((len(peaks), FOREGROUND), np.float32)
    for peak in range(len(peaks)):
        row, column = divmod(peaks[peak], columns)
        total = x = y = 0.0
        for j in range(max(0, row - 1), min(rows, row + 2)):
            for i in range(max(0, column - 1), min(columns, column + 2)):
                if maps[SCORE, j, i] < min(0, maps[SCORE, row, column]) or not _agree(maps, row, column, j, i):
                    continue
                weight = (1 + math.exp(-maps[SCORE, j, i])) ** -3
                centre = _centre_px(maps, j, i)
                total, x, y = total + weight, x + weight * centre[0], y + weight * centre[1]
                for channel in range(VISIBLE, FOREGROUND):
                    voted[peak, channel] += weight * maps[channel, j, i]
        voted[peak, OFFSET], voted[peak, OFFSET + 1] = x, y
        for channel in range(FOREGROUND):
            voted[peak, channel] /= total
        voted[peak, SCORE] = maps[SCORE, row, column]
    return voted
