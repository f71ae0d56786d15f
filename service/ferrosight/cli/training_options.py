"""What `label`, `train` and `evaluate` share."""

from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from ferrosight.cli.console import errors, positive, printable
from ferrosight.errors import InputError

_TRAIN_EXTRA = ("torch", "onnx", "onnxscript", "timm", "sklearn", "pycocotools")


class RestOption(StrEnum):
    IGNORED = "ignored"
    BACKGROUND = "background"


Labels = Annotated[Path | None, typer.Option(help="The labels' folder, if they are not among the pictures.")]
Rest = Annotated[
    RestOption | None,
    typer.Option(
        case_sensitive=False, help="What lies outside the labels; by default ignored, and background in masks."
    ),
]
Scale = Annotated[float | None, typer.Option(callback=positive, help="The pictures' scale.")]


def need_train_extra() -> None:
    if not all(map(find_spec, _TRAIN_EXTRA)):
        raise InputError("this command needs PyTorch and more: run pip install '.[train]' in Ferrosight's folder")


def check_out(out: Path, suffix: str) -> None:
    if out.suffix.lower() != suffix or out.is_dir() or not out.absolute().parent.is_dir():
        raise InputError(f"{out}: name a {suffix} file in a folder that exists")


def say(line: str) -> None:
    errors.print(printable(line))
