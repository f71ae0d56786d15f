"""Pair the pictures in a folder with their label files."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath

import numpy as np
from ferrosight.arrays import Array
from ferrosight.errors import InputError
from ferrosight.imaging.pictures import SUFFIXES, in_natural_order, read_picture

from ferrosight_export.labels import mask_formats, outline_formats
from ferrosight_export.labels.canvas import Canvas
from ferrosight_export.labels.mask_formats import Names

_MASK_FOLDER = re.compile(r"segmentation(class|object).*|.*(mask|label|annotation)s?(data)?|gt|ground.?truth")
_MASK_ENDING = re.compile(r"[-_. ](mask|label|labels|gt|ids|seg)$")
_MASK_SUFFIXES = {".png", ".tif", ".tiff", ".bmp", ".gif", ".pgm", ".jpg", ".jpeg"}
_MOST_CLASS_NUMBER = 63  # beside such numbers 255 marks void; beside larger ones it is the brightest class


@dataclass(frozen=True)
class Source:
    """Nothing is read until it is asked for."""

    path: Path  # of the picture, or of the LabelMe file that holds it
    picture: Callable[[], Array]
    labels: Callable[[tuple[int, ...]], Canvas] | None
    labels_path: Path | None = None


def find_sources(pictures: Path, labels: Path | None, wants_objects: bool) -> tuple[list[Source], Names | None]:
    """A picture that has labels in several forms takes the first of LabelMe, COCO, masks and YOLO."""
    own, beside = files_in(pictures), files_in(labels) if labels else []
    is_apart = labels is not None and labels.resolve() != pictures.resolve()
    label_files = beside if labels else own

    def is_mask(path: Path, root: Path) -> bool:
        folders = [folder.casefold() for folder in path.relative_to(root).parent.parts]
        return any(map(_MASK_FOLDER.fullmatch, folders)) or bool(_MASK_ENDING.search(path.stem.casefold()))

    masks = [path for path in label_files if path.suffix.lower() in _MASK_SUFFIXES]
    if is_apart and labels and not pictures.resolve().is_relative_to(labels.resolve()):
        is_photo = {path for path in masks if path.with_suffix(".json").exists()}
        masks = [path for path in masks if path not in is_photo]
    else:
        masks = [path for path in masks if is_mask(path, labels or pictures)]
    taken = {path.resolve() for path in masks}
    photos = [p for p in own if p.suffix.lower() in SUFFIXES and p.resolve() not in taken and not is_mask(p, pictures)]
    names, index = _names(labels or pictures, label_files), _Index(photos)

    found: dict[Path, Source] = {}
    for source in (
        *_from_json([path for path in label_files if path.suffix.lower() == ".json"], index),
        *_from_masks(masks, index, names, wants_objects),
        *_from_yolo([path for path in label_files if path.suffix.lower() == ".txt"], index, names),
        *(Source(path, partial(read_picture, path), None) for path in photos),
    ):
        found.setdefault(source.path, source)
    return [found[path] for path in in_natural_order(list(found))], names


def files_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder")
    files = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__")) and "visuali" not in name.lower()]
        files += [Path(parent, name) for name in names if not name.startswith(".") and ".overlay." not in name]
    return in_natural_order(files)


def _names(root: Path, files: list[Path]) -> Names | None:
    """From the labels' folder, or from the one above, as with VOC's SegmentationClass."""
    nearby = [*files, *(path for path in root.resolve().parent.iterdir() if _MASK_FOLDER.fullmatch(root.name.lower()))]
    path = next((path for name in mask_formats.NAME_FILES for path in nearby if path.name.lower() == name), None)
    try:
        return mask_formats.read_names(path) if path else None
    except Exception as error:  # YAML's errors share no base class with Python's
        raise InputError(f"{path}: not a list of class names in UTF-8 ({error})") from error


class _Index:
    """Finds a label file's picture by its name or, failing that, by its number: `Label_7` is `pellet_7`'s."""

    def __init__(self, photos: list[Path]) -> None:
        self._by_key: dict[str | int, list[Path]] = defaultdict(list)
        for path in photos:
            for key in {path.stem.casefold(), path.name.casefold(), _number(path.stem)} - {None}:
                self._by_key[key or 0].append(path)

    def named(self, stem: str, near: Path) -> Path | None:
        stem = stem.casefold()
        return _nearest(self._by_key.get(stem) or self._by_key.get(_MASK_ENDING.sub("", stem)) or [], near)

    def numbered(self, near: Path) -> Path | None:
        number = _number(near.stem)
        return None if number is None else _nearest(self._by_key.get(number, []), near)


def _number(stem: str) -> int | None:
    numbers = re.findall(r"\d+", stem)
    return int(numbers[0]) if len(numbers) == 1 else None


def _nearest(candidates: list[Path], near: Path) -> Path | None:
    """The one that shares the most folders, as `masks/test/a` does with `images/test/a`."""
    shared = [(Counter(path.parent.parts) & Counter(near.parent.parts)).total() for path in candidates]
    best = [path for path, count in zip(candidates, shared, strict=True) if count == max(shared)]
    if len(best) > 1:
        raise InputError(f"{near}: it could belong to {best[0]} or to {best[1]}")
    return best[0] if best else None


def _from_json(files: list[Path], index: _Index) -> Iterator[Source]:
    coco = []
    for path in files:
        try:
            content = outline_formats.read_json(path)
            if isinstance(content, dict) and "shapes" in content:
                read = partial(outline_formats.read_labelme, path)
                saved = PureWindowsPath(content.get("imagePath") or path.name)
                if photo := index.named(path.stem, path) or (
                    not content.get("imageData") and index.named(saved.stem, path)
                ):
                    yield Source(photo, partial(read_picture, photo), read, path)
                elif content.get("imageData"):
                    yield Source(path, partial(outline_formats.embedded_picture, path), read, path)
            elif isinstance(content, dict) and {"images", "annotations"} <= content.keys():
                names, by_image = {each["id"]: each["name"] for each in content["categories"]}, defaultdict(list)
                for annotation in content["annotations"]:
                    by_image[annotation["image_id"]].append(annotation)
                for image in content["images"]:
                    saved = PureWindowsPath(image["file_name"])
                    if photo := index.named(saved.stem, path.parent / saved.as_posix()):
                        read = partial(outline_formats.read_coco, image, by_image[image["id"]], names)
                        coco.append(Source(photo, partial(read_picture, photo), read, path))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        except (KeyError, TypeError) as error:
            raise InputError(f"{path}: not as LabelMe or COCO saves it ({error!r})") from error
    yield from coco


def _from_masks(masks: list[Path], index: _Index, names: Names | None, wants_objects: bool) -> Iterator[Source]:
    pairs = {mask: index.named(mask.stem, mask) for mask in masks}
    if not any(pairs.values()):
        pairs = {mask: index.numbered(mask) for mask in masks}
    by_photo: dict[Path, dict[bool, Path]] = defaultdict(dict)
    for mask, photo in pairs.items():
        folder = mask.parent.name.casefold()
        holds_objects = "object" in folder or "instance" in folder or (wants_objects and "class" not in folder)
        if photo:
            by_photo[photo][holds_objects] = mask
    is_255_void = any(map(_has_class_numbers, (each[False] for each in by_photo.values() if False in each)))
    for photo, each in by_photo.items():
        read = partial(mask_formats.read_masks, each.get(False), each.get(True), names, is_255_void)
        yield Source(photo, partial(read_picture, photo), read, each.get(False) or each[True])


def _has_class_numbers(mask: Path) -> bool:
    try:
        codes = mask_formats.read_codes(mask)
    except InputError:
        return False  # it is named when its labels are read
    return bool(0 < np.max(codes, where=codes != 255, initial=0) <= _MOST_CLASS_NUMBER)


def _from_yolo(files: list[Path], index: _Index, names: Names | None) -> Iterator[Source]:
    for path in files:
        if path.name.lower() not in mask_formats.NAME_FILES and (photo := index.named(path.stem, path)):
            read = partial(outline_formats.read_yolo, path, names.by_number if names else None)
            yield Source(photo, partial(read_picture, photo), read, path)
