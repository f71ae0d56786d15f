"""The `ferrosight` command."""

import sys
from typing import Annotated

import typer

from ferrosight.cli import calibrate, check, measure, serve, train
from ferrosight.cli.console import complain
from ferrosight.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (serve.demo, serve.serve, check.check, check.cameras, measure.measure, calibrate.calibrate, train.train):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("ferrosight"))
        raise typer.Exit


@app.callback()
def _ferrosight(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Camera inspection for iron and steel plants."""


def main() -> None:
    try:
        app()
    except InputError as error:
        for line in str(error).splitlines():
            complain(line)
        sys.exit(2)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else error)
        sys.exit(2)
