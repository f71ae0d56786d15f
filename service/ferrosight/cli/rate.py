"""`ferrosight rate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ferrosight.cli.console import complain, positive, printable, progress_bar
from ferrosight.errors import InputError
from ferrosight.inference.device import AUTO, checked_device

if TYPE_CHECKING:
    from ferrosight.archive.files import Failure
    from ferrosight.arrays import Array
    from ferrosight.scrap.findings import Rating, Verdict
    from ferrosight.scrap.rating import Rater


def rate(
    inputs: Annotated[list[Path], typer.Argument(metavar="PICTURE|FOLDER...", readable=False)],
    model: Annotated[Path | None, typer.Option(help="An ONNX file from 'train grades' or 'train scrap'.")] = None,
    rules: Annotated[Path | None, typer.Option(help="A TOML file of grades and deductions.")] = None,
    declared: Annotated[str | None, typer.Option(help="The grade that the supplier declared.")] = None,
    region: Annotated[str | None, typer.Option(help="Corners of the wagon's bed: 'X,Y X,Y X,Y ...'.")] = None,
    mm_per_px: Annotated[float | None, typer.Option(callback=positive, help="Scale at the load's surface.")] = None,
    multi_scale: Annotated[bool, typer.Option("--multi-scale", help="Average three sizes, and mirror images.")] = False,
    allow_simulated_model: Annotated[
        bool, typer.Option("--allow-simulated-model", help="Use a model that has seen no real scrap.")
    ] = False,
    device: Annotated[str, typer.Option(parser=checked_device, metavar="auto|cpu|cuda[:N]")] = AUTO,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each picture.")] = False,
    verdict: Annotated[Path | None, typer.Option(help="Write the load's verdict to this JSON file.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each picture to this file.")] = None,
    report: Annotated[Path | None, typer.Option(help="Write the load's printable report to this HTML file.")] = None,
) -> None:
    """Rate pictures of scrap, and propose a grade for them as the layers of one load, from the top down."""
    import json

    from ferrosight.archive.files import Failure, list_files
    from ferrosight.cli.options import check_destinations, region_in
    from ferrosight.scrap.loads import MAIN_CAMERA
    from ferrosight.scrap.rating import digest_of
    from ferrosight.scrap.report import Exhibit, layers_csv, report_html
    from ferrosight.scrap.verdict import judge

    region_px, rater = region_in(region), _rater(model, rules, multi_scale, allow_simulated_model, device)
    check_destinations((verdict, csv, report), (*inputs, model, rules))
    files, exhibits = list_files(inputs), list[Exhibit]()
    # A refused picture stands for a layer that nobody saw. A repeated one counts once.
    layers: dict[str, Rating] = {}
    failed = False
    with progress_bar() as bar:
        for item in bar.track(map(_read, files), len(files), description="Rating"):
            if isinstance(item, Failure):
                complain(f"{item.path}: {item.cause}")
                layers[printable(item.path)], failed = rater.unreadable(), True
                continue
            path, picture = item
            name, rated, digest = printable(path), rater.rate(picture, region_px, mm_per_px), digest_of(picture)
            note = "It repeats an earlier picture, and counts once." * (digest in layers)
            rating = layers.setdefault(digest, rated.rating)
            exhibits.append(Exhibit.of(name, rating, picture, rated.mask, note) if report else Exhibit(name, rating))
            line = json.dumps({"image": str(path), **rating.model_dump(mode="json")})
            print(line if as_json else f"{name}: {printable(_in_words(rating))} {note}".rstrip(), flush=True)
    proposal = judge({MAIN_CAMERA: list(layers.values())}, rater.rules, declared)
    if not as_json:
        print("", *map(printable, _verdict_lines(proposal)), sep="\n")
    if verdict:
        verdict.write_text(proposal.model_dump_json(indent=2) + "\n", "utf-8")
    if csv:
        csv.write_text(layers_csv(exhibits), "utf-8", newline="")
    if report:
        report.write_text(report_html(proposal, exhibits), "utf-8")
    raise typer.Exit(int(failed))


def _rater(path: Path | None, rules: Path | None, multi_scale: bool, allow_simulated: bool, device: str) -> Rater:
    import ferrosight_models

    from ferrosight.config.scrap import read_rules
    from ferrosight.inference.card import GradesCard, ScrapCard
    from ferrosight.inference.model import Model
    from ferrosight.scrap.rating import Rater, ScrapModel, refuse_simulated
    from ferrosight.scrap.rules import Rules

    model: ScrapModel = Model(path or ferrosight_models.SCRAP, ScrapCard, GradesCard, device=device)
    if not allow_simulated:
        try:
            refuse_simulated(model)
        except InputError as error:
            raise InputError(f"{error}. To try it all the same, add --allow-simulated-model") from None
    return Rater(model, read_rules(rules) if rules else Rules(), multi_scale)


def _read(file: Path | Failure) -> tuple[Path, Array] | Failure:
    """Never a video, whose frames are not layers."""
    from ferrosight.archive.files import Failure
    from ferrosight.imaging.pictures import read_picture

    if isinstance(file, Failure):
        return file
    try:
        return file, read_picture(file)
    except InputError as error:
        return Failure(file, str(error))


def _largest(shares_pct: dict[str, float], count: int) -> str:
    largest = sorted(shares_pct.items(), key=lambda pair: -pair[1])[:count]
    return ", ".join(f"{name} {share:.1f}%" for name, share in largest if share >= 0.05)


def _in_words(rating: Rating) -> str:
    from ferrosight.scrap.findings import WORDS

    words = [f"{rating.status}. {rating.detail}"] * bool(rating.reason)
    words += [f"{rating.grade}."] * bool(rating.grade)
    words += [f"Likeliest {rating.likeliest}."] * bool(rating.likeliest and not rating.grade)
    words += [f"Confidence {rating.confidence:.2f}."] if rating.confidence else []
    words += [f"By area {_largest(rating.area_pct, 3)}."] if rating.area_pct else []
    return " ".join([*words, *(f"ALARM: {WORDS[each.kind].lower()} at {each.box_px} px." for each in rating.hazards)])


def _verdict_lines(verdict: Verdict) -> list[str]:
    from ferrosight.scrap.findings import WORDS

    lines = ["SIMULATED MODEL: it has seen no real scrap."] * verdict.simulated_model
    lines += [f"As one load, proposed grade: {verdict.grade or 'none'}", f"  {verdict.rule}"]
    if verdict.deduction_pct is not None:
        lines += [f"Proposed deduction: {verdict.deduction_pct:g}%"]
        lines += [f"  {part.pct:g}%  {part.rule}" for part in verdict.deductions]
    for basis, shares_pct in (("area", verdict.area_pct), ("mass", verdict.mass_pct)):
        lines += [f"By {basis}: {_largest(shares_pct, len(shares_pct))}"] if shares_pct else []
    lines += [f"Flag: {WORDS[flag]}" for flag in verdict.flags]
    lines += [f"ALARM: {WORDS[alarm].lower()}" for alarm in verdict.alarms]
    return [
        *lines,
        f"{WORDS[verdict.hazards]} ({verdict.hazards})",
        *(WORDS[what] for what in verdict.unchecked),
        f"Model {verdict.model}, rules {verdict.rules}",
    ]
