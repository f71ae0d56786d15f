"""The `ferrosight` command."""

import atexit
import gc
import sys
from importlib import import_module
from threading import Timer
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
_OFTEN_SHORT, _LOADING_S = ("measure", "rate", "phases"), 2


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


def _put_off_collecting() -> None:
    """Loading libraries makes many objects and next to no garbage, and searching them costs a third of a short run."""
    gc.disable()
    timer = Timer(_LOADING_S, gc.enable)
    timer.daemon = True
    timer.start()
    atexit.register(gc.freeze)  # nor need they be searched at the end


def main() -> None:
    wanted = "".join(sys.argv[1:2])
    if wanted in _OFTEN_SHORT:
        _put_off_collecting()
    try:
        application(wanted)()
    except InputError as error:
        for line in str(error).splitlines():
            complain(line)
        sys.exit(2)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else error)
        sys.exit(2)
