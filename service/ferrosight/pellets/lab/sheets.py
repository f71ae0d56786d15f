"""Read the lab's own CSV or xlsx: one row for each sample, or one for each sieve."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ferrosight.errors import InputError, first_problem
from ferrosight.pellets.lab.cells import DateOrder, Numbers, Rows, Times, readings_of
from ferrosight.pellets.lab.samples import Sample, in_utc

Values = Literal["retained", "passing", "cumulative_retained"]

# The first that matches a heading decides.
_HEADINGS = {
    "ignored": r"total|\bsum\b|tare|gross|comment|remark|\bnote|\bd ?[159]0\b|analy[sz]|sieved|report|mesh",
    "delay": r"delay|\blag\b|transport",
    "station": r"station|\bdis[ck]\b|camera",
    "date": r"^(?!.*time).*\bdate\b",
    "time": r"time|sampled|\btaken\b",
    "passing": r"pass|finer|undersize",
    "cumulative_retained": r"\bcum",
    "retained": r"retain|mass|weight|\bgrams?\b|\bk?g\b",
    "sieve": r"sieve|aperture|\bsize\b|screen|opening|^mm$",
}
_PAN = re.compile(r"\b(pan|bottom|receiver)\b")
# Only these words may stand beside an aperture, or a column "SiO2" would be a 2 mm sieve.
_WORDS = r"(?:[ %()\[\]]|mm|g|pct|on|sieve|size|mass|weight|retained|pass|passing|cum\.?|cumulative)*"
_SIZE = r"\d+(?:[.,]\d+)?"
# "12.5", "+12.5 mm", "-5", or a fraction such as "12.5-16" or "-16+12.5".
_APERTURE = re.compile(rf"{_WORDS}([-+<>−])? ?({_SIZE})(?: ?(?:mm)? ?(?:[-+–/]|to|/\+) ?({_SIZE}))?{_WORDS}")
_UNIT = re.compile(r"[(\[]?(mm|k?g|%|s|sec|min|h|-)?[)\]]?")
_SECONDS_IN = {r"min(utes?|s)?\b": 60, r"(?<![a-z])h(ours?|rs?)?\b": 3600, r"(?<![a-z])s(ec|econds?)?\b": 1}
_PAN_MM = 0.0
_VALUES: tuple[Values, ...] = ("retained", "passing", "cumulative_retained")  # raw masses are the most exact


class SheetOptions(BaseModel):
    """For what the sheet does not say itself."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    station: str | None = Field(None, description="Station, or several joined by +")
    sampled_at: str | None = Field(None, description="Time of a sheet's only sample")
    delay_s: float = Field(0, description="Transport time from the camera to the sampler, s")
    span_s: float = Field(300, description="Camera time to compare, s")
    timezone: ZoneInfo | None = Field(None, description="Of times with no offset; by default the plant's")
    date_order: DateOrder | None = Field(None, description="For dates such as 03/04/2027")
    values: Values | None = Field(None, description="What the numbers under the sieves are")


@dataclass
class _Draft:
    line: int
    fields: dict[str, str]  # station, date, time and delay, as typed
    values: list[tuple[int, str, str]]  # line, sieve and value, as typed


def read_sheet(content: bytes, options: SheetOptions) -> list[Sample]:
    """All samples, or an error that names the line; never some of them."""
    tables = [(rows, top) for rows in readings_of(content) if (top := _header_row(rows)) is not None]
    if not tables:
        raise InputError(
            "no header row found. It needs a 'sieve' column with 'retained' or 'passing', or a column for each sieve. "
            "Save the file as xlsx or as CSV in UTF-8"
        )
    if not content.startswith(b"PK"):
        tables = [max(tables, key=lambda table: len(table[0][table[1]]))]
    samples = [sample for rows, top in tables for sample in _read_table(rows, top, options)]
    if not samples:
        raise InputError("there is a header but no sample under it")
    return samples


def _plain(cell: str) -> str:
    return cell.lower().replace("_", " ")


def _role(heading: str) -> str | None:
    return next((role for role, words in _HEADINGS.items() if re.search(words, _plain(heading))), None)


