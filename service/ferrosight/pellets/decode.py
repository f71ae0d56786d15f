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
_LOGIT, _MAY_PEAK, _X, _Y, _SQUARED_REACH = range(5)  # planes of the lead


def decode(maps: Array, score_threshold: float, overlap_threshold: float) -> Outlines:
    """`maps` is channels × rows × columns. Outlines come in the network's pixels, best first."""
    cells = np.ascontiguousarray(maps.transpose(1, 2, 0))  # as the model gives them
    lead = _lead_of(cells, math.log(score_threshold / (1 - score_threshold)))
    peaks = _find_peaks(lead)
    peaks = peaks[cells.reshape(-1, len(maps))[peaks, VISIBLE] >= _LEAST_VISIBLE]
    best = np.argsort(-lead[_LOGIT].ravel()[peaks])[: math.ceil(maps[SCORE].size * _MOST_PEAKS_PER_CELL)]
    voted = _vote(cells, lead, peaks[best], np.argsort(best))
    chances = np.exp(voted[:, CLASS:RAY].clip(-60, 60))  # not summing to 1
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
def _lead_of(cells: Array, least_logit: float) -> Array:
    """What is compared between neighbours, worked out once. Cells that can neither be a peak nor vote are left out."""
    rows, columns, _ = cells.shape
    lead = np.zeros((5, rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            cell = cells[row, column]
            lead[_LOGIT, row, column] = cell[SCORE]
            if cell[SCORE] < min(0, least_logit):
                continue
            lead[_MAY_PEAK, row, column] = cell[SCORE] >= least_logit
            lead[_X, row, column] = column * STRIDE_PX + CELL_CENTRE_PX + cell[OFFSET] * TYPICAL_RADIUS_PX
            lead[_Y, row, column] = row * STRIDE_PX + CELL_CENTRE_PX + cell[OFFSET + 1] * TYPICAL_RADIUS_PX
            squared_radii = math.exp(cell[RAY] + cell[RAY + RAYS // 4])
            lead[_SQUARED_REACH, row, column] = (_SAME_PELLET_RADII * TYPICAL_RADIUS_PX) ** 2 * squared_radii
    return lead


@compiled
def _agree(lead: Array, row: int, column: int, other_row: int, other_column: int) -> bool:
    dx = lead[_X, row, column] - lead[_X, other_row, other_column]
    dy = lead[_Y, row, column] - lead[_Y, other_row, other_column]
    return bool(dx * dx + dy * dy < lead[_SQUARED_REACH, row, column])


@compiled
def _find_peaks(lead: Array) -> Array:
    """Flat indices of cells that no neighbour beats on the same pellet. A fine beside a large pellet stays."""
    _, rows, columns = lead.shape
    is_peak = lead[_MAY_PEAK] > 0
    for row in range(rows):
        for column in range(columns):
            if not is_peak[row, column]:
                continue
            is_beaten = False
            for j in range(max(0, row - 1), min(rows, row + 2)):
                for i in range(max(0, column - 1), min(columns, column + 2)):
                    is_beaten |= (lead[_LOGIT, j, i] > lead[_LOGIT, row, column]) & _agree(lead, row, column, j, i)
            is_peak[row, column] = not is_beaten
    return np.flatnonzero(is_peak)


@compiled
def _vote(cells: Array, lead: Array, peaks: Array, in_memory_order: Array) -> Array:
    """Each peak's channels, averaged with the neighbours that agree. The offset becomes the centre in pixels."""
    rows, columns, _ = cells.shape
    voted = np.zeros((len(peaks), FOREGROUND), np.float32)
    for peak in in_memory_order:
        row, column = divmod(peaks[peak], columns)
        sums, logit = voted[peak], lead[_LOGIT, row, column]
        total = x = y = 0.0
        for j in range(max(0, row - 1), min(rows, row + 2)):
            for i in range(max(0, column - 1), min(columns, column + 2)):
                if lead[_LOGIT, j, i] < min(0, logit) or not _agree(lead, row, column, j, i):
                    continue
                weight, cell = (1 + math.exp(-lead[_LOGIT, j, i])) ** -3, cells[j, i]
                total, x, y = total + weight, x + weight * lead[_X, j, i], y + weight * lead[_Y, j, i]
                for channel in range(FOREGROUND):
                    sums[channel] += np.float32(weight) * cell[channel]
        sums *= np.float32(1 / total)
        sums[SCORE], sums[OFFSET], sums[OFFSET + 1] = logit, x / total, y / total
    return voted
