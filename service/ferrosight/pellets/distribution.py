"""From a tally to the figures that a plant speaks in."""

import math
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from ferrosight.arrays import Array
from ferrosight.pellet_classes import CLASS_NAMES
from ferrosight.pellets.tally import EDGES_MM, Tally

_Z_95 = 1.96

Aperture = Annotated[float, Field(ge=0.5, le=75)]


def _rising(band_mm: tuple[float, float]) -> tuple[float, float]:
    if band_mm[0] >= band_mm[1]:
        raise ValueError("give the lower size first, then a larger one")
    return band_mm


def _in_order(sizes_mm: tuple[float, ...]) -> tuple[float, ...]:
    """Out of order, they were most likely typed with decimal commas."""
    rising = tuple(sorted(set(sizes_mm)))
    if sizes_mm not in (rising, rising[::-1]):
        raise ValueError("list each sieve once, in order of size, with decimal points: 6.3, 9, 12.5")
    return rising


class Sieving(BaseModel):
    """The plant's own sieves and specification."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    sieves_mm: Annotated[tuple[Aperture, ...], AfterValidator(_in_order)] = Field(
        (5, 6.3, 8, 9, 10, 12.5, 16, 18, 20), min_length=1, max_length=40, description="Sieve apertures, mm"
    )
    on_size_mm: Annotated[tuple[Aperture, Aperture], AfterValidator(_rising)] = Field(
        (9, 16), description="Lower and upper size of the product, mm"
    )


class Passing(BaseModel):
    sieve_mm: float = Field(description="Sieve aperture, mm")
    passing_pct: float = Field(description="Share that passes this sieve, %")


class Curve(BaseModel):
    d10_mm: float = Field(description="Size that 10% is under, mm")
    d50_mm: float = Field(description="Size that half is under, mm")
    d90_mm: float = Field(description="Size that 90% is under, mm")
    passing: list[Passing] = Field(description="Share passing each of the plant's sieves, %")


class SamplingNoise(BaseModel):
    """95% intervals from sampling noise only. They hold no error of scale, model or segregation: see `lab`."""

    d50_mm: tuple[float, float] = Field(description="Interval on D50, mm")
    on_size_pct: tuple[float, float] = Field(description="Interval on the on-size share, %")


class Distribution(Curve):
    """By mass, of volume-equivalent diameters, estimated for the whole bed."""

    count: int = Field(description="Different pellets behind these figures, pellets")
    mean_diameter_mm: float = Field(description="Mean by number, mm")
    undersize_pct: float = Field(description="Mass under the on-size band, %")
    on_size_pct: float = Field(description="Mass within the on-size band, %")
    oversize_pct: float = Field(description="Mass over the on-size band, %")
    class_pct: dict[str, float] = Field(description="Mass in nice, ugly, big and joint, %; empty for watershed")
    by_number: Curve = Field(description="The same curve by number of pellets")
    sampling_noise_95: SamplingNoise = Field(description="95% intervals, from sampling noise only")


class Cumulative:
    """The share of a histogram under each size. `edges_mm` may be moved by a lab correction."""

    def __init__(self, histogram: Array, edges_mm: Array = EDGES_MM) -> None:
        self._edges_mm, self._sums = edges_mm, np.concatenate(([0], histogram.cumsum()))
        self.total = float(self._sums[-1])

    def share_under(self, size_mm: float) -> float:
        return self.shares_under((size_mm,))[0]

    def shares_under(self, sizes_mm: tuple[float, ...]) -> list[float]:
        return [under / self.total for under in np.interp(sizes_mm, self._edges_mm, self._sums).tolist()]

    def size_at(self, share: float) -> float:
        wanted = self.total * min(max(share, 1e-9), 1 - 1e-9)
        above = int(self._sums.searchsorted(wanted))
        less, more = self._sums.item(above - 1), self._sums.item(above)
        lower_mm, upper_mm = self._edges_mm.item(above - 1), self._edges_mm.item(above)
        return float(lower_mm + (upper_mm - lower_mm) * (wanted - less) / (more - less))

    def curve(self, sieves_mm: tuple[float, ...]) -> Curve:
        d10_mm, d50_mm, d90_mm = (round(self.size_at(share), 3) for share in (0.1, 0.5, 0.9))
        shares = zip(sieves_mm, self.shares_under(sieves_mm), strict=True)
        passing = [Passing(sieve_mm=size_mm, passing_pct=_pct(share)) for size_mm, share in shares]
        return Curve(d10_mm=d10_mm, d50_mm=d50_mm, d90_mm=d90_mm, passing=passing)


def distribution_of(tally: Tally, sieving: Sieving, edges_mm: Array = EDGES_MM) -> Distribution | None:
    if not tally.count:
        return None
    mass, number = Cumulative(tally.mass, edges_mm), Cumulative(tally.number, edges_mm)
    under, not_over = mass.shares_under(sieving.on_size_mm)
    classed = tally.class_mass.sum()
    return Distribution(
        **vars(mass.curve(sieving.sieves_mm)),
        count=tally.new_count,
        mean_diameter_mm=round(float(tally.number @ (edges_mm[:-1] + edges_mm[1:])) / 2 / number.total, 3),
        undersize_pct=_pct(under),
        on_size_pct=_pct(not_over - under),
        oversize_pct=_pct(1 - not_over),
        class_pct={
            name: _pct(each / classed) for name, each in zip(CLASS_NAMES, tally.class_mass, strict=True) if classed
        },
        by_number=number.curve(sieving.sieves_mm),
        sampling_noise_95=_sampling_noise(mass, Cumulative(tally.mass_variance, edges_mm), sieving.on_size_mm),
    )


def _sampling_noise(mass: Cumulative, variance: Cumulative, on_size_mm: tuple[float, float]) -> SamplingNoise:
    """Woodruff's interval for the median, and Wilson's for the share, which stays honest near 100%."""
    effective_count = mass.total**2 / variance.total
    reach = _Z_95 * 0.5 / math.sqrt(effective_count)
    d50_mm = round(mass.size_at(0.5 - reach), 3), round(mass.size_at(0.5 + reach), 3)
    if reach >= 0.5:  # so few pellets bound nothing, however alike they are
        d50_mm = 0.0, float(EDGES_MM[-1])

    share, inside = (upper - lower for lower, upper in (each.shares_under(on_size_mm) for each in (mass, variance)))
    share_variance = (inside * (1 - share) ** 2 + (1 - inside) * share**2) / effective_count
    count = share * (1 - share) / share_variance if 1e-9 < share < 1 - 1e-9 else effective_count
    pull = _Z_95**2 / count
    middle, half = share + pull / 2, math.sqrt(pull * max(0, share * (1 - share)) + pull**2 / 4)
    return SamplingNoise(
        d50_mm=d50_mm, on_size_pct=(_pct((middle - half) / (1 + pull)), _pct((middle + half) / (1 + pull)))
    )


def _pct(share: float) -> float:
    return round(100 * min(max(float(share), 0.0), 1.0), 2)
