"""Analyse a picture, or a ZIP of a specimen's pictures, that came over the network."""

import shutil
import zipfile
from pathlib import Path, PurePosixPath

from ferrosight.errors import InputError
from ferrosight.imaging.pictures import SUFFIXES, in_natural_order, is_picture
from ferrosight.inference.device import CPU
from ferrosight.micrographs.options import Options
from ferrosight.micrographs.reports import add_preview
from ferrosight.micrographs.results import Analysis
from ferrosight.micrographs.specimen import Named, analyse_files

MOST_FIELDS, MOST_UNPACKED_MB = 200, 2000


def analyse_upload(file: Path, name: str, model: Path | None, options: Options, with_overlays: bool) -> Analysis:
    """`file` is alone in a temporary folder. Any picture that cannot be analysed refuses the whole."""

    def refuse(name: str, error: InputError) -> None:
        raise InputError(f"{name}: {error}") from error

    files = _unpacked(file) if zipfile.is_zipfile(file) and not is_picture(file) else [(name, file)]
    # A GPU is left to the live stations.
    analysis = analyse_files(files, model, CPU, options, add_preview if with_overlays else lambda *_: None, refuse)
    if analysis is None:
        raise InputError("the ZIP holds no pictures")
    return analysis


def _unpacked(file: Path) -> list[Named]:
    """Under numbers, so that a member's name never becomes a path."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = {Path(each.filename): each for each in archive.infolist() if _is_field(each.filename)}
            if len(members) > MOST_FIELDS or sum(each.file_size for each in members.values()) > MOST_UNPACKED_MB * 1e6:
                raise InputError(f"a ZIP may hold {MOST_FIELDS} pictures of {MOST_UNPACKED_MB} MB in all")
            files = []
            for number, name in enumerate(in_natural_order(list(members))):
                with archive.open(members[name]) as member, file.with_name(str(number)).open("wb") as copy:
                    shutil.copyfileobj(member, copy)
                files.append((members[name].filename, Path(copy.name)))
            return files
    except InputError:
        raise
    except Exception as error:  # zipfile passes on each decompressor's own errors
        raise InputError(f"the ZIP is damaged, encrypted or packed in an unknown way ({error})") from error


def _is_field(name: str) -> bool:
    """macOS adds a hidden twin of each file."""
    path = PurePosixPath(name)
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and not name.endswith("/")