def _is_sieve(cell: str) -> bool:
    text = _plain(cell)
    return bool(_PAN.search(text) or _APERTURE.fullmatch(text)) and _role(cell) not in ("ignored", "station")


def _header_row(rows: Rows) -> int | None:
    for index, row in enumerate(rows):
        roles = {_role(cell) for cell in row}
        if ("sieve" in roles and roles & {*_VALUES}) or (roles & {"time", "date"} and sum(map(_is_sieve, row)) >= 2):
            return index
    return None


def _read_table(rows: Rows, top: int, options: SheetOptions) -> Iterator[Sample]:
    header, first = rows[top], top + 1
    if rows[first:] and all(_UNIT.fullmatch(cell.lower()) for cell in rows[first]):
        units = [unit if unit in ("min", "h") else "" for unit in (cell.lower().strip("()[]") for cell in rows[first])]
        header, first = [f"{cell} {unit}".strip() for cell, unit in zip_longest(header, units, fillvalue="")], first + 1
    sieve_columns = [column for column, cell in enumerate(header) if _is_sieve(cell)]
    is_wide = len(sieve_columns) >= 2
    for cell in header if is_wide else ():
        if re.search(r"\d ?mm", cell.lower()) and not _is_sieve(cell) and not _role(cell):
            raise InputError(f"line {top + 1}: the heading {cell!r} looks like a sieve, but is not understood")
    columns: dict[str, int] = {}
    for column, cell in enumerate(header):
        if (role := _role(cell)) and not (is_wide and column in sieve_columns):
            columns.setdefault(role, column)
    fields = {"station": options.station or "", "time": options.sampled_at or "", "date": "", "delay": ""}
    titles, delay_heading = _title_fields(rows[:top])
    if options.sampled_at:
        titles.pop("date", None)
    fields |= {role: value for role, value in titles.items() if not fields[role]}
    delay_heading = header[columns["delay"]] if "delay" in columns else delay_heading
    if is_wide:
        kind = options.values or _kind_of_columns([header[column] for column in sieve_columns], rows[:top])
    else:
        kind = next(name for name in (options.values, *_VALUES) if name in columns)

    drafts: list[_Draft] = []
    for line, short_row in enumerate(rows[first:], first + 1):
        row = short_row + [""] * (len(header) - len(short_row))
        if any(row[len(header) :]):
            raise InputError(f"line {line}: more cells than headings; are decimal commas and separators mixed up?")
        if is_wide:
            values = [(line, header[column], row[column]) for column in sieve_columns]
        else:
            values = [(line, row[columns["sieve"]], row[columns[kind]])]
        is_summary = any(re.match(r"(sub)?total|sum\b|average|mean\b", _plain(cell)) for cell in row)
        if (
            short_row == header
            or is_summary
            or not any(value or (not is_wide and _is_sieve(s)) for _, s, value in values)
        ):
            continue
        typed = {role: row[columns[role]] for role in fields if role in columns and row[columns[role]]}
        # Merged cells and lazy typists leave the repeats of a station or date empty.
        for changed, its_own in (("date", "time"), ("station", "delay")):
            if its_own in columns and typed.get(changed, fields[changed]) != fields[changed]:
                fields = fields | {its_own: ""}
        fields = fields | typed
        if is_wide and ("time" if "time" in columns else "date") not in typed:
            raise InputError(f"line {line}: the sample has no time")
        if is_wide or not drafts or fields != drafts[-1].fields:
            drafts.append(_Draft(line, fields, []))
        drafts[-1].values += values

    numbers = Numbers(cell for draft in drafts for _, *cells in draft.values for cell in cells)
    times = Times((draft.fields["date"] or draft.fields["time"] for draft in drafts), options.date_order)
    for draft in _gathered(drafts) if not is_wide else drafts:
        curve = _read_values(draft, kind, numbers)
        with _at_line(draft.line):
            station, day, moment, delay = (draft.fields[role] for role in ("station", "date", "time", "delay"))
            if not station or not (day or moment):
                raise InputError("the sample needs a station and a time: add columns, or give station and sampled_at")
            delay_s = _read_delay(delay, delay_heading, numbers) if delay else options.delay_s
            yield Sample.model_validate(
                {
                    "stations": re.split(r"\s*[+,;&/]\s*", station),
                    "sampled_at": in_utc(times.read(f"{day} {moment}".strip()), options.timezone),
                    "delay_s": delay_s,
                    "span_s": options.span_s,
                    **curve,
                }
            )


