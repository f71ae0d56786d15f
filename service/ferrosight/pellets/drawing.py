"""Draw a measurement over its picture."""

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.imaging.region import Polygon
from ferrosight.pellet_classes import CLASS_NAMES
from ferrosight.pellets.analyser import Measurement

# RGB, in the paper's hues: green, red, purple and blue.
CLASS_COLOURS = ((70, 235, 110), (255, 70, 60), (230, 110, 255), (60, 170, 255))
Legend = tuple[tuple[str, tuple[int, int, int]], ...]  # a name and a colour for each value of `pellet_class`
BY_CLASS: Legend = tuple(zip(CLASS_NAMES, CLASS_COLOURS, strict=True))
_REGION_COLOUR = (255, 220, 0)
_SUBPIXEL_BITS = 3
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_overlay(
    picture: Array,
    measurement: Measurement,
    caption: str | None,
    region_px: Polygon | None = None,
    legend: Legend = BY_CLASS,
) -> Array:
    """An RGB copy. Pellets that are not counted, being too hidden or too near the border, are drawn faintly."""
    canvas = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if picture.ndim == 2 else picture.copy()
    polygons = np.rint(measurement.outlines.polygons_px * 2**_SUBPIXEL_BITS).astype(np.int32)
    stroke = max(1, round(float(np.median(measurement.outlines.radius_px)) / 17)) if len(polygons) else 1
    for is_counted, thickness, strength in ((False, 1, 0.6), (True, stroke, 1.0)):
        for pellet_class, (_, colour) in enumerate(legend):
            chosen = list(polygons[(measurement.pellet_class == pellet_class) & (measurement.counted == is_counted)])
            cv2.polylines(canvas, chosen, True, [strength * c for c in colour], thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
    for _, x, y, _ in measurement.lobes:
        cv2.drawMarker(canvas, (round(x), round(y)), CLASS_COLOURS[-1], cv2.MARKER_CROSS, 5 * stroke, stroke)
    if region_px:
        cv2.polylines(canvas, [np.rint(region_px).astype(np.int32)], True, _REGION_COLOUR, 2, cv2.LINE_AA)
    if caption is not None:
        _write_caption(canvas, [(caption, (255, 255, 255)), *legend])
    return canvas


def _write_caption(canvas: Array, words: list[tuple[str, tuple[int, int, int]]]) -> None:
    size = max(0.35, canvas.shape[1] / 2000)
    pad = round(12 * size)
    extents = [cv2.getTextSize(text, _FONT, size, 1)[0] for text, _ in words]
    baseline = extents[0][1] + pad
    canvas[: baseline + pad, : sum(width + 2 * pad for width, _ in extents)] //= 5
    x = pad
    for (text, colour), (width, _) in zip(words, extents, strict=True):
        cv2.putText(canvas, text, (x, baseline), _FONT, size, colour, 1, cv2.LINE_AA)
        x += width + 2 * pad
