"""`ferrosight label`."""

from pathlib import Path
from typing import Annotated

import typer

from ferrosight.cli.console import printable
from ferrosight.cli.training_options import Scale, need_train_extra, say
from ferrosight.errors import InputError

_MOST_PICTURES = 5000
_SAM_EXPANSION_PX = 1.0


def label(
    pictures: Annotated[list[Path], typer.Argument(metavar="PICTURE|FOLDER...", readable=False)],
    out: Annotated[Path, typer.Option(help="The folder for the chosen pictures and their drafts.")],
    mm_per_px: Scale = None,
    count: Annotated[int, typer.Option(min=1, help="How many to choose.")] = 20,
    model: Annotated[Path | None, typer.Option(help="A pellets, scrap or phases model; by default pellets'.")] = None,
    sam: Annotated[bool, typer.Option("--sam", help="Outline pellets with Segment Anything.")] = False,
    expand_px: Annotated[float | None, typer.Option(min=0, max=50, help="Grow pellets; 1 with --sam, else 0.")] = None,
) -> None:
    """Choose the most doubtful and varied pictures, and draft LabelMe files for a person to correct."""
    need_train_extra()
    import ferrosight_models
    from ferrosight_export.drafts.run import Drafter, draft

    from ferrosight.archive.files import Failure, list_files
    from ferrosight.inference.card import PelletCard, PhasesCard, ScrapCard
    from ferrosight.inference.model import Model

    listed = list_files(pictures)
    if failures := [f"{each.path}: {each.cause}" for each in listed if isinstance(each, Failure)]:
        raise InputError("\n".join(failures))
    earlier = list_files([out]) if out.is_dir() else []
    files = list({path.absolute(): path for path in (*earlier, *listed) if isinstance(path, Path)}.values())
    if len(files) > _MOST_PICTURES:
        raise InputError(f"{len(files)} pictures are over the limit of {_MOST_PICTURES}")
    loaded = Model(model or ferrosight_models.PELLETS, PelletCard, ScrapCard, PhasesCard)
    drafter = Drafter(loaded, mm_per_px, sam, _SAM_EXPANSION_PX * sam if expand_px is None else expand_px)
    written = 0
    for path in draft(files, out, drafter, count, say):
        print(printable(path), flush=True)
        written += 1
    rest = " The other pictures repeat these scenes, or have labels." * (written < count)
    say(f"{written} drafts, marked model-labelled, the most useful first.{rest} Correct them in LabelMe.")
