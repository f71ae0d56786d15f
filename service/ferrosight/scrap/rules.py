"""What a contract says about grades and deductions."""

import hashlib
import unicodedata
from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from ferrosight import scrap_classes

ONE_LINE = r"^[^\x00-\x1f\x7f]+$"
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=64, pattern=ONE_LINE)]
# Strict, or pydantic would read `true` as 1.
Percent = Annotated[float, Field(ge=0, le=100, strict=True)]
_Names = Annotated[tuple[Name, ...], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]
_BARS = tuple(name for name in scrap_classes.CLASS_NAMES if name.startswith("bar_"))


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class _OfClasses(_Table):
    classes: _Names = Field(min_length=1, description="Their shares are added")

    def share_pct(self, shares_pct: Mapping[str, float]) -> float:
        """Rounded as it is shown, so that a limit is never missed by a digit that nobody sees."""
        return round(sum(shares_pct.get(name, 0.0) for name in set(self.classes)), 2)

    def describe(self, shares_pct: Mapping[str, float]) -> str:
        return f"{' + '.join(self.classes)} is {self.share_pct(shares_pct):g}%"


class Limit(_OfClasses):
    at_least_pct: Percent = Field(0, description="Least share, %")
    at_most_pct: Percent = Field(100, description="Greatest share, %")

    @model_validator(mode="after")
    def _can_fail_and_hold(self) -> Self:
        if not 0 <= self.at_most_pct - self.at_least_pct < 100:
            raise ValueError("give at_least_pct, at_most_pct or both, with the first not above the second")
        return self

    def holds(self, shares_pct: Mapping[str, float]) -> bool:
        return self.at_least_pct <= self.share_pct(shares_pct) <= self.at_most_pct

    def describe(self, shares_pct: Mapping[str, float]) -> str:
        bounds = [f"at least {self.at_least_pct:g}%"] * (self.at_least_pct > 0)
        bounds += [f"at most {self.at_most_pct:g}%"] * (self.at_most_pct < 100)
        return f"{super().describe(shares_pct)} ({' and '.join(bounds)})"


class GradeRule(_Table):
    name: Name = Field(description="As the yard writes it")
    limits: tuple[Limit, ...] = Field((), description="All must hold. With none, class shares never give this grade")
    deduction_pct: Percent = Field(0, description="Taken off every load of this grade, % of net weight")


class DeductionRule(_OfClasses):
    name: Name = Field(description="As it stands on the report")
    above_pct: Percent = Field(0, description="The share that is free, %")
    pct_per_point: Percent = Field(1, description="Taken off for each point of share above that, % of net weight")
    fixed_pct: Percent = Field(0, description="Taken off once the free share is passed, % of net weight")
    grades: _Names = Field((), description="It applies to these; to all by default")


class HazardRules(_Table):
    sealed_container: _Names = Field((scrap_classes.SEALED,), description="Classes that raise this alarm")
    over_length: _Names = Field((scrap_classes.OVER_LENGTH,), description="Classes that raise it, whatever shows")
    measured: _Names = Field(_BARS, description="Classes that raise it when more than longest_mm shows")
    longest_mm: float = Field(1500, ge=100, le=30_000, strict=True, description="Of a piece, mm")
    least_area_m2: float = Field(0.03, ge=0, le=10, strict=True, description="A smaller patch raises no alarm, m²")
    least_area_pct: Percent = Field(0.08, description="The same where the scale is unknown, % of the picture")


class Rules(_Table):
    name: Name = Field("none", description="Recorded in each verdict, with a hash of the rules")
    grades: tuple[GradeRule, ...] = Field((), max_length=200, description="Best paid first; the first that fits holds")
    deductions: tuple[DeductionRule, ...] = Field((), max_length=200, description="All that apply are added")
    mass_factors: dict[Name, Annotated[float, Field(gt=0, le=1e6, strict=True)]] = Field(
        {}, description="Mass per visible area of each class, in any one unit. With them, limits are by mass"
    )
    not_cargo: _Names = Field(scrap_classes.NOT_CARGO, description="Classes that have no share")
    hazards: HazardRules = Field(HazardRules(), description="What raises an alarm")
    least_cargo_pct: Percent = Field(10, description="A picture with less cargo is the floor, % of the region")
    least_layers: int = Field(1, ge=1, le=100, strict=True, description="Fewer rated ones give no grade, layers")
    least_rated_pct: Percent = Field(50, description="Fewer rated ones give no grade, % of the usable layers")
    least_agreement_pct: Percent = Field(60, description="Needed for one grade, % of a grades model's rated layers")
    dressed_points: Percent = Field(25, description="A top layer that differs by this much may be dressed, points")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        names = self.grade_names
        if twice := [name for name in names if sum(is_same_grade(name, other) for other in names) > 1]:
            raise ValueError(f"the grade {twice[0]} is listed twice")
        for rule in self.deductions:
            if unknown := [name for name in rule.grades if self.grade(name) is None]:
                raise ValueError(f"the deduction '{rule.name}' names the grade {unknown[0]}, which is not listed")
        return self

    @property
    def grade_names(self) -> tuple[str, ...]:
        return tuple(grade.name for grade in self.grades)

    @property
    def label(self) -> str:
        """Changes with any of the rules."""
        return f"{self.name}@{hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:8]}"

    def grade(self, name: str | None) -> GradeRule | None:
        return next((grade for grade in self.grades if is_same_grade(grade.name, name)), None)

    def rank(self, name: str | None) -> int:
        """0 is the best paid; what is not listed comes last."""
        grade = self.grade(name)
        return self.grades.index(grade) if grade else len(self.grades)


def is_same_grade(one: str | None, other: str | None) -> bool:
    """People type "hms 1" and "HMS1" for "HMS 1"."""
    folded = {"".join(unicodedata.normalize("NFKC", name or "").split()).casefold() for name in (one, other)}
    return bool(one) and len(folded) == 1
