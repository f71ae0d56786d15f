"""`ferrosight train`."""

import time
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from ferrosight.cli.console import positive, progress_bar
from ferrosight.cli.training_options import Labels, Rest, Scale, check_out, need_train_extra, say
from ferrosight.errors import InputError

_DEFAULT_MINUTES, _DEFAULT_VALIDATION = 10, 0.2
_LOG_EVERY_S = 30
_NETWORKS = (
    "Pellets: fast, efficientnet. Scrap: wave-small, wave-paper. Grades: dinov2-base, dinov2-small, resnet18. "
    "Phases: light, vgg16, unet, forest, cnn."
)


class Subject(StrEnum):
    PELLETS = "pellets"
    SCRAP = "scrap"
    GRADES = "grades"
    PHASES = "phases"


# Options that only some subjects have a use for.
_TAKEN_BY = {
    "labels": "pellets scrap phases",
    "rest": "pellets scrap phases",
    "mm-per-px": "pellets scrap phases",
    "start": "pellets scrap phases",
    "steps": "pellets scrap phases",
    "validation": "pellets scrap phases",
    "afresh": "pellets scrap phases",
    "without": "scrap phases",
    "shrink": "scrap phases",
    "regions": "phases",
    "mlflow": "phases",
}


def train(
    subject: Annotated[Subject, typer.Argument(case_sensitive=False, help="What the model is for.")],
    out: Annotated[Path, typer.Option(help="The ONNX file to write.")],
    pictures: Annotated[Path | None, typer.Argument(help="A folder. Without it, the simulator's alone.")] = None,
    labels: Labels = None,
    rest: Rest = None,
    mm_per_px: Scale = None,
    minutes: Annotated[float | None, typer.Option(callback=positive, help="Time to train for; 10 by default.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Steps to train for, which repeats exactly.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Of the weights, the split and the pictures.")] = 0,
    validation: Annotated[
        float | None, typer.Option(min=0, max=0.5, help="Share of the pictures to score on; 0.2 by default.")
    ] = None,
    start: Annotated[Path | None, typer.Option(help="A model to go on from, in place of the bundled one.")] = None,
    afresh: Annotated[bool, typer.Option("--afresh", help="Go on from no model.")] = False,
    network: Annotated[str | None, typer.Option(help=_NETWORKS)] = None,
    without: Annotated[str | None, typer.Option(help="Parts of a mask network or its loss, with commas.")] = None,
    shrink: Annotated[int | None, typer.Option(help="2 or 4: a mask network sees pictures that much smaller.")] = None,
    regions: Annotated[str | None, typer.Option(help="For forest and cnn: slic, felzenszwalb or watershed.")] = None,
    mlflow: Annotated[Path | None, typer.Option(help="For forest and cnn: a folder to log the search in.")] = None,
) -> None:
    """Train a model, and write it as one file. Run the same command again to resume after an interruption.

    Grades take one pass over the pictures and five folds; for them --minutes is only a limit.
    """
    need_train_extra()
    check_out(out, ".onnx")
    given = (labels, rest, mm_per_px, start, steps, validation, afresh or None, without, shrink, regions, mlflow)
    for option, value in zip(_TAKEN_BY, given, strict=True):
        if value is not None and subject not in _TAKEN_BY[option].split():
            raise InputError(f"--{option} does not apply to {subject}")
    if shrink not in (None, 1, 2, 4) or (start and afresh) or (labels and not pictures):
        raise InputError("--shrink is 1, 2 or 4; --start and --afresh exclude each other; --labels needs PICTURES")

    from ferrosight_export.job import Job
    from ferrosight_export.labels import collection
    from ferrosight_export.trainer import SCORE, Budget

    from ferrosight.cli.models import describe

    logged_s, stage_now, began = time.monotonic(), "", (0.0, 0.0)
    with progress_bar() as bar:
        task = bar.add_task("Preparing", total=1)

        def report(stage: str, share_done: float, losses: dict[str, float]) -> None:
            nonlocal logged_s, stage_now, began
            now_s = time.monotonic()
            if stage != stage_now:
                stage_now, began = stage, (now_s, share_done)
                bar.reset(task)
            if SCORE in losses:
                say(f"{stage}: {losses.pop(SCORE):.1f} on the validation pictures")
            description = f"Training: {stage}" + (f", loss {sum(losses.values()):.2f}" if losses else "")
            bar.update(task, description=description, completed=share_done)
            if bar.disable and now_s - logged_s > _LOG_EVERY_S and share_done > began[1]:
                logged_s, left_s = now_s, (now_s - began[0]) * max(0, 1 - share_done) / (share_done - began[1])
                say(f"{description}, {share_done:.0%} done, {left_s / 60:.1f} min left of this stage")

        job = Job(
            out=out,
            budget=Budget(minutes or (None if steps or subject is Subject.GRADES else _DEFAULT_MINUTES), steps),
            seed=seed,
            pictures=pictures,
            labels=labels,
            rest=collection.Rest(rest) if rest else None,
            mm_per_px=mm_per_px,
            network=network and network.lower(),
            without=tuple((without or "").lower().replace(",", " ").split()),
            start=start,
            afresh=afresh,
            shrink=shrink or 1,
            validation_share=_DEFAULT_VALIDATION if validation is None else validation,
            regions=(regions or "slic").lower(),
            mlflow=mlflow,
            report=report,
            say=say,
        )
        try:
            getattr(import_module(f"ferrosight_export.{subject}.recipe"), f"train_{subject}")(job)
        except KeyboardInterrupt:
            say("Interrupted. Run the same command again to go on.")
            raise typer.Exit(130) from None
    print(f"Wrote {out}, which agrees with the trained model.\n{describe(out)}")
