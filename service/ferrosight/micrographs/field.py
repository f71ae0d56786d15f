"""One field of view: a picture, less its scale bar and data strip."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.errors import InputError
from ferrosight.imaging.pictures import MIN_SIDE_PX, read_picture, sensor_bits, to_8_bits
from ferrosight.micrographs.options import MOST_MEGAPIXELS, Options

LEFT_OUT = 255  # in a phase map


@dataclass(frozen=True)
class Field:
    stored: Array  # 8 or 16 bits, without the strip
    bits: int
    boxes: list[tuple[slice, slice]]
    strip_px: int

    @classmethod
    def read(cls, path: Path, options: Options) -> Self:
        return cls.of(read_picture(path, MOST_MEGAPIXELS, as_stored=True), options)

    @classmethod
    def of(cls, picture: Array, options: Options) -> Self:
        rows, columns = picture.shape[:2]
        if rows - options.strip_px < MIN_SIDE_PX:
            raise InputError(f"a strip of {options.strip_px} pixels leaves too little of its {rows} rows")
        boxes = []
        for left, top, right, bottom in options.boxes_px:
            if not (left < min(right, columns) and top < min(bottom, rows)):
                raise InputError(
                    f"the box {left},{top},{right},{bottom} covers none of its {columns}×{rows} pixels:"
                    " give left, top, right and bottom"
                )
            boxes.append((slice(top, bottom), slice(left, right)))
        kept = picture[: rows - options.strip_px]
        if kept.dtype.kind != "f" and kept.dtype != np.uint8 and kept.min() >= 0 and kept.max() < 2**16:
            kept = kept.astype(np.uint16, copy=False)
        elif kept.dtype != np.uint8:
            kept = to_8_bits(kept)
        if not np.count_nonzero(counted := _counted(kept.shape, boxes)):
            raise InputError("all of it is left out")
        kept = _mirrored_over(kept, boxes, counted)
        needed = 8 if kept.dtype == np.uint8 else sensor_bits(kept)
        bits = needed if kept.dtype == np.uint8 else options.bits or needed
        if needed > bits:
            raise InputError(f"its values need {needed} bits, not {bits}")
        return cls(kept, bits, boxes, options.strip_px)

    @property
    def picture(self) -> Array:
        """In 8 bits, as models see it."""
        return self.stored if self.stored.dtype == np.uint8 else to_8_bits(self.stored, self.bits)

    @property
    def counted(self) -> Array:
        """1 where a pixel counts."""
        return _counted(self.stored.shape, self.boxes)


def _counted(shape: tuple[int, ...], boxes: list[tuple[slice, slice]]) -> Array:
    counted = np.ones(shape[:2], np.uint8)
    for box in boxes:
        counted[box] = 0
    return counted


def _mirrored_over(picture: Array, boxes: list[tuple[slice, slice]], counted: Array) -> Array:
    """A white label would mislead a model about its surroundings too, so the specimen beside it takes its place."""
    if not boxes:
        return picture
    filled = picture.copy()
    filled[counted == 0] = cv2.mean(picture, counted)[: picture.size // counted.size]
    for rows, columns in boxes:
        band = filled[:, columns]
        top, bottom, _ = rows.indices(len(band))
        beside = band[:top][::-1] if top > len(band) - bottom else band[bottom:]
        if len(beside) and top < bottom:
            mirrored = beside[np.arange(bottom - top) % len(beside)]
            band[top:bottom] = mirrored if top > len(band) - bottom else mirrored[::-1]
    return filled
