"""Sealed containers and over-length pieces in a mask."""

from collections.abc import Sequence

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.scrap.findings import Hazard, Sighting
from ferrosight.scrap.rules import HazardRules

_MOST_OF_A_CLASS = 20
_GAP_PX = 5  # a piece that thin scrap lies across is still one piece


def watched_classes(rules: HazardRules, classes: Sequence[str]) -> dict[Hazard, list[str]]:
    """A hazard that the model has no class for is left out."""
    named = {Hazard.SEALED_CONTAINER: rules.sealed_container, Hazard.OVER_LENGTH: rules.over_length}
    return {kind: known for kind, names in named.items() if (known := [name for name in classes if name in names])}


def find_hazards(mask: Array, classes: Sequence[str], rules: HazardRules, mm_per_px: float | None) -> list[Sighting]:
    """Largest first, in the mask's own pixels."""
    least_px = rules.least_area_m2 * 1e6 / mm_per_px**2 if mm_per_px else rules.least_area_pct / 100 * mask.size
    found = []
    for kind, names in watched_classes(rules, classes).items():
        for name in names:
            for points in _patches(mask == classes.index(name), least_px):
                left, top, width, height = cv2.boundingRect(points)
                length_mm = round((max(cv2.minAreaRect(points)[1]) + 1) * mm_per_px) if mm_per_px else None
                box_px = (left, top, left + width, top + height)
                found.append((len(points), Sighting(kind=kind, scrap_class=name, box_px=box_px, length_mm=length_mm)))
    return [sighting for _, sighting in sorted(found, key=lambda pair: -pair[0])]


def _patches(chosen: Array, least_px: float) -> list[Array]:
    """The x and y of each large patch's pixels."""
    if np.count_nonzero(chosen) < max(least_px, 1):
        return []
    _, labels = cv2.connectedComponents(cv2.dilate(chosen.view(np.uint8), np.ones((_GAP_PX, _GAP_PX), np.uint8)))
    points, owners = np.argwhere(chosen)[:, ::-1].astype(np.int32), labels[chosen]
    areas_px = np.bincount(owners)
    largest = np.argsort(-areas_px)[:_MOST_OF_A_CLASS]
    return [points[owners == label] for label in largest if areas_px[label] >= max(least_px, 1)]
