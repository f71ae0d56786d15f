"""`ferrosight phases`."""

import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ferrosight.cli.console import complain, errors, printable, progress_bar
from ferrosight.errors import InputError, first_problem
from ferrosight.inference.device import AUTO, checked_device

if TYPE_CHECKING:
    from ferrosight.micrographs.analysis import Mapped
    from ferrosight.micrographs.field import Field
    from ferrosight.micrographs.results import Analysis

MAP_SUFFIX = ".phases.png"


def phases(
    inputs: Annotated[list[Path], typer.Argument(metavar="PICTURE|FOLDER...", readable=False)],
    model: Annotated[Path | None, typer.Option(help="An ONNX file from 'train phases'.")] = None,
    phases: Annotated[int | None, typer.Option(help="With no model: split grey levels into this many; 2.")] = None,
    um_per_px: Annotated[float | None, typer.Option(help="The scale, for sizes in µm.")] = None,
    strip_px: Annotated[int, typer.Option(help="Leave out a data strip of this height at the bottom.")] = 0,
    leave_out: Annotated[list[str] | None, typer.Option(help="Leave out a box: LEFT,TOP,RIGHT,BOTTOM.")] = None,
    least_grain_px: Annotated[int, typer.Option(help="Smaller areas are not counted as grains.")] = 10,
    bits: Annotated[int | None, typer.Option(help="Bits that the camera fills of a 16-bit picture.")] = None,
    device: Annotated[str, typer.Option(parser=checked_device, metavar="auto|cpu|cuda[:N]")] = AUTO,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each picture.")] = False,
    csv: Annotated[Path | None, typer.Option(help="Write the fields and the specimen to this CSV file.")] = None,
    summary: Annotated[Path | None, typer.Option(help="Write the fields and the specimen to this JSON file.")] = None,
    report: Annotated[Path | None, typer.Option(help="Write a report with overlays to this HTML file.")] = None,
    overlay: Annotated[Path | None, typer.Option(help="Write each phase map and overlay into this folder.")] = None,
) -> None:
    """Measure phase fractions and grains in the micrographs of one specimen."""
    from pydantic import ValidationError

    from ferrosight.archive.files import Failure, list_files
    from ferrosight.cli.options import check_destinations
    from ferrosight.micrographs.options import Options
    from ferrosight.micrographs.specimen import analyse_files

    try:
        options = Options(
            phases=phases,
            um_per_px=um_per_px,
            strip_px=strip_px,
            leave_out=leave_out or [],
            least_grain_px=least_grain_px,
            bits=bits,
        )
    except ValidationError as error:
        name, _, cause = first_problem(error).partition(":")
        raise InputError(f"--{name.partition('.')[0].replace('_', '-')}:{cause}") from error
    listed, named = list_files(inputs), set(inputs)
    paths = [
        path for path in listed if isinstance(path, Path) and (path in named or not path.name.endswith(MAP_SUFFIX))
    ]
    check_destinations((csv, summary, report), [*paths, model])
    writers = [_print_json] * as_json + ([_picture_writer(overlay)] if overlay else [])
    if report:
        from ferrosight.micrographs.reports import add_preview

        writers.append(add_preview)
    failed = []

    def on_field(field: Field, mapped: Mapped) -> None:
        for write in writers:
            write(field, mapped)
        bar.advance(task)

    def on_failure(name: object, cause: object) -> None:
        complain(f"{name}: {cause}")
        failed.append(name)
        bar.advance(task)

    with progress_bar() as bar:
        task = bar.add_task("Analysing", total=len(listed))
        for failure in (each for each in listed if isinstance(each, Failure)):
            on_failure(failure.path, failure.cause)
        files = [(printable(path), path) for path in paths]
        analysis = analyse_files(files, model, device, options, on_field, on_failure)
    if analysis:
        _write(analysis, csv, summary, report)
        if not as_json:
            _print_tables(analysis)
        for warning in analysis.warnings:
            errors.print(f"warning: {warning}")
    elif not failed:
        raise InputError("there are only phase maps here, and no micrographs")
    raise typer.Exit(int(bool(failed)))


def _print_json(_: Field, mapped: Mapped) -> None:
    print(json.dumps(mapped.result.model_dump(exclude={"overlay"})), flush=True)


def _picture_writer(folder: Path) -> Callable[[Field, Mapped], None]:
    from ferrosight.archive.files import OVERLAY_SUFFIX, unused_name
    from ferrosight.imaging.pictures import encode_jpeg
    from ferrosight.micrographs.drawing import draw_overlay, encode_map

    folder.mkdir(parents=True, exist_ok=True)
    used = Counter[str]()

    def write(field: Field, mapped: Mapped) -> None:
        stem, names = Path(mapped.result.image).stem, list(mapped.result.fractions_pct)
        name = unused_name(stem, used)
        (folder / f"{name}{MAP_SUFFIX}").write_bytes(encode_map(mapped.phase_map, names, field.strip_px))
        drawn = draw_overlay(field.picture, mapped.phase_map, names)
        (folder / f"{name}{OVERLAY_SUFFIX}").write_bytes(encode_jpeg(drawn))

    return write


def _write(analysis: Analysis, csv: Path | None, summary: Path | None, report: Path | None) -> None:
    if summary:
        text = analysis.model_dump_json(indent=1, exclude={"fields": {"__all__": {"overlay"}}})
        summary.write_text(text, "utf-8")
    if csv or report:
        from ferrosight.csv_text import csv_text
        from ferrosight.micrographs.reports import csv_rows, html_report

        if csv:
            csv.write_text(csv_text(csv_rows(analysis)), "utf-8", newline="")
        if report:
            report.write_text(html_report(analysis), "utf-8")


def _print_tables(analysis: Analysis) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    def table(first: str, *others: str) -> Table:
        columns = (Column(printable(name), justify="right", overflow="fold") for name in others)
        return Table(Column(first, overflow="fold"), *columns, box=None, pad_edge=False)

    def shown(value: float | None, form: str) -> str:
        return "-" if value is None else format(value, form)

    specimen, unit = analysis.specimen, analysis.unit
    fields = table("picture", *(f"{name} %" for name in analysis.colours), "quality")
    for field in analysis.fields:
        fields.add_row(field.image, *(f"{share:.2f}" for share in field.fractions_pct.values()), field.quality)
    whole = table(
        "phase", "mean %", "± 95%", "grains", "cut %", f"D50 {unit}", f"intercept {unit}", "circularity", "fractal"
    )
    for name, fraction in specimen.fractions.items():
        grains = specimen.grains[name]
        lengths = (shown(getattr(grains, f"{length}_{unit}"), ".4g") for length in ("d50", "mean_intercept"))
        shares = (shown(value, ".2f") for value in (fraction.mean_pct, fraction.half_width_95_pct))
        shapes = (shown(value, ".2f") for value in (grains.circularity, grains.fractal_dimension))
        whole.add_row(printable(name), *shares, str(grains.count), shown(grains.cut_pct, ".0f"), *lengths, *shapes)
    heading = (
        f"Specimen, over {specimen.field_count} fields:" if specimen.field_count > 1 else "One field gives no interval:"
    )
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 200
    for part in (printable(analysis.method), "", fields, "", heading, whole):
        console.print(part)
