"""CSV that a spreadsheet opens as it was meant."""

import csv
import io
import re
from collections.abc import Iterable

# Spreadsheets skip leading blanks. One that splits at semicolons or tabs begins a new cell after those too.
_FORMULA_START = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")
BYTE_ORDER_MARK = "\ufeff"  # without it, Excel does not read UTF-8


def safe_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe. Numbers stay numbers."""
    return _FORMULA_START.sub(r"\1'", value) if isinstance(value, str) else value


def csv_line(row: Iterable[object]) -> str:
    """None is an empty cell."""
    line = io.StringIO()
    csv.writer(line).writerow(map(safe_cell, row))
    return line.getvalue()


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """A whole file, to be written as UTF-8 with `newline=""`."""
    return BYTE_ORDER_MARK + "".join(map(csv_line, rows))
