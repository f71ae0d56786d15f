"""A load of scrap, layer by layer, with its truth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ferrosight.arrays import Array
from ferrosight.scrap_classes import CLASS_NAMES, ScrapClass
from ferrosight.simulation.chance import Rng, sometimes
from ferrosight.simulation.optics import Optics, photograph
from ferrosight.simulation.scrap.heap import Box, Heap
from ferrosight.simulation.scrap.pieces import Workshop
from ferrosight.simulation.scrap.wagon import VIEW_MM, empty_wagon

Kind = Literal["heavy", "light", "new", "mixed"]
KINDS: tuple[Kind, ...] = ("heavy", "light", "new", "mixed")
WIDTH_PX = 960
MM_PER_PX = VIEW_MM[0] / WIDTH_PX
LEAST_HAZARD_M2 = 0.06  # this much of a container or an over-length bar is always in view

_BY_COUNT: dict[Kind, dict[str, float]] = {
    "heavy": {"thick": 75, "medium": 14, "thin": 2, "cast_iron": 4, "greasy": 1, "inclusion": 0.5, "bar_short": 6},
    "light": {"thin": 48, "medium": 22, "painted": 13, "galvanised": 9, "thick": 3, "inclusion": 1, "ungraded": 2},
    "new": {"thin": 92, "medium": 6, "galvanised": 2},
    "mixed": {"thin": 11, "medium": 14, "thick": 12, "painted": 7, "galvanised": 5, "greasy": 7, "inclusion": 7}
    | {"bar_short": 14, "bar_medium": 10, "overweight": 0.7, "cast_iron": 6, "scattered": 3, "ungraded": 6},
}
_MIX_STEADINESS = 8  # the shape of the gamma distribution by which a load's mix departs from its kind's
_PIECES_PER_M2, _BOTTOM_PIECES_PER_M2, _PIECES_OVER_HAZARDS_PER_M2 = 11, 9, 1.2
_MOST_HAZARDS = 4
_LIGHT_BELOW = 0.65  # of a layer that shows through the gaps in the next


@dataclass(frozen=True)
class Cargo:
    kind: Kind = "mixed"
    layers: int = 4
    sealed: int = 0  # containers in the whole load
    over_length: int = 0
    dressed: bool = False  # the top layer is heavy, whatever lies below

    def __post_init__(self) -> None:
        if self.layers < 1 or not all(0 <= n <= _MOST_HAZARDS * self.layers for n in (self.sealed, self.over_length)):
            raise ValueError(f"a load needs a layer, and a layer holds at most {_MOST_HAZARDS} hazards of each kind")


@dataclass(frozen=True)
class Layer:
    picture: Array
    mask: Array
    sealed: int = 0
    over_length: int = 0
    hazard_pixels: tuple[Array, ...] = ()  # for each hazard, indices into the flattened mask

    @property
    def shares_pct(self) -> dict[str, float]:
        return shares_pct([self.mask])


@dataclass(frozen=True)
class Load:
    layers: list[Layer]  # from the top down
    floor: Layer
    mm_per_px: float
    bed_px: Box

    @property
    def shares_pct(self) -> dict[str, float]:
        return shares_pct([layer.mask for layer in self.layers])


def shares_pct(masks: Sequence[Array]) -> dict[str, float]:
    """Of the cargo's area."""
    counts = np.sum([np.bincount(mask.ravel(), minlength=len(CLASS_NAMES)) for mask in masks], axis=0)
    cargo = counts[ScrapClass.THIN :]
    return dict(zip(CLASS_NAMES[ScrapClass.THIN :], (100 * cargo / max(1, int(cargo.sum()))).tolist(), strict=True))


def random_cargo(rng: Rng) -> Cargo:
    kind = KINDS[rng.choice(len(KINDS), p=(0.2, 0.2, 0.1, 0.5))]
    sealed, over_length = (int(rng.integers(1, 4)) * sometimes(rng, 0.5) for _ in range(2))
    return Cargo(kind, int(rng.integers(3, 6)), sealed, over_length, dressed=sometimes(rng, 0.15))


