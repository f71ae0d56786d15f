"""What the commands share: messages, progress and typed numbers."""

import math
import re
import sys

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from ferrosight.errors import InputError

errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def printable(text: object) -> str:
    """A file's name may hold line breaks, terminal escapes, or bytes that are no text."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], str(text))


def tell(message: object) -> None:
    errors.print(printable(message))


def complain(message: object) -> None:
    tell(f"error: {message}")


def progress_bar() -> Progress:
    """On a terminal only, and gone afterwards."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=errors,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not errors.is_terminal,
    )


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter("it must be a number above 0")
    return value


def numbers_in(text: str, option: str) -> list[float]:
    try:
        numbers = [float(word) for word in re.split(r"[\s,;()\[\]]+", text) if word]
    except ValueError:
        numbers = []
    if not numbers or not all(map(math.isfinite, numbers)):
        raise InputError(f"{option} takes numbers with decimal points, separated by commas")
    return numbers


def points_in(text: str, option: str) -> list[tuple[float, float]]:
    numbers = numbers_in(text, option)
    if len(numbers) % 2:
        raise InputError(f"{option} takes pairs of x and y, such as '10,20 300,25'")
    return list(zip(numbers[::2], numbers[1::2], strict=True))
