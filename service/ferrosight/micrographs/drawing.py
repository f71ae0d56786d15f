"""Phase maps for people and for other programs."""

import io
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from ferrosight.arrays import Array
from ferrosight.inference.masks import as_rgb, resized_mask
from ferrosight.micrographs.field import LEFT_OUT

# Okabe and Ito's colours first, which colour-blind readers can tell apart.
_COLOURS = "0072b2 e69f00 009e73 cc79a7 f0e442 d55e00 56b4e9 7b3294 a6d854 8c510a fbb4ae 00441b".split()  # noqa: SIM905
_TINT, _MOST_SIDE_PX = 0.35, 4096


def colours(names: Sequence[str]) -> dict[str, str]:
    return {name: f"#{_COLOURS[index % len(_COLOURS)]}" for index, name in enumerate(names)}


def _palette(names: Sequence[str]) -> Array:
    palette = np.zeros((256, 3), np.uint8)
    palette[: len(names)] = [list(bytes.fromhex(colour[1:])) for colour in colours(names).values()]
    return palette


def draw_overlay(picture: Array, phase_map: Array, names: Sequence[str], most_side_px: int = _MOST_SIDE_PX) -> Array:
    """Tinted by phase, with boundaries in full colour. What is left out is black."""
    if (zoom := most_side_px / max(phase_map.shape)) < 1:
        size_px = [max(1, round(zoom * side)) for side in phase_map.shape[::-1]]
        picture = cv2.resize(picture, size_px, interpolation=cv2.INTER_AREA)
    phases = resized_mask(phase_map, picture.shape)
    painted = _palette(names).take(phases, axis=0)
    overlay = cv2.addWeighted(as_rgb(picture), 1 - _TINT, painted, _TINT, 0)
    is_full = (cv2.dilate(phases, np.ones((2, 2), np.uint8)) != phases) | (phases == LEFT_OUT)
    return cv2.copyTo(painted, is_full.view(np.uint8), overlay)


def encode_map(phase_map: Array, names: Sequence[str], strip_px: int) -> bytes:
    """A palette PNG of the picture's size. Phases that are named by numbers keep them, as in the training masks."""
    values = np.arange(256, dtype=np.uint8)
    if set(names) <= set(map(str, range(LEFT_OUT))):
        values[: len(names)] = [int(name) for name in names]
    palette = np.zeros((256, 3), np.uint8)
    palette[values[: len(names)]] = _palette(names)[: len(names)]
    image = Image.fromarray(np.pad(cv2.LUT(phase_map, values), ((0, strip_px), (0, 0)), constant_values=LEFT_OUT))
    image.putpalette(palette.tobytes())
    image.save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()
