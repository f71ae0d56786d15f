"""A load's printable report, and its row in a table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any, Self

from ferrosight.arrays import Array
from ferrosight.csv_text import csv_line, csv_text
from ferrosight.pages import data_url, render
from ferrosight.scrap.drawing import colour_of, draw_layer
from ferrosight.scrap.findings import WORDS, Rating, Verdict
from ferrosight.scrap.loads import Load, LoadSummary

_WIDTH_PX, _ALARM_WIDTH_PX = 720, 1280
_LINE_END = "\r\n"
_SHARES = ("area_pct", "mass_pct")
_LAYER_COLUMNS = [name for name in Rating.model_fields if name not in (*_SHARES, "detail", "region")]


def shown_width_px(rating: Rating) -> int:
    return _ALARM_WIDTH_PX if rating.hazards else _WIDTH_PX


@dataclass(frozen=True)
class Exhibit:
    """One picture of a report. It holds no pixels, so that a long load takes little memory."""

    name: str
    rating: Rating
    note: str = ""
    plain: str | None = None
    drawn: str | None = None

    @classmethod
    def of(
        cls, name: str, rating: Rating, picture: Array, mask: bytes | None, note: str = "", rated_width_px: int = 0
    ) -> Self:
        """Colours hide the scrap, so a picture with a mask is also shown bare."""
        width_px = shown_width_px(rating)
        drawn = data_url(draw_layer(picture, rating, mask, width_px, rated_width_px))
        return cls(name, rating, note, data_url(picture, width_px) if mask else None, drawn)


def report_html(verdict: Verdict, exhibits: Sequence[Exhibit], load: Load | None = None, zone: tzinfo = UTC) -> str:
    return render(
        "ferrosight.scrap",
        "load.html",
        verdict=verdict,
        exhibits=exhibits,
        load=load,
        words=WORDS,
        colour_of=colour_of,
        when=lambda time: local_time(time, zone),
        weight=lambda kg: "not known" if kg is None else f"{kg:,.1f} kg".replace(",", "\u202f").replace(".0 ", " "),
    )


def local_time(time: datetime, zone: tzinfo) -> str:
    return f"{time.astimezone(zone):%Y-%m-%d %H:%M:%S %Z}"


def loads_csv(loads: Iterable[LoadSummary]) -> str:
    return _csv(map(vars, loads), [name for name in LoadSummary.model_fields if name not in _SHARES])


def layers_csv(exhibits: Sequence[Exhibit]) -> str:
    return _csv(({"image": each.name, **vars(each.rating)} for each in exhibits), ["image", *_LAYER_COLUMNS])


def _csv(records: Iterable[dict[str, Any]], fields: Sequence[str]) -> str:
    """After the fields come the shares of each class that any of the records has. Only the lines are kept."""
    columns, lines = dict[tuple[str, str], None](), []
    for record in records:
        shares = {(name, field): pct for field in _SHARES for name, pct in (record[field] or {}).items()}
        columns |= dict.fromkeys(shares)
        line = csv_line([*(_cell(record[field]) for field in fields), *map(shares.get, columns)])
        lines.append((line.removesuffix(_LINE_END), len(columns)))
    heading = csv_text([[*fields, *map("_".join, columns)]])
    return "".join([heading, *(line + "," * (len(columns) - width) + _LINE_END for line, width in lines)])


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return " ".join(str(getattr(each, "kind", each)) for each in value) if isinstance(value, list) else value
