"""Recognise the pellets of the frame before, so that a pellet seen in many frames counts once.

Each pellet is described by the distances to its nearest neighbours, which neither a belt's shift nor a disc's
turn changes. Pellets that tumble over each other between frames are not recognised, and count as new.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.pellets.neighbours import nearest_of

_NEIGHBOURS = 4
_LANDMARK_VISIBLE = 0.85  # well-seen pellets are found in every frame, so their constellations repeat
_SAME_PLACE_MM, _SAME_SIZE = 2.0, 0.15
_LEAST_LANDMARKS, _LEAST_CONFIRMED = 5, 0.5
_BEST_PAIRS, _SAMPLED_LANDMARKS = 60, 250
_AT_REST = np.eye(3)


@dataclass(frozen=True)
class Sighting:
    """The counted pellets of one frame."""

    position_mm: Array
    size_mm: Array
    landmark_mm: Array  # where the well-seen ones are
    constellation_mm: Array  # of each of those: its own and its neighbours' sizes, and their distances
    times_seen: Array  # in how many frames in a row, this one included
    moved_mm: float | None = None  # since the frame before; None when nothing of it was recognised


def follow(before: Sighting | None, position_mm: Array, size_mm: Array, visible: Array) -> Sighting:
    clear = visible >= _LANDMARK_VISIBLE
    landmark_mm = position_mm[clear]
    constellation_mm = _constellations(landmark_mm, size_mm[clear])
    now = Sighting(position_mm, size_mm, landmark_mm, constellation_mm, np.ones(len(size_mm), int))
    if before is None:
        return now
    motion = _estimate_motion(before, now)
    moved = None if motion is None else _recognise(before, now, motion)
    return moved or _recognise(before, now, _AT_REST) or now


def crawled_mm(before: Sighting, now: Sighting) -> float | None:
    """How far the pellets have moved, or None if that is more than about two millimetres."""
    return found.moved_mm if (found := _recognise(before, now, _AT_REST)) else None


def _recognise(before: Sighting, now: Sighting, motion: Array) -> Sighting | None:
    """`now` as it follows on `before`, if `motion` takes most of its pellets to where they were."""
    position_mm, size_mm = now.position_mm, now.size_mm
    if not len(before.size_mm) or not len(size_mm):
        return None
    was_at_mm = cv2.perspectiveTransform(position_mm[None].astype(float), motion)[0]
    is_within = [
        (then_mm >= seen_mm.min() - _SAME_PLACE_MM) & (then_mm <= seen_mm.max() + _SAME_PLACE_MM)
        for then_mm, seen_mm in zip(was_at_mm.T, before.position_mm.T, strict=True)
    ]
    was_in_view = np.flatnonzero(is_within[0] & is_within[1])
    apart_mm, nearest = (each[:, 0] for each in nearest_of(before.position_mm, was_at_mm[was_in_view], 1))
    same = (apart_mm < _SAME_PLACE_MM) & (np.abs(size_mm[was_in_view] / before.size_mm[nearest] - 1) < _SAME_SIZE)
    if same.sum() < max(min(_LEAST_LANDMARKS, len(size_mm)), _LEAST_CONFIRMED * len(same)):
        return None
    # A half-hidden pellet flickers in and out. It has been in view as long as its neighbour.
    near, times_seen = apart_mm < 1.5 * size_mm[was_in_view], np.ones_like(now.times_seen)
    times_seen[was_in_view[near]] += before.times_seen[nearest[near]]
    moves_mm = position_mm[was_in_view[same]] - before.position_mm[nearest[same]]
    return replace(now, times_seen=times_seen, moved_mm=float(np.median(np.hypot(*moves_mm.T))))


def _estimate_motion(before: Sighting, now: Sighting) -> Array | None:
    """The map from this frame to the one before."""
    old_mm, new_mm = before.landmark_mm, now.landmark_mm
    if min(len(old_mm), len(new_mm)) < _LEAST_LANDMARKS:
        return None
    every = len(new_mm) // _SAMPLED_LANDMARKS + 1
    unlike, nearest = (each[:, 0] for each in nearest_of(before.constellation_mm, now.constellation_mm[::every], 1))
    best = np.argsort(unlike)[:_BEST_PAIRS]
    source, target = new_mm[::every][best], old_mm[nearest[best]]
    rigid, agree = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=2 * _SAME_PLACE_MM, maxIters=500)
    if rigid is None or agree.sum() < 3 or abs(np.linalg.det(rigid[:, :2]) - 1) > 0.5:
        return None
    if agree.sum() >= 4 * _LEAST_LANDMARKS:  # enough to follow a tilted camera's perspective too
        homography: Array | None = cv2.findHomography(source, target, cv2.RANSAC, _SAME_PLACE_MM / 2)[0]
        return homography
    return np.vstack([rigid, [0, 0, 1]])


def _constellations(position_mm: Array, size_mm: Array) -> Array:
    apart_mm, nearest = nearest_of(position_mm, position_mm, _NEIGHBOURS + 1)
    return np.hstack([size_mm[nearest], apart_mm[:, 1:]])