def _read_delay(cell: str, heading: str, numbers: Numbers) -> float:
    """The cell's own unit wins over the heading's."""
    for text in (cell.lower(), _plain(heading)):
        for unit, seconds in _SECONDS_IN.items():
            if re.search(unit, text):
                return numbers.read(re.sub(unit, "", cell.lower())) * seconds
    return numbers.read(cell)


def _gathered(drafts: list[_Draft]) -> list[_Draft]:
    """A table may be sorted by sieve, which scatters each sample's rows."""
    by_fields: dict[tuple[str, ...], _Draft] = {}
    for draft in drafts:
        by_fields.setdefault(tuple(draft.fields.values()), _Draft(draft.line, draft.fields, [])).values += draft.values
    return list(by_fields.values())


def _title_fields(rows: Rows) -> tuple[dict[str, str], str]:
    """What rows such as "Station: disc-1" above the header say, and the delay's own label."""
    fields, delay_label = {}, ""
    for row in rows:
        filled = [cell for cell in row if cell]
        for cell, following in zip(filled, [*filled[1:], ""], strict=False):
            label, _, value = cell.partition(":")
            role = _role(label)
            if role in ("station", "date", "time", "delay") and re.fullmatch(r"[\D]{1,24}", label):
                fields[role] = value.strip() or following
                delay_label = label if role == "delay" else delay_label
    return fields, delay_label


def _kind_of_columns(headings: list[str], titles: Rows) -> Values:
    for cells in (headings, [cell for row in titles for cell in row]):
        said = [kind for kind in _VALUES if kind in map(_role, cells)]
        if len(said) == 1:
            return said[0]
    if any(re.search(rf"{_PAN.pattern}|^[+>]", _plain(heading)) for heading in headings):
        return "retained"
    raise InputError("the headings do not say what the numbers are: give values=retained or values=passing")


def _read_values(draft: _Draft, kind: Values, numbers: Numbers) -> dict[str, object]:
    by_sieve: dict[float, float] = {}
    for line, sieve, value in draft.values:
        with _at_line(line):
            aperture = _APERTURE.fullmatch(_plain(sieve))
            # Under retained masses, "-5 mm" is what passed the 5 mm sieve.
            if aperture and aperture[3] and kind != "passing":  # a fraction lies on the finer of its sieves
                sieve_mm = min(numbers.read(size, may_be_thousands=False) for size in aperture.group(2, 3))
            elif _PAN.search(_plain(sieve)) or (aperture and kind != "passing" and aperture[1] in ("-", "<", "−")):
                sieve_mm = _PAN_MM
            elif aperture and not aperture[3]:
                sieve_mm = numbers.read(aperture[2], may_be_thousands=False)
            else:
                raise InputError(f"{sieve!r} is not a sieve aperture in mm, nor 'pan'")
            if sieve_mm == _PAN_MM and kind != "retained":
                continue
            if sieve_mm in by_sieve:
                raise InputError(f"the sample has the sieve {sieve!r} twice")
            if not value:
                raise InputError(f"there is no value for {sieve!r}; write 0 if there was none")
            by_sieve[sieve_mm] = numbers.read(value, may_be_thousands=kind == "retained")
    pan = by_sieve.pop(_PAN_MM, None)
    if len(by_sieve) < 2:
        raise InputError(f"line {draft.line}: this station and time have fewer than two sieves")
    if kind == "retained":
        return {"sieves_mm": [*by_sieve], "retained_g": [*by_sieve.values()], "pan_g": pan}
    return {"sieves_mm": [*by_sieve], "passing_pct": [v if kind == "passing" else 100 - v for v in by_sieve.values()]}


@contextmanager
def _at_line(line: int) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise InputError(f"line {line}: {first_problem(error)}") from error
    except InputError as error:
        raise InputError(f"line {line}: {error}") from error
