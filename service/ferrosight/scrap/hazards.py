"""Sealed containers and over-length pieces in a mask."""

from collections.abc import Sequence

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.inference.masks import resized_mask
from ferrosight.scrap.findings import Hazard, HazardCheck, Sighting, Unchecked
from ferrosight.scrap.rules import HazardRules

_MOST_OF_A_CLASS = 20
_GAP_PX = 5  # a piece that thin scrap lies across is still one piece
_LINE_MM_PER_PX = 8  # finer masks are shrunk to this before lines are sought
_LONGEST_COVER_MM, _LEAST_SHOWN = 150, 0.85  # more lenient, and pieces that only lie in a row add up
_SAME_PIECE_MM = 120  # between two lines


def how_checked(
    rules: HazardRules, classes: Sequence[str], mm_per_px: float | None
) -> tuple[HazardCheck, list[Unchecked]]:
    """What a mask with no hazard in it shows."""
    containers, long, measured = (
        bool(set(names) & set(classes)) for names in (rules.sealed_container, rules.over_length, rules.measured)
    )
    gaps = {
        Unchecked.NO_CONTAINER_CLASS: not containers,
        Unchecked.NO_LENGTH_CLASS: not (long or measured),
        Unchecked.NO_SCALE: measured and not mm_per_px,
    }
    unchecked = [what for what, stands in gaps.items() if stands]
    if not (containers or long or (measured and mm_per_px)):
        return HazardCheck.NOT_CHECKED, unchecked
    return HazardCheck.PARTLY_CHECKED if unchecked else HazardCheck.NONE_SEEN, unchecked


def find_hazards(mask: Array, classes: Sequence[str], rules: HazardRules, mm_per_px: float | None) -> list[Sighting]:
    """In the mask's own pixels. First those of a hazard's own class, the largest first; then the measured ones."""
    least_px = rules.least_area_m2 * 1e6 / mm_per_px**2 if mm_per_px else rules.least_area_pct / 100 * mask.size
    found, seen = [], np.zeros(mask.shape, bool)
    for kind, names in ((Hazard.SEALED_CONTAINER, rules.sealed_container), (Hazard.OVER_LENGTH, rules.over_length)):
        for name in (name for name in classes if name in names):
            for points in _patches(mask == classes.index(name), least_px):
                length_px = max(cv2.minAreaRect(points)[1]) + 1
                found.append((len(points), _sighting(kind, name, points, mm_per_px and length_px * mm_per_px)))
                seen[points[:, 1], points[:, 0]] |= kind is Hazard.OVER_LENGTH
    sightings = [sighting for _, sighting in sorted(found, key=lambda pair: -pair[0])]
    labels = [label for label, name in enumerate(classes) if name in rules.measured]
    if mm_per_px and labels:
        for line, length_mm in _long_lines(np.isin(mask, labels), rules.longest_mm, mm_per_px):
            if seen[line[:, 1], line[:, 0]].mean() < 0.5:
                name = classes[labels[np.bincount(mask[line[:, 1], line[:, 0]], minlength=256)[labels].argmax()]]
                sightings.append(_sighting(Hazard.OVER_LENGTH, name, line, length_mm))
    return sightings


def _sighting(kind: Hazard, name: str, points: Array, length_mm: float | None) -> Sighting:
    left, top, width, height = cv2.boundingRect(points)
    box_px = (left, top, left + width, top + height)
    return Sighting(kind=kind, scrap_class=name, box_px=box_px, length_mm=round(length_mm) if length_mm else None)


def _long_lines(chosen: Array, longest_mm: float, mm_per_px: float) -> list[tuple[Array, float]]:
    """The x and y along each piece that is over the limit, and its length; the longest first.

    Pieces that cross are one patch of a mask, so the patch's size says nothing. Straight lines within it do."""
    zoom = min(1, mm_per_px / _LINE_MM_PER_PX)
    small = resized_mask(chosen.view(np.uint8), tuple(max(1, round(side * zoom)) for side in chosen.shape))
    longest_px, cover_px = (mm * zoom / mm_per_px for mm in (longest_mm, _LONGEST_COVER_MM))
    # OpenCV takes a line's length along the nearer axis, so a slanting one reads short.
    found = cv2.HoughLinesP(small, 1, np.pi / 360, max(1, round(longest_px / 2)), None, longest_px * 0.7, cover_px)
    ends = np.zeros((0, 2, 2)) if found is None else found.reshape(-1, 2, 2) / zoom
    lengths_mm = (np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) + 1 / zoom) * mm_per_px
    lines, near = list[tuple[Array, float]](), np.zeros(chosen.shape, np.uint8)
    for index in np.argsort(-lengths_mm, kind="stable"):
        if lengths_mm[index] <= longest_mm or len(lines) == _MOST_OF_A_CLASS:
            break
        start, stop = ends[index]
        line = np.linspace(start, stop, 200).round().clip(0, np.subtract(chosen.shape[::-1], 1)).astype(np.int32)
        along = line[:, 1], line[:, 0]
        if chosen[along].mean() >= _LEAST_SHOWN and near[along].mean() < 0.5:
            lines.append((line, float(lengths_mm[index])))
            cv2.polylines(near, [line], False, 1, max(3, round(2 * _SAME_PIECE_MM / mm_per_px)))
    return lines


def _patches(chosen: Array, least_px: float) -> list[Array]:
    """The x and y of each large patch's pixels."""
    if np.count_nonzero(chosen) < max(least_px, 1):
        return []
    _, labels = cv2.connectedComponents(cv2.dilate(chosen.view(np.uint8), np.ones((_GAP_PX, _GAP_PX), np.uint8)))
    points, owners = np.argwhere(chosen)[:, ::-1].astype(np.int32), labels[chosen].astype(int)
    areas_px = np.bincount(owners)
    largest = np.argsort(-areas_px)[:_MOST_OF_A_CLASS]
    return [points[owners == label] for label in largest if areas_px[label] >= max(least_px, 1)]
