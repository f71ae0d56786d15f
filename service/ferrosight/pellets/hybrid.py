"""The network gives markers and foreground, watershed the visible regions, and the mixture splits merged ones."""

from dataclasses import replace

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.imaging.luminance import normalise
from ferrosight.pellets.circles import describe
from ferrosight.pellets.outlines import Outlines
from ferrosight.pellets.overlap import shown_parts, without_repeats
from ferrosight.pellets.watershed import circles_of, flood, split_clumps

_LUMINANCE_WINDOW_MM = 17.0
_SURE_FLOOR_LOGIT = -1.0
_MARKER_INSET_PX = 2
_MERGED_FROM = 1.6  # a region this many times its marker's outline holds more than that pellet
_LEAST_ROUNDNESS, _OVERLAP_THRESHOLD = 0.8, 0.2


def complete_by_watershed(stars: Outlines, foreground: Array, working: Array, mm_per_px: float) -> Outlines:
    """The network's outlines, and circles for pellets that it merged with them. All in `working`'s pixels."""
    luminance = normalise(cv2.medianBlur(working, 3), _LUMINANCE_WINDOW_MM / mm_per_px)
    painted = shown_parts(stars, working.shape)
    inset = np.ones((2 * _MARKER_INSET_PX + 1,) * 2, np.uint8)
    markers = np.where(cv2.erode(painted, inset) == cv2.dilate(painted, inset), painted, 0).astype(np.int32)
    floor = len(stars) + 1
    markers[(cv2.resize(foreground, working.shape[::-1]) < _SURE_FLOOR_LOGIT) & (markers == 0)] = floor
    regions = flood(luminance, markers)
    regions[(regions == floor) | (regions < 0)] = 0

    shown = describe(regions, floor).area_px[1:] / (np.pi * stars.radius_px**2)
    parts, part_regions = split_clumps(luminance, regions, np.r_[False, shown >= _MERGED_FROM], mm_per_px)
    found = stars + circles_of(parts, part_regions, part_regions.roundness >= _LEAST_ROUNDNESS, mm_per_px)
    keep = without_repeats(found, _OVERLAP_THRESHOLD)
    keep[: len(stars)] = True
    # Watershed leaks into unmarked pellets deeper down, so it can only tell that less shows than the network said.
    visible = np.r_[
        np.where(shown > 0, np.minimum(stars.visible, 1.25 * shown), stars.visible), found.visible[len(stars) :]
    ]
    return replace(found, visible=visible)[keep]
