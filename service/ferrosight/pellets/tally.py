"""Histograms on fixed bins. They add up, which D50s do not."""

import zlib
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ferrosight.arrays import Array
from ferrosight.pellet_classes import PelletClass

BIN_MM = 0.1  # the usual sieves fall on bin edges
BINS = 800  # the last also takes anything larger
EDGES_MM = np.arange(BINS + 1) * BIN_MM
MIDDLES_MM = EDGES_MM[:-1] + BIN_MM / 2
_REFERENCE_MM = 12.0  # keeps weights near 1


def _no_sizes() -> Array:
    return np.zeros(BINS)


def _no_classes() -> Array:
    return np.zeros(len(PelletClass))


@dataclass(frozen=True)
class Tally:
    """Pellets by volume-equivalent diameter, weighted to stand for the bed under them. Mass is in mm³."""

    count: int = 0  # sightings
    new_count: int = 0  # of those, pellets that the frame before did not show
    number: Array = field(default_factory=_no_sizes)
    mass_variance: Array = field(default_factory=_no_sizes)  # of each bin's mass, from sampling
    class_mass: Array = field(default_factory=_no_classes)  # all 0 from a method that cannot tell shapes apart

    @classmethod
    def of(cls, size_mm: Array, pellet_class: Array | None, prominence: float = 0) -> Self:
        """A pellet's chance to be in view is taken to grow with its size to the power of `prominence`."""
        bins = np.minimum(size_mm / BIN_MM, BINS - 1).astype(int)
        weight = (MIDDLES_MM[bins] / _REFERENCE_MM) ** -prominence
        mass = weight * MIDDLES_MM[bins] ** 3
        return cls(
            count=len(bins),
            new_count=len(bins),
            number=np.bincount(bins, weight, BINS).astype(float),
            mass_variance=np.bincount(bins, mass**2, BINS).astype(float),
            class_mass=_no_classes()
            if pellet_class is None
            else np.bincount(pellet_class, mass, len(PelletClass)).astype(float),
        )

    @property
    def mass(self) -> Array:
        mass: Array = self.number * MIDDLES_MM**3
        return mass

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.count + other.count,
            self.new_count + other.new_count,
            self.number + other.number,
            self.mass_variance + other.mass_variance,
            self.class_mass + other.class_mass,
        )

    def to_bytes(self) -> bytes:
        """A stored format: change it only with a migration."""
        counts = np.array([self.count, self.new_count], "<i8").tobytes()
        return zlib.compress(counts + np.r_[self.class_mass, self.number, self.mass_variance].astype("<f4").tobytes())

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        raw = zlib.decompress(stored)
        count, new_count = np.frombuffer(raw, "<i8", 2).tolist()
        values = np.frombuffer(raw, "<f4", offset=16).astype(float)
        return cls(count, new_count, values[-2 * BINS : -BINS], values[-BINS:], values[: -2 * BINS])
