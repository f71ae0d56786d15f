"""Pair found pellets with known ones."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from ferrosight.arrays import Array
from ferrosight.pellets.overlap import overlapping_circles

_LEAST_IOU = 0.5


def match(found_px: Array, true_px: Array) -> Array:
    """For each found circle (x, y, radius) the index of its true one, or -1. No true circle is used twice."""
    circles_px, count = np.r_[found_px, true_px].astype(float), len(found_px)
    pairs, shared_px = overlapping_circles(circles_px[:, :2].copy(), circles_px[:, 2].copy())
    pair_iou = shared_px / (np.pi * (circles_px[pairs, 2] ** 2).sum(axis=1) - shared_px)
    fits = (pairs[:, 0] >= count) & (pairs[:, 1] < count) & (pair_iou >= _LEAST_IOU)
    iou = np.zeros((count, len(true_px)))
    iou[pairs[fits, 1], pairs[fits, 0] - count] = pair_iou[fits]
    found, true = linear_sum_assignment(iou, maximize=True)
    partner = np.full(count, -1)
    partner[found] = np.where(iou[found, true] > 0, true, -1)
    return partner
