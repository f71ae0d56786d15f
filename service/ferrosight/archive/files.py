"""Find the pictures and videos that a command is given, and open them."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ferrosight.cameras.camera import Frame
from ferrosight.errors import InputError
from ferrosight.imaging import pictures

OVERLAY_SUFFIX = ".overlay.jpg"
_VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".ts", ".mts", ".mpg", ".mpeg", ".wmv", ".flv"}
_KNOWN_SUFFIXES = pictures.SUFFIXES | _VIDEO_SUFFIXES


@dataclass(frozen=True)
class Failure:
    path: Path
    cause: str


class Piece(NamedTuple):
    """A picture, or one frame of a video."""

    source: Path | Frame
    frame: int | None = None  # from 0
    time_s: float | None = None
    share_done: float = 1  # of its file


def list_files(inputs: list[Path], recursive: bool = False) -> list[Path | Failure]:
    """A folder gives its pictures and videos, known by name or by content."""
    files: list[Path | Failure] = []
    for path in inputs:
        found = list(_in_folder(path, recursive)) if os.path.isdir(path) else [path]  # noqa: PTH112, it never raises
        files += found or [Failure(path, "the folder holds no pictures or videos")]
    return files


def _in_folder(folder: Path, recursive: bool) -> Iterator[Path | Failure]:
    try:
        for path in pictures.in_natural_order(list(folder.iterdir())):
            if path.name.startswith(".") or path.name.endswith(OVERLAY_SUFFIX):
                continue
            if path.is_dir():
                yield from _in_folder(path, recursive) if recursive and not path.is_symlink() else ()
            elif path.suffix.lower() in _KNOWN_SUFFIXES or (path.is_file() and pictures.is_picture(path)):
                yield path
    except OSError as error:
        yield Failure(folder, str(error.strerror))


def pieces_of(path: Path, every: int) -> Iterator[Piece]:
    """A picture's file is left for a worker to decode. A video's frames depend on each other, so are decoded here."""
    try:
        if not pictures.is_picture(path):
            pictures.read_picture(path)  # for the cause
    except pictures.NotAPicture as not_a_picture:
        from ferrosight.cameras.video import NotAVideo  # PyAV is slow to import

        try:
            yield from _frames_of(path, every)
        except NotAVideo as not_a_video:
            raise (not_a_video if path.suffix.lower() in _VIDEO_SUFFIXES else not_a_picture) from None
    else:
        yield Piece(path)


def _frames_of(path: Path, every: int) -> Iterator[Piece]:
    from ferrosight.cameras.video import read_video

    damaged = 0
    for shot in read_video(path):
        if not isinstance(shot.frame, Frame):
            damaged += 1
        elif shot.index % every == 0:
            yield Piece(shot.frame, shot.index, round(shot.time_s, 3), shot.share_done)
    if damaged:
        raise InputError(f"the video is truncated or damaged: {damaged} of its frames were not measured")


def unused_name(stem: str, used: Counter[str]) -> str:
    """For an overlay, since pictures in different folders may share a name. `used` keeps count."""
    name, key = stem, stem.casefold()
    while name.casefold() in used:
        used[key] += 1
        name = f"{stem}-{used[key]}"
    used[name.casefold()] = 1
    return name
