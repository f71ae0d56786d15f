"""`ferrosight measure`."""

from contextlib import ExitStack, closing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ferrosight.cli.console import complain, numbers_in, positive, progress_bar, tell
from ferrosight.errors import InputError, first_problem
from ferrosight.inference.device import AUTO, CPU, checked_device, usable_cores
from ferrosight.pellets.method import Method

if TYPE_CHECKING:
    from ferrosight.archive.files import Failure
    from ferrosight.archive.job import Job
    from ferrosight.archive.run import Run
    from ferrosight.cli.reports import Write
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
    recursive: Annotated[bool, typer.Option("--recursive", "-r", help="Take the files of subfolders too.")] = False,
    device: Annotated[str, typer.Option(parser=checked_device, metavar="auto|cpu|cuda[:N]")] = AUTO,
    jobs: Annotated[int | None, typer.Option(min=1, max=1024, help="Cores to use; all by default.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Measure on this Dask cluster.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each picture or frame.")] = False,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each picture or frame to this file.")] = None,
    overlay: Annotated[Path | None, typer.Option(help="Draw outlines over each picture, into this folder.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Plot the pooled passing curve: .png, .svg or .pdf.")] = None,
) -> None:
    """Measure the size distribution of pellets in pictures, folders and videos.

    After an interruption, the same command goes on where it stopped, and writes all its output again.
    """
    if (mm_per_px is None) == (calibration is None):
        raise InputError("give the scale once, as --mm-per-px X or --calibration FILE; 'ferrosight calibrate' finds it")
    if scheduler is not None and not scheduler.strip():
        raise InputError("--scheduler: give its address, such as tcp://HOST:8786")
    if scheduler and jobs:
        raise InputError("--jobs is for this machine's cores; a cluster's workers use all their threads")
    if scheduler and not find_spec("distributed"):
        raise InputError("--scheduler needs Dask: run pip install '.[dask]' in Ferrosight's folder")
    if plot and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(f"{plot}: a plot's name must end in {', '.join(_PLOT_SUFFIXES)}")

    from ferrosight.archive.files import list_files
    from ferrosight.archive.job import Job
    from ferrosight.cli import reports
    from ferrosight.cli.options import check_destinations, region_in
    from ferrosight.cli.summary import Summary
    from ferrosight.imaging.calibration import Calibration

    scale = Calibration.load(calibration) if calibration else Calibration(mm_per_px=mm_per_px or 0)
    sieving = _sieving(sieves_mm, on_size_mm)
    job = Job(scale, sieving, method, model, region_in(region), device, lists_pellets=as_json, draws=bool(overlay))
    check_destinations([csv], [*inputs, calibration, model], [plot])
    files = list_files(inputs, recursive)
    summary = Summary(sieving, prints=not as_json)
    with ExitStack() as stack:
        run = _start(stack, job, inputs, every, overlay, jobs or usable_cores(), scheduler)
        writers: list[Write] = [reports.print_json] if as_json else []
        writers += [stack.enter_context(reports.csv_writer(csv, sieving))] if csv else []
        writers += [summary.add] if plot or not as_json else []
        failed = _write_all(run, files, writers)
        summary.finish()
        if plot and not summary.plot(plot):
            complain(f"{plot}: there is no distribution to plot")
            failed = True
        run.journal.discard()
    raise typer.Exit(int(failed))


def _start(
    stack: ExitStack, job: Job, inputs: list[Path], every: int, overlay: Path | None, cores: int, address: str | None
) -> Run:
    import cv2

    from ferrosight.archive.job import Meter
    from ferrosight.archive.journal import Journal, journal_path
    from ferrosight.archive.run import Run
    from ferrosight.archive.workers import Threads, Workers
    from ferrosight.imaging.pictures import is_picture

    # A core for each picture is quicker than all cores for each in turn, unless there is only one.
    is_one_picture = len(inputs) == 1 and inputs[0].is_file() and is_picture(inputs[0])
    workers: Workers
    if address is None:
        cv2.setNumThreads(threads := cores if is_one_picture else 1)
        meter = Meter(job, threads)
        workers = Threads(meter, cores)
    else:
        from ferrosight.archive.cluster import Cluster

        meter = Meter(replace(job, device=CPU), threads=1)  # only to check the model, and to name it
        workers = Cluster(address, job, tell)
    stack.enter_context(closing(workers))
    if overlay:
        overlay.mkdir(parents=True, exist_ok=True)
    journal = Journal(None if is_one_picture else journal_path(meter, inputs, every), tell)
    return Run(workers, stack.enter_context(closing(journal)), every, overlay)


def _write_all(run: Run, files: list[Path | Failure], writers: list[Write]) -> bool:
    """Whether any file failed."""
    from numba.core.event import install_listener

    from ferrosight.archive.files import Failure
    from ferrosight.cli.compiling import CompilingNote
    from ferrosight.inference.model import DeviceFailure

    failed = False
    try:
        with progress_bar() as bar, install_listener("numba:compile", CompilingNote(bar)):
            task = bar.add_task("Measuring", total=len(files))
            for outcome in run.measure(files):
                if isinstance(outcome, Failure):
                    complain(f"{outcome.path}: {outcome.cause}")
                    failed = True
                    continue
                for write in writers:
                    write(outcome)
                bar.update(task, completed=outcome.place.files_done)
    except (KeyboardInterrupt, OSError, DeviceFailure) as error:
        if run.journal.is_open and not isinstance(error, BrokenPipeError):
            tell("The output is incomplete. Run the same command to go on from here.")
        if isinstance(error, DeviceFailure):
            raise OSError(str(error)) from error  # which `main` prints as one line
        raise
    return failed


def _sieving(sieves_mm: str | None, on_size_mm: str | None) -> Sieving:
    from pydantic import ValidationError

    from ferrosight.pellets.distribution import Sieving

    typed = {"sieves_mm": sieves_mm, "on_size_mm": on_size_mm and on_size_mm.replace("-", ",")}
    given = {key: numbers_in(text, f"--{key.replace('_', '-')}") for key, text in typed.items() if text}
    try:
        return Sieving.model_validate(given)
    except ValidationError as error:
        raise InputError(first_problem(error)) from error
