"""Draw a layer's mask, region and hazards over its picture."""

import io
import zlib
from collections.abc import Collection, Sequence

import cv2
import numpy as np
from PIL import Image

from ferrosight.arrays import Array
from ferrosight.inference.masks import as_rgb, resized_mask
from ferrosight.scrap.findings import WORDS, Rating

WIDEST_MASK_PX = 1920
OUTSIDE = 255  # in a mask, beyond the region
# Red is kept for what raises an alarm.
_COLOURS = {
    "thin": "#56b4e9",
    "medium": "#2ca02c",
    "thick": "#1f3fd0",
    "painted": "#e377c2",
    "galvanised": "#c8fff4",
    "greasy": "#6b4a12",
    "inclusion": "#f0e442",
    "bar_short": "#b5e61d",
    "bar_medium": "#ffb000",
    "bar_long": "#ff6a00",
    "airtight": "#ff0033",
    "overweight": "#8e24aa",
    "cast_iron": "#00897b",
    "scattered": "#d2a679",
    "ungraded": "#9e9e9e",
}
_HAZARD_COLOUR, _REGION_COLOUR = (255, 0, 40), (255, 220, 0)
_MASK_STRENGTH = 0.45
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def colour_of(name: str) -> str:
    """A class that a yard named itself gets its colour from its name."""
    return _COLOURS.get(name) or f"#{zlib.crc32(name.encode()) & 0x7FFFFF | 0x002020:06x}"


def mask_png(mask: Array, classes: Sequence[str], not_cargo: Collection[str]) -> bytes:
    """Its values are the class numbers, and its palette their colours. What is not cargo is transparent."""
    image = Image.fromarray(mask)
    image.putpalette(b"".join(bytes.fromhex(colour_of(name)[1:]) for name in classes).ljust(3 * 256, b"\0"))
    opacity = bytes(0 if name in not_cargo else 255 for name in classes).ljust(256, b"\0")
    image.save(file := io.BytesIO(), "PNG", transparency=opacity, compress_level=3)
    return file.getvalue()


def shrunk(picture: Array, width_px: int | None) -> Array:
    if width_px is None or width_px >= picture.shape[1]:
        return picture
    size_px = (width_px, max(1, round(picture.shape[0] * width_px / picture.shape[1])))
    return cv2.resize(picture, size_px, interpolation=cv2.INTER_AREA)


def draw_layer(
    picture: Array, rating: Rating, mask: bytes | None = None, width_px: int | None = None, rated_width_px: int = 0
) -> Array:
    """An RGB copy, no wider than `width_px`. Give `rated_width_px` if the picture has been shrunk since its rating."""
    canvas = as_rgb(shrunk(picture, width_px)).copy()
    zoom, stroke = canvas.shape[1] / (rated_width_px or picture.shape[1]), max(1, round(canvas.shape[1] / 400))
    if mask:
        colours = resized_mask(np.asarray(Image.open(io.BytesIO(mask)).convert("RGBA")), canvas.shape)
        tinted = cv2.addWeighted(canvas, 1 - _MASK_STRENGTH, colours[..., :3], _MASK_STRENGTH, 0)
        cv2.copyTo(tinted, colours[..., 3], canvas)
    if rating.region:
        corners = np.rint(np.multiply(rating.region, zoom).clip(-1e6, 1e6)).astype(np.int32)
        cv2.polylines(canvas, [corners], True, _REGION_COLOUR, stroke, cv2.LINE_AA)
    for sighting in rating.hazards:
        margins = np.multiply((-1, -1, 1, 1), 2 * stroke)
        left, top, right, bottom = np.rint(np.multiply(sighting.box_px, zoom) + margins).astype(int).tolist()
        cv2.rectangle(canvas, (left, top), (right, bottom), _HAZARD_COLOUR, stroke)
        _label(canvas, WORDS[sighting.kind], left, top)
    return canvas


def _label(canvas: Array, text: str, left: int, bottom: int) -> None:
    size = max(0.45, canvas.shape[1] / 1600)
    (width, height), below = cv2.getTextSize(text, _FONT, size, 1)
    left, bottom = max(0, min(left, canvas.shape[1] - width)), max(bottom, height + below)
    cv2.rectangle(canvas, (left, bottom - height - below), (left + width, bottom), _HAZARD_COLOUR, cv2.FILLED)
    cv2.putText(canvas, text, (left, bottom - below), _FONT, size, (255, 255, 255), 1, cv2.LINE_AA)
