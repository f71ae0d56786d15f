"""What `measure` writes for each picture: JSON, CSV and overlays."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ferrosight.cli.console import printable
from ferrosight.cli.inputs import OVERLAY_SUFFIX, Item, unused_name
from ferrosight.csv_text import BYTE_ORDER_MARK, csv_line
from ferrosight.imaging.pictures import encode_jpeg
from ferrosight.imaging.region import Polygon
from ferrosight.pellet_classes import CLASS_NAMES
from ferrosight.pellets.analyser import Analyser, Measurement
from ferrosight.pellets.distribution import Distribution, Sieving, distribution_of
from ferrosight.pellets.drawing import draw_overlay

_FIGURES = ("count", "d10_mm", "d50_mm", "d90_mm", "mean_diameter_mm", "undersize_pct", "on_size_pct", "oversize_pct")


@dataclass(frozen=True)
class Result:
    item: Item
    measurement: Measurement
    distribution: Distribution | None
    analyser: Analyser

    @classmethod
    def of(cls, item: Item, analyser: Analyser, sieving: Sieving) -> Self:
        measurement = analyser.measure(item.picture)
        return cls(item, measurement, distribution_of(measurement.tally, sieving), analyser)


Write = Callable[[Result], None]


def print_json(result: Result) -> None:
    item, measurement = result.item, result.measurement
    line = {
        "image": str(item.path),
        **({} if item.frame is None else {"frame": item.frame, "time_s": item.time_s}),
        "quality": measurement.quality,
        "reason": measurement.reason,
        "detail": measurement.reason and measurement.reason.advice,
        "model": result.analyser.model_name,
        "device": result.analyser.device,
        "pellets": _pellets(measurement),
        "distribution": result.distribution and result.distribution.model_dump(),
        "lab": {"checked": False},
    }
    print(json.dumps(line), flush=True)


def _pellets(measurement: Measurement) -> list[dict[str, Any]]:
    outlines = measurement.outlines
    mm_per_px = measurement.diameter_mm / (2 * outlines.radius_px)
    columns = {
        "x": outlines.centre_px[:, 0].round(2).tolist(),
        "y": outlines.centre_px[:, 1].round(2).tolist(),
        "diameter_mm": measurement.diameter_mm.round(3).tolist(),
        "bounding_circle_mm": (outlines.bounding_diameter_px * mm_per_px).round(3).tolist(),
        "width_mm": (outlines.width_px * mm_per_px).round(3).tolist(),
        "class": [CLASS_NAMES[number] for number in measurement.pellet_class.tolist()],
        "visible": outlines.visible.astype(float).round(2).tolist(),
        "counted": measurement.counted.tolist(),
    }
    pellets = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    for owner, *lobe in measurement.lobes.round(2).tolist():
        pellets[int(owner)].setdefault("lobes", []).append(dict(zip(("x", "y", "diameter_mm"), lobe, strict=True)))
    return pellets


@contextmanager
def csv_writer(path: Path, sieving: Sieving) -> Iterator[Write]:
    intervals = [f"{name}_{end}" for name in ("d50_mm", "on_size_pct") for end in ("low", "high")]
    shares = [*(f"{name}_pct" for name in CLASS_NAMES), *(f"passing_{size:g}_mm_pct" for size in sieving.sieves_mm)]
    header = ["image", "frame", "time_s", "quality", "reason", *_FIGURES, *intervals, *shares]

    def write(result: Result) -> None:
        item, found, name = result.item, result.distribution, printable(result.item.path)
        # A spreadsheet would run a name such as =SUM(A1).jpg. This is the same path, and no formula.
        row: list[object] = [f"./{name}" if name.lstrip().startswith(tuple("=+-@")) else name, item.frame, item.time_s]
        row += [result.measurement.quality, result.measurement.reason]
        if found:
            row += [getattr(found, figure) for figure in _FIGURES]
            row += [
                *found.sampling_noise_95.d50_mm,
                *found.sampling_noise_95.on_size_pct,
                *map(found.class_pct.get, CLASS_NAMES),
            ]
            row += [each.passing_pct for each in found.passing]
        file.write(csv_line(row + [None] * (len(header) - len(row))))

    with path.open("w", newline="", encoding="utf-8") as file:
        file.write(BYTE_ORDER_MARK + csv_line(header))
        yield write


def overlay_writer(folder: Path, region_px: Polygon | None) -> Write:
    folder.mkdir(parents=True, exist_ok=True)
    used: set[str] = set()

    def write(result: Result) -> None:
        item, found, measurement = result.item, result.distribution, result.measurement
        stem = item.path.stem if item.frame is None else f"{item.path.stem}-{item.frame:06d}"
        name = unused_name(stem, used)
        caption = f"{measurement.quality} {measurement.reason or ''}".strip()
        caption += f"   D50 {found.d50_mm:.1f} mm   on size {found.on_size_pct:.0f}%" if found else ""
        drawn = draw_overlay(item.picture, measurement, caption, region_px)
        (folder / f"{name}{OVERLAY_SUFFIX}").write_bytes(encode_jpeg(drawn))

    return write
