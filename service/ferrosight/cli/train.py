"""`ferrosight train`."""

import time
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from ferrosight.cli.console import errors, positive, progress_bar
from ferrosight.errors import InputError

_DEFAULT_MINUTES = 10
_LOG_EVERY_S = 30


class Subject(StrEnum):
    PELLETS = "pellets"


def train(
    subject: Annotated[Subject, typer.Argument(case_sensitive=False, help="What the model is for.")],
    out: Annotated[Path, typer.Option(help="The ONNX file to write.")],
    minutes: Annotated[float | None, typer.Option(callback=positive, help="Time to train for; 10 by default.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Steps to train for, which repeats exactly.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Of the weights and the simulated pictures.")] = 0,
) -> None:
    """Train a model on simulated pictures. Run the same command again to resume after an interruption."""
    if not all(map(find_spec, ("torch", "onnx", "onnxscript"))):
        raise InputError("training needs PyTorch: run pip install '.[train]' in Ferrosight's folder")
    if out.suffix.lower() != ".onnx" or out.is_dir() or not out.absolute().parent.is_dir():
        raise InputError(f"{out}: name a .onnx file in a folder that exists")

    from ferrosight_export.pellets.recipe import train_pellets
    from ferrosight_export.trainer import Budget

    logged_s = time.monotonic()
    with progress_bar() as bar:
        task = bar.add_task("Simulating", total=1)

        def report(stage: str, share_done: float, losses: dict[str, float]) -> None:
            nonlocal logged_s
            description = f"Training: {stage}, loss {sum(losses.values()):.2f}"
            bar.update(task, description=description, completed=share_done)
            if bar.disable and time.monotonic() - logged_s > _LOG_EVERY_S:
                logged_s = time.monotonic()
                errors.print(f"{description}, {share_done:.0%} done")

        train_pellets(out, Budget(minutes or (None if steps else _DEFAULT_MINUTES), steps), seed, report)
    print(f"Wrote {out}, which agrees with PyTorch. Use it with --model.")
