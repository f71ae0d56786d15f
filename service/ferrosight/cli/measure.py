"""`ferrosight measure`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ferrosight.cli.console import complain, numbers_in, positive, progress_bar
from ferrosight.errors import InputError, first_problem
from ferrosight.pellets.method import Method

if TYPE_CHECKING:
    from ferrosight.pellets.analyser import Analyser
    from ferrosight.pellets.distribution import Sieving

_PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")


def measure(
    inputs: Annotated[list[Path], typer.Argument(metavar="PICTURE|FOLDER|VIDEO...", readable=False)],
    mm_per_px: Annotated[float | None, typer.Option(callback=positive, help="Scale at the bed's surface.")] = None,
    calibration: Annotated[Path | None, typer.Option(help="A file from 'calibrate', in place of the scale.")] = None,
    method: Annotated[Method, typer.Option(case_sensitive=False, help="How to find pellets.")] = Method.STAR,
    model: Annotated[Path | None, typer.Option(help="An ONNX file, in place of the bundled model.")] = None,
    region: Annotated[str | None, typer.Option(help="Corners of the part to measure: 'X,Y X,Y X,Y ...'.")] = None,
    sieves_mm: Annotated[str | None, typer.Option(help="The plant's sieves, such as 6.3,9,12.5,16.")] = None,
    on_size_mm: Annotated[str | None, typer.Option(help="The on-size band; 9,16 by default.")] = None,
    every: Annotated[int, typer.Option(min=1, help="Measure every Nth frame of a video.")] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each picture or frame.")] = False,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each picture or frame to this file.")] = None,
    overlay: Annotated[Path | None, typer.Option(help="Draw outlines over each picture, into this folder.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Plot the pooled passing curve: .png, .svg or .pdf.")] = None,
) -> None:
    """Measure the size distribution of pellets in pictures, folders and videos."""
    if (mm_per_px is None) == (calibration is None):
        raise InputError("give the scale once, as --mm-per-px X or --calibration FILE; 'ferrosight calibrate' finds it")

    from ferrosight.cli import reports
    from ferrosight.cli.inputs import Failure, list_files, read_all
    from ferrosight.cli.options import check_destinations
    from ferrosight.cli.summary import Summary

    sieving = _sieving(sieves_mm, on_size_mm)
    analyser = _analyser(mm_per_px, calibration, method, model, region)
    files, failed = list_files(inputs), False
    if plot and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(f"{plot}: a plot's name must end in {', '.join(_PLOT_SUFFIXES)}")
    check_destinations([csv], [*inputs, calibration, model], [plot])
    summary = Summary(analyser, sieving) if plot or not as_json else None
    with ExitStack() as outputs, progress_bar() as bar:
        writers: list[reports.Write] = [reports.print_json] if as_json else []
        writers += [outputs.enter_context(reports.csv_writer(csv, sieving))] if csv else []
        writers += [reports.overlay_writer(overlay, analyser.region_px)] if overlay else []
        writers += [summary.add] if summary else []
        task = bar.add_task("Measuring", total=len(files))
        for files_done, item in read_all(files, every):
            if isinstance(item, Failure):
                complain(f"{item.path}: {item.cause}")
                failed = True
            else:
                result = reports.Result.of(item, analyser, sieving)
                for write in writers:
                    write(result)
            bar.update(task, completed=files_done)
    if summary and not as_json:
        summary.print()
    if summary and plot and not summary.plot(plot):
        complain(f"{plot}: there is no distribution to plot")
        failed = True
    raise typer.Exit(int(failed))


def _sieving(sieves_mm: str | None, on_size_mm: str | None) -> "Sieving":
    from pydantic import ValidationError

    from ferrosight.pellets.distribution import Sieving

    typed = {"sieves_mm": sieves_mm, "on_size_mm": on_size_mm and on_size_mm.replace("-", ",")}
    given = {key: numbers_in(text, f"--{key.replace('_', '-')}") for key, text in typed.items() if text}
    try:
        return Sieving.model_validate(given)
    except ValidationError as error:
        raise InputError(first_problem(error)) from error


def _analyser(
    mm_per_px: float | None, calibration: Path | None, method: Method, model: Path | None, region: str | None
) -> "Analyser":
    from ferrosight.cli.options import region_in
    from ferrosight.imaging.calibration import Calibration
    from ferrosight.pellets.analyser import Analyser, model_for

    scale = Calibration.load(calibration) if calibration else Calibration(mm_per_px=mm_per_px or 0)
    return Analyser(scale, model_for(method, model), method, region_in(region))
