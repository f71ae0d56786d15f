"""The `ferrosight` command."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Annotated

import typer

from ferrosight.cli.console import complain
from ferrosight.errors import InputError

# Each command's module. Only the one that is run is loaded.
_MODULES = {
    "demo": "serve",
    "serve": "serve",
    "check": "check",
    "cameras": "check",
    "registers": "plc",
    "clients": "plc",
    "calibrate": "calibrate",
    "measure": "measure",
    "rate": "rate",
    "phases": "phases",
    "label": "label",
    "train": "train",
    "evaluate": "evaluate",
    "models": "models",
    "fetch": "models",
}


def application(wanted: str = "") -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_ferrosight)
    for name in [wanted] if wanted in _MODULES else _MODULES:
        app.command()(getattr(import_module(f"ferrosight.cli.{_MODULES[name]}"), name))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("ferrosight"))
        raise typer.Exit


def _ferrosight(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Camera inspection for iron and steel plants."""


def main() -> None:
    atexit.register(gc.freeze)  # or Python would spend a tenth of a second tidying memory that it is about to give up
    try:
        application("".join(sys.argv[1:2]))()
    except InputError as error:
        for line in str(error).splitlines():
            complain(line)
        sys.exit(2)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else error)
        sys.exit(2)
