"""What `measure` writes for each picture: JSON and CSV."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ferrosight.archive.run import Measured
from ferrosight.cli.console import printable
from ferrosight.csv_text import BYTE_ORDER_MARK, csv_line
from ferrosight.pellet_classes import CLASS_NAMES
from ferrosight.pellets.distribution import Sieving

_FIGURES = ("count", "d10_mm", "d50_mm", "d90_mm", "mean_diameter_mm", "undersize_pct", "on_size_pct", "oversize_pct")

Write = Callable[[Measured], None]


def print_json(measured: Measured) -> None:
    place, result = measured.place, measured.result
    line = {
        "image": str(place.path),
        **({} if place.frame is None else {"frame": place.frame, "time_s": place.time_s}),
        "quality": result.quality,
        "reason": result.reason,
        "detail": result.detail,
        "model": result.model,
        "device": result.device,
        "distribution": result.distribution and result.distribution.model_dump(),
        "lab": {"checked": False},
    }
    # The workers have written the long part. One write, so that Ctrl-C leaves no half line.
    print(f'{json.dumps(line)[:-1]}, "pellets": {result.pellets_json}}}\n', end="", flush=True)


@contextmanager
def csv_writer(path: Path, sieving: Sieving) -> Iterator[Write]:
    intervals = [f"{name}_{end}" for name in ("d50_mm", "on_size_pct") for end in ("low", "high")]
    shares = [*(f"{name}_pct" for name in CLASS_NAMES), *(f"passing_{size:g}_mm_pct" for size in sieving.sieves_mm)]
    header = ["image", "frame", "time_s", "quality", "reason", *_FIGURES, *intervals, *shares]

    def write(measured: Measured) -> None:
        place, result = measured.place, measured.result
        found, name = result.distribution, printable(place.path)
        # A spreadsheet would run a name such as =SUM(A1).jpg. This is the same path, and no formula.
        row: list[object] = [f"./{name}" if name.lstrip().startswith(tuple("=+-@")) else name]
        row += [place.frame, place.time_s, result.quality, result.reason]
        if found:
            row += [getattr(found, figure) for figure in _FIGURES]
            row += [
                *found.sampling_noise_95.d50_mm,
                *found.sampling_noise_95.on_size_pct,
                *map(found.class_pct.get, CLASS_NAMES),
            ]
            row += [each.passing_pct for each in found.passing]
        file.write(csv_line(row + [None] * (len(header) - len(row))))

    with path.open("w", buffering=1, newline="", encoding="utf-8") as file:
        file.write(BYTE_ORDER_MARK + csv_line(header))
        yield write
