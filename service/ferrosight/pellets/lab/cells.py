"""Rows of cells from CSV or xlsx, and the numbers and times that people type in them."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Literal, cast

from dateutil import parser

from ferrosight.errors import InputError

MOST_ROWS, MOST_COLUMNS, MOST_UNPACKED_MB = 50_000, 100, 100

Rows = list[list[str]]
DateOrder = Literal["dmy", "mdy"]

_SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)(e[+-]?\d+)?")
_UNIT = re.compile(r"[\s'’]|(%|mm|g)$")  # noqa: RUF001
_SLASHED_DATE = re.compile(r"\s*(\d{1,2})[/-](\d{1,2})[/-]\d{2,4}")


def readings_of(content: bytes) -> Iterator[Rows]:
    """Each way to read the file as rows: a workbook's sheets, or text split at each separator."""
    if content.startswith(b"PK"):
        yield from _worksheets(content)
        return
    text = content.decode("utf-8-sig", errors="replace")
    for separator in ";\t,|":
        try:
            yield _rows(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"not a readable CSV file ({error})") from error


def _worksheets(content: bytes) -> list[Rows]:
    import openpyxl  # slow to import, and seldom needed

    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(content)).infolist()) > MOST_UNPACKED_MB * 1e6:
            raise InputError(f"the workbook unpacks to more than {MOST_UNPACKED_MB} MB")
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs write wrong ones
        return [_rows([_shown(cell.value, cell.number_format) for cell in row] for row in sheet) for sheet in sheets]
    except InputError:
        raise
    except Exception as error:  # openpyxl raises many kinds
        raise InputError(f"not a readable xlsx workbook ({error})") from error


def _shown(value: object, number_format: str | None) -> str:
    """Fractions get six decimals, so that their point is never taken for a thousands separator."""
    if isinstance(value, float) or (isinstance(value, int) and "%" in (number_format or "")):
        return f"{value * (100 if '%' in (number_format or '') else 1):.6f}"
    if isinstance(value, datetime) and value.time() == time() and "h" not in (number_format or "").lower():
        return value.date().isoformat()
    return "" if value is None else value.isoformat() if isinstance(value, date | time) else str(value)


def _rows(raw: Iterable[Iterable[str]]) -> Rows:
    rows = [[" ".join(cell.split()) for cell in islice(row, MOST_COLUMNS)] for row in islice(raw, MOST_ROWS + 1)]
    if len(rows) > MOST_ROWS:
        raise InputError(f"it has more than {MOST_ROWS} rows")
    return rows


class Numbers:
    """Reads numbers with the decimal mark that the rest of the file shows."""

    def __init__(self, cells: Iterable[str]) -> None:
        bare = (self._bare(cell) for cell in cells)
        clear = [text for text in bare if re.fullmatch(r"[\d.,]*[.,]\d+", text) and not _GROUPED.fullmatch(text)]
        marks = {re.sub(r"\d", "", text)[-1] for text in clear if text.count(re.sub(r"\d", "", text)[-1]) == 1}
        self._decimal = marks.pop() if len(marks) == 1 else None

    @staticmethod
    def _bare(cell: str) -> str:
        return _UNIT.sub("", cell.lower())

    def read(self, cell: str, may_be_thousands: bool = True) -> float:
        text = self._bare(cell)
        if _NUMBER.fullmatch(text):
            marks = re.sub(r"[^.,]", "", text)
            decimal = marks[-1] if marks and marks.count(marks[-1]) == 1 else None
            if may_be_thousands and _GROUPED.fullmatch(text) and not (decimal := self._decimal):
                raise InputError(f"{cell!r} may be a decimal or thousands: write it with no thousands separator")
            whole, _, fraction = text.partition(decimal or " ")
            if re.fullmatch(r"[+-]?(\d*|\d{1,3}([.,]\d{3})+)(e[+-]?\d+)?", whole):
                return float(re.sub("[.,]", "", whole) + (f".{fraction}" if fraction else ""))
        raise InputError(f"{cell!r} is not a number")


class Times:
    """Reads dates with the order of day and month that the rest of the file shows."""

    def __init__(self, cells: Iterable[str], order: DateOrder | None) -> None:
        pairs = [(int(found[1]), int(found[2])) for cell in cells if (found := _SLASHED_DATE.match(cell))]
        shown = {name for name, part in (("dmy", 0), ("mdy", 1)) if any(pair[part] > 12 for pair in pairs)}
        self._order = order or (shown.pop() if len(shown) == 1 else None)

    def read(self, cell: str) -> datetime:
        if re.fullmatch(r"[3-7]\d{4}[.,]\d+", cell):  # a spreadsheet's date that has lost its format
            return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(cell.replace(",", ".")) * 86400))
        slashed = _SLASHED_DATE.match(cell)
        if slashed and not self._order and int(slashed[1]) != int(slashed[2]):
            raise InputError(f"{cell!r} may have its day or its month first: give date_order=dmy or mdy")
        day_first = self._order == "dmy" if slashed else not re.match(r"\d{4}", cell)
        # dateutil reads "UTC+1" as POSIX does, one hour behind; people mean ahead.
        text = re.sub(r"\s*\(?(?:UTC|GMT)\s*([+-]\d[\d:]*)\)?", r" \1", cell, flags=re.IGNORECASE)
        try:
            # What is missing would be filled in from the default, so two defaults show it.
            first, second = (
                parser.parse(text, default=default, dayfirst=day_first, tzinfos=_only_offsets)
                for default in (datetime(2001, 1, 1, 1), datetime(2002, 3, 2, 2))  # noqa: DTZ001
            )
        except InputError:
            raise
        except (ValueError, OverflowError) as error:
            raise InputError(f"{cell!r} is not a date and time; write it as 2027-01-31 14:05") from error
        if first != second:
            raise InputError(f"{cell!r} needs both a whole date and a time of day, such as 2027-01-31 14:05")
        return cast(datetime, first)


def _only_offsets(name: str | None, offset_s: int | None) -> int | None:
    if name and offset_s is None:
        raise InputError(f"the zone {name!r} means different times in different places: write an offset, or none")
    return offset_s
