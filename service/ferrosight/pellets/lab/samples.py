"""One sieve analysis."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Self
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from ferrosight.errors import InputError
from ferrosight.pellets.distribution import Aperture

_Grams = Annotated[float, Field(ge=0, le=1e9)]


class Sample(BaseModel):
    """Give either `passing_pct`, or `retained_g` and `pan_g`."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    stations: list[str] = Field(min_length=1, max_length=64, description="Several for a sample from a combined belt")
    sampled_at: datetime = Field(description="When it was taken, not sieved. With no offset, in the plant's time zone")
    delay_s: float = Field(0, ge=-86400, le=86400, description="Transport time from the camera to the sampler, s")
    span_s: float = Field(300, ge=1, le=86400, description="Camera time to compare, centred on the sample's, s")
    sieves_mm: list[Aperture] = Field(min_length=2, max_length=40, description="Apertures in any order, mm")
    passing_pct: list[Annotated[float, Field(ge=0, le=100)]] | None = Field(None, description="For each sieve, %")
    retained_g: list[_Grams] | None = Field(None, description="On each sieve, g")
    pan_g: _Grams | None = Field(None, description="Through the finest sieve, g")

    @model_validator(mode="after")
    def _as_rising_curve(self) -> Self:
        values = self.passing_pct or self.retained_g or []
        if (self.passing_pct is None) == (self.retained_g is None) or len(values) != len(self.sieves_mm):
            raise ValueError("give either passing_pct or retained_g, with one value for each sieve")
        if len(set(self.sieves_mm)) < len(self.sieves_mm):
            raise ValueError("a sieve is listed twice")
        if not 2000 <= self.sampled_at.year < 3000:
            raise ValueError(f"the year {self.sampled_at.year} cannot be right")
        curve = np.array(values)[np.argsort(self.sieves_mm)]
        if self.retained_g is not None:
            if self.pan_g is None:
                raise ValueError("retained masses need the pan's too; give 0 if it was empty")
            under_g = np.cumsum([self.pan_g, *curve])
            if not under_g[-1]:
                raise ValueError("all masses are 0")
            curve = 100 * under_g[:-1] / under_g[-1]
        elif (np.diff(curve) < 0).any():
            raise ValueError("less passes a wider sieve than a narrower one: are these shares retained, not passing?")
        elif curve[-1] <= 1:
            raise ValueError("at most 1% passes the widest sieve: give percent, not fractions")
        self.stations, self.sieves_mm = sorted(set(self.stations)), sorted(self.sieves_mm)
        self.passing_pct, self.retained_g, self.pan_g = curve.round(4).tolist(), None, None
        return self

    @property
    def camera_period(self) -> tuple[datetime, datetime]:
        middle, half = self.sampled_at - timedelta(seconds=self.delay_s), timedelta(seconds=self.span_s / 2)
        return middle - half, middle + half


def in_utc(moment: datetime, timezone: ZoneInfo | None) -> datetime:
    """A local time that the change of clocks repeats or skips is refused, not guessed."""
    if moment.tzinfo is None:
        if timezone is None:
            raise InputError(f"{moment} has no time zone: add an offset, or set timezone in [server]")
        moment = moment.replace(tzinfo=timezone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise InputError(f"{moment:%Y-%m-%d %H:%M} falls in a change of clocks in {timezone}: add its UTC offset")
    return moment.astimezone(UTC)