def simulate_load(seed: int | Sequence[int], cargo: Cargo, width_px: int = WIDTH_PX) -> Load:
    rng, mm_per_px = np.random.default_rng(seed), VIEW_MM[0] / width_px
    heap, camera = empty_wagon(rng, width_px), _Camera(rng)
    workshop = Workshop(rng, mm_per_px, age=0.05 if cargo.kind == "new" else rng.uniform(0.3, 1))
    left, top, right, bottom = heap.box_px
    bed_m2 = (right - left) * (bottom - top) * mm_per_px**2 / 1e6
    departure = rng.gamma(_MIX_STEADINESS, size=len(CLASS_NAMES))

    def strew(onto: Heap, kind: Kind, per_m2: float) -> None:
        odds = departure * [_BY_COUNT[kind].get(name, 0) for name in CLASS_NAMES]
        for label in rng.choice(len(odds), round(per_m2 * bed_m2), p=odds / odds.sum()):
            place = rng.uniform(left, right), rng.uniform(top, bottom), rng.uniform(0, 2 * math.pi)
            onto.drop(workshop.make(ScrapClass(label)), label, *place)

    def with_hazards(hazards: list[ScrapClass], kind: Kind) -> Layer:
        """They leave with this layer's lift, so they never show in another."""
        while True:
            seen = heap.copy()
            for number, hazard in enumerate(hazards):  # marked by number until each is known to show
                x_px, y_px = rng.uniform(0.15, 0.85, 2) * (right - left, bottom - top) + (left, top)
                seen.drop(workshop.make(hazard), len(CLASS_NAMES) + number, x_px, y_px, rng.uniform(0, 2 * math.pi))
            strew(seen, kind, _PIECES_OVER_HAZARDS_PER_M2)
            pixels = tuple(np.flatnonzero(seen.mask == len(CLASS_NAMES) + number) for number in range(len(hazards)))
            if all(len(own) * mm_per_px**2 >= LEAST_HAZARD_M2 * 1e6 for own in pixels):
                mask = np.array([*ScrapClass, *hazards], np.uint8)[seen.mask]
                counts = hazards.count(ScrapClass.AIRTIGHT), hazards.count(ScrapClass.BAR_LONG)
                return Layer(camera.take(seen), mask, *counts, pixels)

    floor, layers = Layer(camera.take(heap), heap.mask.copy()), list[Layer]()
    sealed, long = (_dealt(rng, count, cargo.layers) for count in (cargo.sealed, cargo.over_length))
    for level in range(cargo.layers):
        kind = "heavy" if cargo.dressed and level == cargo.layers - 1 else cargo.kind
        heap.colour[top:bottom, left:right] *= _LIGHT_BELOW if level else 0.85
        strew(heap, kind, _PIECES_PER_M2 if level else _BOTTOM_PIECES_PER_M2)
        hazards = [ScrapClass.AIRTIGHT] * sealed[level] + [ScrapClass.BAR_LONG] * long[level]
        layers.insert(0, with_hazards(hazards, kind))
    return Load(layers, floor, mm_per_px, heap.box_px)


def _dealt(rng: Rng, count: int, layers: int) -> list[int]:
    """As evenly as it goes."""
    return [int(share) for share in rng.permutation(np.bincount(np.arange(count) % layers, minlength=layers))]


class _Camera:
    """One load's weather, lamp colour and lens."""

    def __init__(self, rng: Rng) -> None:
        self._rng, self._cast = rng, rng.uniform(0.94, 1.06, 3).astype(np.float32)
        self._optics = Optics(
            exposure=rng.uniform(0.8, 1.25),
            gamma=rng.uniform(0.8, 1.0),
            unevenness=rng.uniform(0.02, 0.1),
            steam=rng.uniform(0, 0.08),
            defocus_px=rng.uniform(0.4, 0.8),
            noise=rng.uniform(1, 3),
        )

    def take(self, heap: Heap) -> Array:
        seed = self._rng.integers(2**32)  # the three colours see the same haze and light
        planes = (heap.colour[..., plane] * cast for plane, cast in enumerate(self._cast))
        return np.dstack([photograph(plane, self._optics, np.random.default_rng(seed)) for plane in planes])
