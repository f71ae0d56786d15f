"""What is kept of a measured picture. It is small, since it crosses the network and goes into the journal."""

import json
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import NotRequired, Self, TypedDict

import numpy as np
from pydantic_core import to_json

from ferrosight.arrays import Array
from ferrosight.pellet_classes import CLASS_NAMES
from ferrosight.pellets.analyser import Analyser, Measurement
from ferrosight.pellets.distribution import Distribution, Sieving, distribution_of
from ferrosight.quality import Quality, Reason, quality_of


class Lobe(TypedDict):
    x: float
    y: float
    diameter_mm: float


Pellet = TypedDict(
    "Pellet",
    {
        "x": float,
        "y": float,
        "diameter_mm": float,
        "bounding_circle_mm": float,
        "width_mm": float,
        "class": str,
        "visible": float,
        "counted": bool,
        "lobes": NotRequired[list[Lobe]],
    },
)


@dataclass(frozen=True)
class PelletResult:
    """One picture's pellets, with the fields of `ferrosight measure --json`."""

    reason: Reason | None
    model: str
    device: str
    distribution: Distribution | None
    packed_pellets: bytes = field(repr=False)  # empty if no output lists them
    packed_tally: bytes = field(repr=False)
    packed_landmarks: bytes = field(repr=False)

    @classmethod
    def of(cls, found: Measurement, analyser: Analyser, sieving: Sieving, lists_pellets: bool) -> Self:
        return cls(
            found.reason,
            analyser.model_name,
            analyser.device,
            distribution_of(found.tally, sieving),
            zlib.compress(to_json(_pellets(found)), 1) if lists_pellets else b"",
            found.tally.to_bytes(),
            np.column_stack(found.landmarks(analyser.calibration.mm_per_px)).astype("<f4").tobytes(),
        )

    @property
    def quality(self) -> Quality:
        return quality_of(self.reason)

    @property
    def detail(self) -> str | None:
        return self.reason.advice if self.reason else None

    @property
    def pellets_json(self) -> str:
        return zlib.decompress(self.packed_pellets).decode()

    @cached_property
    def pellets(self) -> list[Pellet]:
        pellets: list[Pellet] = json.loads(self.pellets_json)
        return pellets

    @property
    def landmarks(self) -> tuple[Array, Array, Array]:
        """As `Measurement.landmarks`."""
        rows = np.frombuffer(self.packed_landmarks, "<f4").reshape(-1, 4).astype(float)
        return rows[:, :2], rows[:, 2], rows[:, 3]


def _pellets(found: Measurement) -> list[dict[str, object]]:
    def rounded(values: Array, decimals: int) -> list[float]:
        numbers: list[float] = values.astype(float).round(decimals).tolist()
        return numbers

    outlines = found.outlines
    mm_per_px = found.diameter_mm / (2 * outlines.radius_px)
    columns = {
        "x": rounded(outlines.centre_px[:, 0], 2),
        "y": rounded(outlines.centre_px[:, 1], 2),
        "diameter_mm": rounded(found.diameter_mm, 3),
        "bounding_circle_mm": rounded(outlines.bounding_diameter_px * mm_per_px, 3),
        "width_mm": rounded(outlines.width_px * mm_per_px, 3),
        "class": [CLASS_NAMES[number] for number in found.pellet_class.tolist()],
        "visible": rounded(outlines.visible, 2),
        "counted": found.counted.tolist(),
    }
    pellets = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    for owner, *lobe in found.lobes.round(2).tolist():
        pellets[int(owner)].setdefault("lobes", []).append(dict(zip(("x", "y", "diameter_mm"), lobe, strict=True)))
    return pellets
