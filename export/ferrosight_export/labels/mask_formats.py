"""Masks: VOC's palette and RGB ones, grey class numbers, binary masks and instance numbers; and their class names."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml
from ferrosight.arrays import Array
from ferrosight.errors import InputError
from ferrosight.inference.masks import BACKGROUND
from PIL import Image

from ferrosight_export.labels.canvas import IGNORED, Canvas, clean_name
from ferrosight_export.labels.outline_formats import WrongSize

NAME_FILES = (
    "labelmap.txt",
    "class_names.txt",
    "label_names.txt",
    "classes.txt",
    "obj.names",
    "data.yaml",
    "labels.txt",
)
OBJECT = "object"  # the class of an instance mask's objects
MOST_CLASSES = 250
_VOID, _COLOUR = 255, 1 << 24  # a colour's code is this plus its 24 bits
_VOID_COLOURS = {_COLOUR + 0xE0E0C0}


@dataclass(frozen=True)
class Names:
    by_number: dict[int, str]
    by_colour: dict[int, str]


def read_names(path: Path) -> Names:
    """A name on each line, numbered from 0; `8: name`; CVAT's `name:r,g,b::`; or YOLO's YAML."""
    text = path.read_text("utf-8-sig")
    if path.suffix == ".yaml":
        listed = yaml.safe_load(text)["names"]
        return Names(
            {int(n): str(name) for n, name in (listed.items() if isinstance(listed, dict) else enumerate(listed))}, {}
        )
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.lstrip().startswith("#")]
    by_number, by_colour = {}, {}
    for number, line in enumerate(lines, -1 if lines[:1] == ["__ignore__"] else 0):
        if coloured := re.fullmatch(r"(.+):(\d+),(\d+),(\d+):.*", line):
            by_number[number] = by_colour[_COLOUR + int.from_bytes(bytes(map(int, coloured.groups()[1:])))] = coloured[
                1
            ]
        elif numbered := re.fullmatch(r"(\d+)\s*[:=,;\t]\s*(.+)", line):
            by_number[int(numbered[1])] = numbered[2]
        else:
            by_number[number] = line
    return Names(by_number, by_colour)


def read_codes(path: Path) -> Array:
    """Each pixel's number or colour code, and -1 for a palette's void."""
    try:
        with Image.open(path) as image:
            if image.format == "JPEG":
                raise InputError("a JPEG mask has smeared values; save it as PNG")
            if image.mode in ("RGB", "RGBA", "LA"):
                red, green, blue = np.moveaxis(np.asarray(image.convert("RGB"), np.int32), 2, 0)
                is_grey = (red == green).all() and (red == blue).all()
                return np.asarray(red if is_grey else _COLOUR + (red << 16) + (green << 8) + blue)
            codes = np.asarray(image).astype(np.int32)
            has_void = image.mode == "P" and (image.getpalette() or [])[-3:] != [255] * 3  # white is a class
            return np.where(codes == _VOID, -1, codes) if has_void else codes
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"not a readable mask ({error})") from error


def read_masks(
    classes: Path | None, instances: Path | None, names: Names | None, is_255_void: bool, shape: tuple[int, ...]
) -> Canvas:
    canvas = Canvas(shape)
    canvas.is_mask = True
    if instances:
        codes, index = _distinct(instances, shape)
        is_empty, is_void = np.isin(codes, (0, _COLOUR)), np.isin(codes, (-1, *_VOID_COLOURS))
        kinds = np.where(is_void, IGNORED, np.where(is_empty, canvas.index_of(BACKGROUND), canvas.index_of(OBJECT)))
        canvas.classes[:] = kinds[index]
        if np.count_nonzero(~is_empty & ~is_void) > 1:  # a binary mask does not tell touching objects apart
            canvas.instances[:] = np.where(is_empty | is_void, 0, np.arange(len(codes)) + 1)[index]
    if classes:
        codes, index = _distinct(classes, shape)
        if len(codes) > MOST_CLASSES:
            raise InputError(f"it has {len(codes)} values: a mask of classes has one for each class, with no smoothing")
        canvas.classes[:] = np.array([canvas.index_of(_name(code, names, is_255_void)) for code in codes.tolist()])[
            index
        ]
    return canvas


def _distinct(path: Path, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The codes that occur, and each pixel's place among them."""
    codes = read_codes(path)
    if codes.shape != shape[:2]:
        raise WrongSize(codes.shape, shape)
    distinct = np.unique(codes)
    return distinct, np.searchsorted(distinct, codes)


def _name(code: int, names: Names | None, is_255_void: bool) -> str:
    is_colour = code >= _COLOUR
    typed = f"#{code - _COLOUR:06x}" if is_colour else str(code)
    if names:
        grey = _COLOUR + code * 0x010101
        known = names.by_colour.get(code if is_colour else grey) or names.by_number.get(
            _voc_number(code) if is_colour else code
        )
        if known:
            return clean_name(known)
    if code == -1 or code in _VOID_COLOURS or (code == _VOID and is_255_void):
        return "ignore"
    if names and code == _VOID and len(names.by_number) == 2:
        return names.by_number[max(names.by_number)]
    if names:
        raise InputError(f"unknown class {typed}: the list of names does not have it")
    return "0" if code == _COLOUR else typed


def _voc_number(code: int) -> int:
    """VOC's palette spreads a number's bits over red, green and blue, from the top down."""
    channels = (code - _COLOUR).to_bytes(3)
    return sum(
        (value >> (7 - level) & 1) << (3 * level + place) for place, value in enumerate(channels) for level in range(8)
    )
