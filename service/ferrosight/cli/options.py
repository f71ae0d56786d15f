"""Checks of options that several commands have, before any work."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ferrosight.cli.console import points_in
from ferrosight.errors import InputError, first_problem
from ferrosight.imaging.pictures import is_picture
from ferrosight.imaging.region import Polygon


def region_in(text: str | None) -> Polygon | None:
    try:
        return TypeAdapter(Polygon).validate_python(points_in(text, "--region")) if text else None
    except ValidationError as error:
        raise InputError(f"--region: {first_problem(error)}") from error


def check_destinations(
    texts: Iterable[Path | None], inputs: Iterable[Path | None], pictures: Iterable[Path | None] = ()
) -> None:
    """`--csv *.jpg` is an easy slip, and must not cost a picture."""
    texts, read = list(texts), [path for path in inputs if path and path.exists()]
    written = [path for path in (*texts, *pictures) if path]
    for path in written:
        if not path.absolute().parent.is_dir():
            raise InputError(f"{path}: its folder does not exist")
        if path.is_dir():
            raise InputError(f"{path}: it is a folder; name a file")
        if sum(path.resolve() == other.resolve() for other in written) > 1:
            raise InputError(f"{path}: each output needs a file of its own")
        if path.is_file() and any(map(path.samefile, read)):
            raise InputError(f"{path}: it is an input, and would be overwritten")
        if path in texts and path.is_file() and is_picture(path):
            raise InputError(f"{path}: it is a picture, and would be overwritten")
