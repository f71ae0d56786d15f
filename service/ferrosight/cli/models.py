"""`ferrosight models` and `ferrosight fetch`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from ferrosight.cli.console import printable
from ferrosight.cli.training_options import need_train_extra


def models(
    files: Annotated[list[Path] | None, typer.Argument(help="ONNX files; by default the bundled ones.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each.")] = False,
) -> None:
    """Show models' cards: what they are for, what they learnt from, and their scores."""
    import ferrosight_models

    for path in files or sorted(Path(ferrosight_models.__file__).parent.glob("*.onnx")):
        print(json.dumps(_facts(path)) if as_json else f"{describe(path)}\n")


def describe(path: Path) -> str:
    def text(value: object) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{key} {each}" for key, each in value.items())
        return ", ".join(value) if isinstance(value, list) else str(value)

    return "\n".join(
        printable(f"{key:22}{text(value)}") for key, value in _facts(path).items() if value not in ([], {})
    )


def _facts(path: Path) -> dict[str, Any]:
    from ferrosight.inference.card import Card
    from ferrosight.inference.device import CPU
    from ferrosight.inference.model import Model

    model = Model(path, Card, device=CPU)
    return {
        "name": model.name,
        "file": str(path),
        **model.card.model_dump(mode="json", exclude={"looks", "learnt_pictures"}, exclude_none=True),
    }


def fetch(folder: Annotated[Path, typer.Argument(help="It is made if it is missing.")]) -> None:
    """Download the pretrained weights, for training where there is no internet."""
    need_train_extra()
    from ferrosight_export import pretrained

    for name in pretrained.ALL:
        print(printable(pretrained.download(name, folder)), flush=True)
    print(printable(f"Set {pretrained.WEIGHTS_VARIABLE} to this folder's path on the machine that trains."))
