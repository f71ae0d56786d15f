"""`ferrosight evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from ferrosight.cli.console import printable
from ferrosight.cli.training_options import Labels, Rest, Scale, check_out, need_train_extra, say


def evaluate(
    model: Annotated[Path, typer.Argument(help="A pellets, scrap or phases model.")],
    pictures: Annotated[Path, typer.Argument(help="A folder of labelled pictures.")],
    labels: Labels = None,
    rest: Rest = None,
    mm_per_px: Scale = None,
    beside: Annotated[Path | None, typer.Option(help="The model in use; for pellets, the bundled one.")] = None,
    out: Annotated[Path, typer.Option(help="The report to write.")] = Path("evaluation.html"),
    quick: Annotated[bool, typer.Option("--quick", help="Leave out a phases model's robustness tables.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Score a model on labelled pictures, beside the one in use, and write a report with the worst pictures."""
    need_train_extra()
    check_out(out, ".html")
    from ferrosight_export.evaluation.run import evaluate_model
    from ferrosight_export.labels import collection

    def read(**options: Any) -> collection.Collection:
        found = collection.read_collection(pictures, labels, collection.Rest(rest) if rest else None, **options)
        for line in found.report():
            say(line)
        return found

    result = evaluate_model(model, beside, read, mm_per_px, not quick)
    out.write_text(result.html(), encoding="utf-8", errors="replace")
    for line in (*result.warnings, f"Wrote {out}"):
        say(line)
    if as_json:
        print(json.dumps({"pictures": result.pictures, "scores": result.scores, "tables": result.tables}))
        return
    print(printable(" " * 44 + "".join(f"{name:>24}" for name in result.models)))
    for title, row in result.rows().items():
        print(printable(f"{title:44}" + "".join(f"{row.get(name, '–'):>24}" for name in result.models)))
