"""Graded photos: a folder for each grade, in which a folder `load-...` is one load."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from ferrosight.arrays import Array
from ferrosight.errors import InputError
from ferrosight.imaging.pictures import SUFFIXES, read_picture

from ferrosight_export.labels.collection import LOAD_FOLDER, picture_id
from ferrosight_export.labels.finding import files_in
from ferrosight_export.labels.split import scene_groups, thumbnail

_MOST_PHOTOS, _MOST_GRADES = 10_000, 200
_UNREAD_PICTURES = {".heic", ".heif", ".avif"}  # as phones save them


@dataclass(frozen=True)
class Photos:
    grades: tuple[str, ...]
    paths: list[Path]
    labels: Array  # indices into the grades
    groups: Array  # the photos of one load share a number, and so do near-duplicates
    ids: tuple[str, ...]

    def groups_of(self, label: int) -> int:
        return len(set(self.groups[self.labels == label]))


def graded_paths(folder: Path) -> dict[Path, str]:
    """Each photo with its grade, which is its top folder's name with %-escapes decoded."""
    paths = [path for path in files_in(folder) if path.suffix.lower() in SUFFIXES | _UNREAD_PICTURES]
    if loose := [path for path in paths if path.parent == folder]:
        raise InputError(f"{loose[0]}: it has no grade; put each photo in a folder that is named after its grade")
    return {path: unquote(path.relative_to(folder).parts[0]).strip() for path in paths}


def read_photos(folder: Path) -> Photos:
    """Any wrong file stops it, and all are named."""
    graded = graded_paths(folder)
    grades = tuple(dict.fromkeys(graded.values()))
    if not 2 <= len(grades) <= _MOST_GRADES:
        raise InputError(f"{folder}: it needs a folder of photos for each of 2 to {_MOST_GRADES} grades")
    if {"train", "test"} <= {grade.casefold() for grade in grades}:
        raise InputError(f"{folder}: 'train' and 'test' would be the grades; name the folder that holds the grades")
    if len(graded) > _MOST_PHOTOS:
        raise InputError(f"{len(graded)} photos are over the limit of {_MOST_PHOTOS}")
    thumbnails, ids, problems, copies = [], [], [], defaultdict[str, dict[str, Path]](dict)
    for path, grade in graded.items():
        try:
            picture = read_picture(path)
        except InputError as error:
            problems.append(f"{path}: {error}")
            continue
        thumbnails.append(thumbnail(picture))
        ids.append(picture_id(picture))
        copies[ids[-1]][grade] = path
    problems += [f"{' and '.join(map(str, c.values()))}: one photo, two grades" for c in copies.values() if len(c) > 1]
    if problems:
        raise InputError("\n".join(problems))
    loads = [_load_of(path.relative_to(folder)) for path in graded]
    labels = np.array([grades.index(grade) for grade in graded.values()])
    photos = Photos(grades, list(graded), labels, scene_groups(thumbnails, loads), tuple(ids))
    if few := [grade for label, grade in enumerate(grades) if photos.groups_of(label) < 2]:
        raise InputError(f"{', '.join(few)}: a grade needs at least 2 loads, or 2 photos that are not near-duplicates")
    return photos


def _load_of(path: Path) -> Path | None:
    return next((folder for folder in path.parents if folder.name.casefold().startswith(LOAD_FOLDER)), None)
