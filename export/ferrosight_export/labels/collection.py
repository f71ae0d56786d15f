"""A set of labelled pictures: checked, counted, and with one list of classes."""

import hashlib
from collections import Counter
from collections.abc import Collection as Container
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import numpy as np
from ferrosight.arrays import Array
from ferrosight.errors import InputError
from ferrosight.inference.masks import BACKGROUND

from ferrosight_export.labels.canvas import UNLABELLED, Canvas, clean_name
from ferrosight_export.labels.finding import Source, find_sources
from ferrosight_export.labels.mask_formats import MOST_CLASSES
from ferrosight_export.labels.split import split, thumbnail

LOAD_FOLDER = "load-"  # pictures in such a folder show one load


class Rest(StrEnum):
    """What the pixels outside all shapes, or a mask's background, are."""

    IGNORED = "ignored"
    BACKGROUND = "background"


@dataclass(frozen=True, eq=False)
class Example:
    source: Source
    rest: Rest | None  # None: a mask's background is background, and the rest of an outline file is ignored
    pixels: Counter[str]
    objects: Counter[str]
    area_px: int
    thumbnail: Array
    is_model_labelled: bool
    picture_id: str
    digest: bytes  # of the labels

    def read(self) -> tuple[Array, Canvas]:
        return _read(self.source, self.rest)


@dataclass(frozen=True)
class Collection:
    examples: list[Example]
    unlabelled: list[Path]

    @property
    def classes(self) -> tuple[str, ...]:
        """Background first, then numbers and names in order."""
        names = {name for example in self.examples for name in example.pixels}
        return tuple(sorted(names, key=lambda name: (name != BACKGROUND, name.zfill(9) if name.isdigit() else name)))

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(
            b"".join(example.picture_id.encode() + example.digest for example in self.examples)
        ).hexdigest()[:16]

    @property
    def picture_ids(self) -> tuple[str, ...]:
        return tuple(example.picture_id for example in self.examples)

    @property
    def description(self) -> str:
        drafts = sum(example.is_model_labelled for example in self.examples)
        return f"{len(self.examples)} labelled pictures" + f", {drafts} of them model-labelled" * bool(drafts)

    def report(self) -> list[str]:
        total_px = sum(example.area_px for example in self.examples)
        lines = [f"{path}: it has no labels, and is left out" for path in self.unlabelled] + [f"{self.description}:"]
        for name in self.classes:
            pixels, objects = (
                sum(getattr(each, what)[name] for each in self.examples) for what in ("pixels", "objects")
            )
            pictures = sum(name in each.pixels for each in self.examples)
            lines.append(
                f"  {name}: {pixels / total_px:.1%} of the pixels, in {pictures} pictures"
                + f", {objects} objects" * bool(objects)
            )
        rest_px = total_px - sum(each.pixels.total() for each in self.examples)
        return lines + [f"  unlabelled, and ignored: {rest_px / total_px:.1%} of the pixels"] * bool(rest_px)

    def split(self, validation_share: float, seed: int) -> tuple[Collection, Collection]:
        """For training and for validation, which is empty if all the pictures are near-duplicates."""
        shares = np.array([[each.pixels[name] / each.area_px for name in self.classes] for each in self.examples])
        loads = [
            next((part for part in each.source.path.parts if part.startswith(LOAD_FOLDER)), None)
            for each in self.examples
        ]
        held = split(shares, [each.thumbnail for each in self.examples], loads, validation_share, seed)
        training, validation = (
            [e for e, is_held in zip(self.examples, held, strict=True) if is_held == side] for side in (False, True)
        )
        return replace(self, examples=training), replace(self, examples=validation)


def read_collection(
    pictures: Path,
    labels: Path | None = None,
    rest: Rest | None = None,
    known: Container[str] | None = None,
    wants_objects: bool = False,
) -> Collection:
    """Any wrong file stops it, and all are named. `known` are the only class names allowed."""
    sources, names = find_sources(pictures, labels, wants_objects)
    if known is None and names:
        known = {BACKGROUND, *map(clean_name, names.by_number.values())}
    examples, problems = [], []
    for source in (source for source in sources if source.labels):
        try:
            example = _survey(source, rest)
            if unknown := [name for name in example.pixels if known is not None and name not in known]:
                raise InputError(f"unknown class {unknown[0]!r}; known are {', '.join(sorted(known or ()))}")
            examples += [example] if example.pixels else []
        except InputError as error:
            problems.append(f"{source.labels_path}, for {source.path.name}: {error}")
    used = {example.source.path for example in examples}
    collection = Collection(examples, [source.path for source in sources if source.path not in used])
    if problems:
        raise InputError("\n".join([*problems, *(f"{s.path}: it has no labels" for s in sources if not s.labels)]))
    if not examples:
        raise InputError(
            f"{pictures}: none of its {len(sources)} pictures has labels as LabelMe, COCO, masks or YOLO; "
            "name their folder with --labels"
        )
    if len(collection.classes) > MOST_CLASSES:
        raise InputError(f"{len(collection.classes)} classes are over the limit of {MOST_CLASSES}")
    return collection


def picture_id(picture: Array) -> str:
    return hashlib.sha256(picture[::3, ::3].tobytes()).hexdigest()[:12]


def class_map(canvas: Canvas, classes: tuple[str, ...]) -> Array:
    """Indices into `classes`, and 255 for pixels that are not to be learnt or scored."""
    table = [classes.index(name) if name in classes else 255 for name in canvas.names]
    return np.asarray(np.array([*table, 255, 255], np.uint8)[canvas.classes])


def _read(source: Source, rest: Rest | None) -> tuple[Array, Canvas]:
    assert source.labels is not None
    picture = source.picture()
    try:
        canvas = source.labels(picture.shape)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise InputError(f"it is not as its tool saves it ({error!r})") from error
    if rest is Rest.IGNORED and canvas.is_mask:
        canvas.classes[canvas.where(BACKGROUND) | canvas.where("0")] = UNLABELLED
    elif rest is Rest.BACKGROUND or canvas.is_complete:
        canvas.classes[canvas.classes == UNLABELLED] = canvas.index_of(BACKGROUND)
    return picture, canvas


def _survey(source: Source, rest: Rest | None) -> Example:
    picture, canvas = _read(source, rest)
    counts = np.bincount(canvas.classes[canvas.classes >= 0], minlength=len(canvas.names)).tolist()
    class_of = np.full(canvas.instances.max() + 1, UNLABELLED)
    class_of[canvas.instances] = canvas.classes
    return Example(
        source=source,
        rest=rest,
        pixels=+Counter(dict(zip(canvas.names, counts, strict=True))),
        objects=Counter(canvas.names[index] for index in class_of[1:] if index >= 0),
        area_px=canvas.classes.size,
        thumbnail=thumbnail(picture),
        is_model_labelled=canvas.is_model_labelled,
        picture_id=picture_id(picture),
        digest=hashlib.sha256(canvas.classes.tobytes() + str(canvas.names).encode()).digest(),
    )
