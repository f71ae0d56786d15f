"""A specimen's analysis as a spreadsheet and as a page."""

from collections.abc import Iterator

from ferrosight.micrographs.analysis import Mapped
from ferrosight.micrographs.drawing import draw_overlay
from ferrosight.micrographs.field import Field
from ferrosight.micrographs.results import Analysis
from ferrosight.micrographs.statistics import Grains
from ferrosight.pages import data_url, render

_PREVIEW_PX = 1280


def add_preview(field: Field, mapped: Mapped) -> None:
    overlay = draw_overlay(field.picture, mapped.phase_map, list(mapped.result.fractions_pct), _PREVIEW_PX)
    mapped.result.overlay = data_url(overlay, _PREVIEW_PX)


def csv_rows(analysis: Analysis) -> Iterator[list[object]]:
    """A row for each field and phase, then one for each phase of the specimen."""
    other_unit = "_px" if analysis.unit == "um" else "_um"
    figures = [name for name in Grains.model_fields if name != "contacts_pct" and not name.endswith(other_unit)]
    contacts = [f"contact_{name}_pct" for name in analysis.colours]

    def cells(grains: Grains) -> list[object]:
        shares = [grains.contacts_pct.get(name) for name in analysis.colours]
        return [*(getattr(grains, name) for name in figures), *shares, analysis.method]

    spread = ["sd_pct", "half_width_95_pct"]
    yield [
        "scope",
        "image",
        "phase",
        "quality",
        "fraction_pct",
        *spread,
        "fields",
        *figures,
        *contacts,
        "method",
        "warnings",
    ]
    for field in analysis.fields:
        for name, share_pct in field.fractions_pct.items():
            row = ["field", field.image, name, field.quality, share_pct, None, None, 1]
            yield [*row, *cells(field.grains[name]), " ".join(field.warnings)]
    specimen = analysis.specimen
    for name, each in specimen.fractions.items():
        row = ["specimen", None, name, analysis.quality, each.mean_pct, each.sd_pct, each.half_width_95_pct]
        yield [*row, specimen.field_count, *cells(specimen.grains[name]), " ".join(analysis.warnings)]


def html_report(analysis: Analysis) -> str:
    return render("ferrosight.micrographs", "phases.html", analysis=analysis)
