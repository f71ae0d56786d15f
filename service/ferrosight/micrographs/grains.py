"""Sizes and shapes of each phase. A grain is a connected area of one phase."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ferrosight.arrays import Array, compiled
from ferrosight.micrographs.field import LEFT_OUT

BOXES_PX = (2, 4, 8, 16, 32)
# Crofton's formula: an outline's length follows from how often lines in four directions cross it.
_STRAIGHT, _DIAGONAL = math.pi / 8, math.pi / 8 / math.sqrt(2)
_AREA, _PERIMETER, _IS_CUT, _TOP, _BOTTOM, _LEFT, _RIGHT = range(7)


@dataclass(frozen=True)
class Tally:
    """One phase, in one field or in several. Its parts add up, which medians and shares would not."""

    area_px: float
    cut_area_px: float  # in grains that reach the edge of what is counted
    largest_area_px: float  # in each field's largest grain
    contacts_px: Array  # length of the boundary with each phase
    boxes: Array  # of each of BOXES_PX, that hold some boundary
    grain_area_px: Array  # of each whole grain
    grain_perimeter_px: Array
    grain_weight: Array

    @classmethod
    def pooled(cls, tallies: Sequence[Self]) -> Self:
        parts = {name: [getattr(tally, name) for tally in tallies] for name in cls.__annotations__}
        return cls(**{name: np.concatenate(p) if name.startswith("grain_") else sum(p) for name, p in parts.items()})  # type: ignore[arg-type]


def tally(phase_map: Array, phase: int, phase_count: int, least_grain_px: int, scratch: Array | None = None) -> Tally:
    """`scratch` is int32, of the map's shape. Phases that share one save the clearing of fresh memory."""
    count, labels = cv2.connectedComponents(np.equal(phase_map, phase).view(np.uint8), scratch, connectivity=8)
    grains, contacts_px, boundary = _survey(phase_map, labels, count, phase_count)
    area_px, is_cut = grains[:, _AREA], grains[:, _IS_CUT] > 0
    whole = grains[~is_cut & (area_px >= least_grain_px)]
    # Large grains reach the edge more often, so each whole one stands for those that did (Miles and Lantuéjoul).
    rows, columns = phase_map.shape
    room = (rows - 2 - (whole[:, _BOTTOM] - whole[:, _TOP])) * (columns - 2 - (whole[:, _RIGHT] - whole[:, _LEFT]))
    return Tally(
        area_px=float(area_px.sum()),
        cut_area_px=float(area_px[is_cut].sum()),
        largest_area_px=float(area_px.max(initial=0)),
        contacts_px=contacts_px,
        boxes=_box_counts(boundary),
        grain_area_px=whole[:, _AREA].copy(),
        grain_perimeter_px=whole[:, _PERIMETER].copy(),
        grain_weight=phase_map.size / room,
    )


@compiled
def _survey(phase_map: Array, labels: Array, count: int, phase_count: int) -> tuple[Array, Array, Array]:
    rows, columns = labels.shape
    grains, contacts_px = np.zeros((count, 7)), np.zeros(phase_count)
    grains[:, _TOP], grains[:, _LEFT] = rows, columns
    boundary = np.zeros(((rows + 1) // 2, (columns + 1) // 2), np.uint8)
    for row in range(rows):
        for column in range(columns):
            label = labels[row, column]
            if not label:
                continue
            grains[label, _AREA] += 1
            is_on_outline = False
            for y in range(row - 1, row + 2):
                for x in range(column - 1, column + 2):
                    other = phase_map[y, x] if 0 <= y < rows and 0 <= x < columns else LEFT_OUT
                    if other == phase_map[row, column]:
                        continue
                    is_on_outline = True
                    if other == LEFT_OUT:
                        grains[label, _IS_CUT] = 1
                        continue
                    length_px = _STRAIGHT if y == row or x == column else _DIAGONAL
                    grains[label, _PERIMETER] += length_px
                    contacts_px[other] += length_px
                    boundary[row // 2, column // 2] = 1
            if is_on_outline:
                grains[label, _TOP] = min(grains[label, _TOP], row)
                grains[label, _BOTTOM] = row
                grains[label, _LEFT] = min(grains[label, _LEFT], column)
                grains[label, _RIGHT] = max(grains[label, _RIGHT], column)
    return grains[1:], contacts_px, boundary


def _box_counts(boundary: Array) -> Array:
    counts = []
    for _ in BOXES_PX:
        counts.append(np.count_nonzero(boundary))
        boundary = cv2.dilate(boundary, np.ones((2, 2), np.uint8), anchor=(0, 0))[::2, ::2]
    return np.array(counts)
