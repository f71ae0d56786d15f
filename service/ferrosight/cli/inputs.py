"""The pictures in the files and folders that a command is given."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ferrosight.arrays import Array
from ferrosight.cameras.camera import Frame
from ferrosight.errors import InputError
from ferrosight.imaging import pictures

OVERLAY_SUFFIX = ".overlay.jpg"
_VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".ts", ".mts", ".mpg", ".mpeg", ".wmv", ".flv"}


@dataclass(frozen=True)
class Item:
    path: Path
    picture: Array
    frame: int | None = None  # of a video, from 0
    time_s: float | None = None


@dataclass(frozen=True)
class Failure:
    path: Path
    cause: str


def list_files(inputs: list[Path]) -> list[Path | Failure]:
    """A folder gives its own pictures and videos, by name or by content, but not those of its subfolders."""
    files: list[Path | Failure] = []
    for path in inputs:
        try:
            found = pictures.in_natural_order([*filter(_is_wanted, path.iterdir())]) if path.is_dir() else [path]
            files += found or [Failure(path, "the folder holds no pictures or videos")]
        except OSError as error:
            files.append(Failure(path, str(error.strerror)))
    return files


def _is_wanted(path: Path) -> bool:
    if path.name.startswith(".") or path.name.endswith(OVERLAY_SUFFIX) or path.is_dir():
        return False
    return path.suffix.lower() in pictures.SUFFIXES | _VIDEO_SUFFIXES or (path.is_file() and pictures.is_picture(path))


def read_all(files: list[Path | Failure], every: int) -> Iterator[tuple[float, Item | Failure]]:
    """Each picture or failure, with the number of files done."""
    for done, path in enumerate(files):
        if isinstance(path, Failure):
            yield done + 1, path
            continue
        try:
            for share, item in _read(path, every):
                yield done + share, item
        except InputError as error:
            yield done + 1, Failure(path, str(error))


def _read(path: Path, every: int) -> Iterator[tuple[float, Item]]:
    try:
        picture = pictures.read_picture(path)
    except pictures.NotAPicture as not_a_picture:
        from ferrosight.cameras.video import NotAVideo  # PyAV is slow to import

        try:
            yield from _read_video(path, every)
        except NotAVideo as not_a_video:
            raise (not_a_video if path.suffix.lower() in _VIDEO_SUFFIXES else not_a_picture) from None
    else:
        yield 1, Item(path, picture)


def _read_video(path: Path, every: int) -> Iterator[tuple[float, Item]]:
    from ferrosight.cameras.video import read_video

    damaged = 0
    for shot in read_video(path):
        if not isinstance(shot.frame, Frame):
            damaged += 1
        elif shot.index % every == 0:
            yield shot.share_done, Item(path, shot.frame.load(), shot.index, round(shot.time_s, 3))
    if damaged:
        raise InputError(f"the video is truncated or damaged: {damaged} of its frames were not measured")


def unused_name(stem: str, used: set[str]) -> str:
    """For an overlay, since pictures in different folders may share a name. It is added to `used`."""
    name = next(n for n in (f"{stem}-{i}" if i > 1 else stem for i in count(1)) if n.casefold() not in used)
    used.add(name.casefold())
    return name
