"""Recognise the pellets of the frame before, so that a pellet seen in many frames counts once.

Each pellet is described by the distances to its nearest neighbours, which neither a belt's shift nor a disc's
turn changes. Pellets that tumble over each other between frames are not recognised, and count as new.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import cKDTree

from ferrosight.arrays import Array

_NEIGHBOURS = 4
_LANDMARK_VISIBLE = 0.85  # well-seen pellets are found in every frame, so their constellations repeat
_SAME_PLACE_MM, _SAME_SIZE = 2.0, 0.15
_LEAST_LANDMARKS, _LEAST_CONFIRMED = 5, 0.5
_BEST_PAIRS, _SAMPLED_LANDMARKS = 60, 250


@dataclass(frozen=True)
class Sighting:
    """The counted pellets of one frame."""

    position_mm: Array
    size_mm: Array
    visible: Array
    times_seen: Array  # in how many frames in a row, this one included
    moved_mm: float | None = None  # since the frame before; None when nothing of it was recognised


def follow(before: Sighting | None, position_mm: Array, size_mm: Array, visible: Array) -> Sighting:
    now = Sighting(position_mm, size_mm, visible, np.ones(len(size_mm), int))
    if before is None or not len(before.size_mm) or not len(size_mm):
        return now
    tree = cKDTree(before.position_mm)
    low_mm, high_mm = before.position_mm.min(axis=0) - _SAME_PLACE_MM, before.position_mm.max(axis=0) + _SAME_PLACE_MM
    for motion in (_estimate_motion(before, now), np.eye(3)):
        if motion is None:
            continue
        was_at_mm = cv2.perspectiveTransform(position_mm[None].astype(float), motion)[0]
        was_in_view = np.flatnonzero(((was_at_mm >= low_mm) & (was_at_mm <= high_mm)).all(axis=1))
        apart_mm, nearest = tree.query(was_at_mm[was_in_view])
        same = (apart_mm < _SAME_PLACE_MM) & (np.abs(size_mm[was_in_view] / before.size_mm[nearest] - 1) < _SAME_SIZE)
        if same.sum() >= max(min(_LEAST_LANDMARKS, len(size_mm)), _LEAST_CONFIRMED * len(same)):
            # A half-hidden pellet flickers in and out. It has been in view as long as its neighbour.
            near = apart_mm < 1.5 * size_mm[was_in_view]
            now.times_seen[was_in_view[near]] += before.times_seen[nearest[near]]
            moves_mm = position_mm[was_in_view[same]] - before.position_mm[nearest[same]]
            return Sighting(position_mm, size_mm, visible, now.times_seen, float(np.median(np.hypot(*moves_mm.T))))
    return now


def _estimate_motion(before: Sighting, now: Sighting) -> Array | None:
    """The map from this frame to the one before."""
    (old_mm, old_shape), (new_mm, new_shape) = _landmarks(before), _landmarks(now)
    if min(len(old_mm), len(new_mm)) < _LEAST_LANDMARKS:
        return None
    every = len(new_mm) // _SAMPLED_LANDMARKS + 1
    unlike, nearest = cKDTree(old_shape).query(new_shape[::every])
    best = np.argsort(unlike)[:_BEST_PAIRS]
    source, target = new_mm[::every][best], old_mm[nearest[best]]
    rigid, agree = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=2 * _SAME_PLACE_MM, maxIters=500)
    if rigid is None or agree.sum() < 3 or abs(np.linalg.det(rigid[:, :2]) - 1) > 0.5:
        return None
    if agree.sum() >= 4 * _LEAST_LANDMARKS:  # enough to follow a tilted camera's perspective too
        homography: Array | None = cv2.findHomography(source, target, cv2.RANSAC, _SAME_PLACE_MM / 2)[0]
        return homography
    return np.vstack([rigid, [0, 0, 1]])


def _landmarks(sighting: Sighting) -> tuple[Array, Array]:
    clear = sighting.visible >= _LANDMARK_VISIBLE
    position_mm, size_mm = sighting.position_mm[clear], sighting.size_mm[clear]
    if len(size_mm) < _LEAST_LANDMARKS:
        return position_mm, size_mm
    apart_mm, nearest = cKDTree(position_mm).query(position_mm, _NEIGHBOURS + 1)
    return position_mm, np.c_[apart_mm[:, 1:], size_mm[nearest]]
