"""Split grey levels into phases by Otsu's criterion, with one set of thresholds for all the fields of a specimen."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from ferrosight.arrays import Array, compiled
from ferrosight.errors import InputError
from ferrosight.imaging.luminance import to_grey
from ferrosight.micrographs.field import Field

LEVELS = 2**16
_BINS = 256
_DEEP_VALLEY = 0.6  # of the lower of the peaks on its two sides


@dataclass(frozen=True)
class Split:
    thresholds: Array  # the first level of each phase but the darkest, out of LEVELS
    is_distinct: bool  # each lies in a valley of the histogram

    def phase_map(self, field: Field) -> Array:
        phase_of = np.searchsorted(self.thresholds, _common_levels(field.bits), side="right").astype(np.uint8)
        return np.asarray(phase_of[_grey(field)])


def histogram(field: Field) -> Array:
    counts = _count(_grey(field), field.counted)[: 2**field.bits]
    return np.bincount(_common_levels(field.bits), counts, LEVELS)


def _grey(field: Field) -> Array:
    """The median takes out noise and leaves edges where they are."""
    return cv2.medianBlur(to_grey(field.stored), 3)


def _common_levels(bits: int) -> Array:
    return np.linspace(0, LEVELS - 1, 2**bits).round().astype(int)


@compiled
def _count(grey: Array, counted: Array) -> Array:
    counts = np.zeros(LEVELS, np.int64)
    for row in range(grey.shape[0]):
        for column in range(grey.shape[1]):
            counts[grey[row, column]] += counted[row, column]
    return counts


def split(counts: Array, phases: int) -> Split:
    """The exact optimum, by dynamic programming: trying every set of thresholds takes minutes from six phases."""
    levels = np.flatnonzero(counts)
    if len(levels) < phases:
        raise InputError(f"there are too few grey levels ({len(levels)}) for {phases} phases")
    # Bins by rank are fine however narrow the range is. Bins by level keep one from spanning an empty valley.
    by_level = np.searchsorted(levels, np.linspace(levels[0], levels[-1], _BINS))
    starts = np.union1d(np.linspace(0, len(levels) - 1, _BINS).astype(int), by_level)
    weight, moment = (np.r_[0, np.add.reduceat(counts[levels] * of, starts).cumsum()] for of in (1, levels))
    spanned = weight - weight[:, None]  # of a phase from one bin up to another
    gain = np.where(spanned > 0, (moment - moment[:, None]) ** 2 / spanned.clip(1e-9), -np.inf)
    best, came_from = gain[0], []
    for _ in range(phases - 1):
        totals = best[:, None] + gain
        came_from.append(totals.argmax(axis=0))
        best = totals.max(axis=0)
    cuts = [len(starts)]
    for origins in reversed(came_from):
        cuts.insert(0, int(origins[cuts[0]]))
    firsts = starts[cuts[:-1]]
    thresholds = (levels[firsts - 1] + levels[firsts] + 1) // 2
    return Split(thresholds, _lie_in_valleys(counts, thresholds))


def _lie_in_valleys(counts: Array, thresholds: Array) -> bool:
    """Otsu's criterion cuts one phase in two as readily as it parts two."""
    levels, below = np.arange(LEVELS), np.r_[0, counts.cumsum()]
    phases = [slice(*ends) for ends in pairwise([0, *thresholds, LEVELS])]
    means = [np.average(levels[phase], weights=counts[phase]) for phase in phases]
    for threshold, (dark, bright), (low, high) in zip(thresholds, pairwise(phases), pairwise(means), strict=True):
        reach = max(1, round((high - low) / 5))
        density = below[(levels + reach).clip(0, LEVELS)] - below[(levels - reach).clip(0)]
        if density[threshold] > _DEEP_VALLEY * min(density[dark].max(), density[bright].max()):
            return False
    return True
