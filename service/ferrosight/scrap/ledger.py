"""A load as it is stored, and what may be done to it. Nothing that was entered or proposed is ever lost."""

from collections.abc import Sequence
from datetime import datetime
from typing import Self

from ferrosight.errors import InputError
from ferrosight.imaging.region import Polygon
from ferrosight.scrap.findings import Record, Verdict
from ferrosight.scrap.loads import (
    Amendment,
    Conflict,
    Correction,
    Decision,
    Delivery,
    Layer,
    Load,
    LoadStatus,
    LoadSummary,
    Ruling,
)
from ferrosight.scrap.rules import Rules, is_same_grade
from ferrosight.scrap.verdict import deductions_for

_REGIONS = {"region", "camera_regions"}
_MOST_CHANGES = 100


class StoredLayer(Layer):
    camera_region: Polygon | None  # these two as they were when it was taken
    mm_per_px: float | None
    rated_with: str  # all that its rating depends on


class Ledger(Record):
    id: int = 0
    delivery: Delivery  # as first sent, to know a retry
    entries: Amendment
    simulated: bool
    opened_at: datetime
    closed_at: datetime | None = None
    has_gap: bool = False
    verdict: Verdict
    rules: Rules
    model_grades: tuple[str, ...] = ()
    decisions: tuple[Decision, ...] = ()
    rulings: tuple[Ruling, ...] = ()  # what was sent for each decision, to know a retry
    corrections: tuple[Correction, ...] = ()

    @property
    def status(self) -> LoadStatus:
        if self.closed_at is None:
            return LoadStatus.OPEN
        if self.decisions:
            return LoadStatus.REJECTED if self.decisions[-1].rejected else LoadStatus.CONFIRMED
        is_plain = self.verdict.grade and not self.verdict.flags and not self.verdict.alarms
        return LoadStatus.PROPOSED if is_plain else LoadStatus.REVIEW

    def check_open(self) -> None:
        if self.closed_at:
            raise Conflict(f"load {self.id} is closed, so its layers and regions can no longer change")

    def amended(self, amendment: Amendment, now: datetime) -> Self:
        before = self.entries
        changes = {name: getattr(amendment, name) for name in sorted(amendment.model_fields_set)}
        changes = {name: value for name, value in changes.items() if value != getattr(before, name)}
        if _REGIONS & changes.keys():
            self.check_open()
        entries = before.model_copy(update=changes)
        _check_weights(entries)
        corrections = self.corrections + tuple(
            Correction(time=now, field=name, before=getattr(before, name), after=value)
            for name, value in changes.items()
            if name not in _REGIONS and getattr(before, name) is not None
        )
        if len(corrections) > _MOST_CHANGES:
            raise Conflict(f"a load takes at most {_MOST_CHANGES} corrections")
        return self.model_copy(update={"entries": entries, "corrections": corrections})

    def decided(self, ruling: Ruling, given_before: Sequence[str], now: datetime) -> Self:
        """`given_before` are the grades that inspectors have given to other loads."""
        if self.closed_at is None:
            raise Conflict(f"load {self.id} is still open; close it first")
        if ruling in self.rulings:
            return self
        if ruling.replaces != len(self.decisions):
            raise Conflict(f"read the load's decisions first, and then send replaces = {len(self.decisions)}")
        if len(self.decisions) >= _MOST_CHANGES:
            raise Conflict(f"a load takes at most {_MOST_CHANGES} decisions")
        grade, deduction_pct = (None, None) if ruling.rejected else self._terms(ruling, given_before)
        standing, proposal = self._standing, self.verdict
        departs = ruling.rejected or _departs(grade, deduction_pct, standing)
        if not ruling.reason and (departs or self.status is LoadStatus.REJECTED):
            raise InputError("give a reason for rejecting a load, or for changing its grade or deduction")
        decision = Decision(
            number=len(self.decisions) + 1,
            time=now,
            inspector=ruling.inspector,
            reason=ruling.reason,
            grade=grade,
            deduction_pct=deduction_pct,
            rejected=ruling.rejected,
            is_override=_departs(grade, deduction_pct, proposal),
        )
        return self.model_copy(update={"decisions": (*self.decisions, decision), "rulings": (*self.rulings, ruling)})

    def summary(self) -> LoadSummary:
        standing, net_kg = self._standing, self.entries.weight_kg
        deduction_pct = 100 if self.status is LoadStatus.REJECTED else standing.deduction_pct
        deduction_kg = payable_kg = None
        if self.closed_at and net_kg and deduction_pct is not None:
            deduction_kg = min(net_kg, round(net_kg * deduction_pct / 100, 1))
            payable_kg = round(net_kg - deduction_kg, 3)
        return LoadSummary(
            **self.verdict.model_dump(include=LoadSummary.model_fields.keys() - {"grade", "deduction_pct"}),
            **self.entries.model_dump(include={"vehicle", "supplier", "declared_grade"}),
            id=self.id,
            bay=self.delivery.bay,
            ticket=self.delivery.ticket,
            simulated=self.simulated,
            status=self.status,
            opened_at=self.opened_at,
            closed_at=self.closed_at,
            grade=standing.grade,
            proposed_grade=self.verdict.grade,
            inspector=self.decisions[-1].inspector if self.decisions else None,
            deduction_pct=standing.deduction_pct,
            net_kg=net_kg,
            deduction_kg=deduction_kg,
            payable_kg=payable_kg,
        )

    def load(self, layers: Sequence[Layer], given_before: Sequence[str]) -> Load:
        return Load(
            **vars(self.summary()),
            **self.entries.model_dump(include={"gross_kg", "tare_kg", *_REGIONS}),
            grade_choices=self._choices(given_before),
            verdict=self.verdict,
            decisions=list(self.decisions),
            corrections=list(self.corrections),
            layer_list=list(layers),
        )

    @property
    def _standing(self) -> Decision | Verdict:
        return self.decisions[-1] if self.decisions else self.verdict

    def _choices(self, given_before: Sequence[str]) -> list[str]:
        listed = self.rules.grade_names
        return list(dict.fromkeys([*listed, *self.model_grades, *(() if listed else given_before)]))

    def _terms(self, ruling: Ruling, given_before: Sequence[str]) -> tuple[str, float | None]:
        standing, choices = self._standing, self._choices(given_before)
        if (typed := ruling.grade or standing.grade) is None:
            raise InputError("the load has no grade to confirm: give one, or reject the load")
        # One spelling for each grade, or training would learn two.
        grade = next((choice for choice in choices if is_same_grade(choice, typed)), typed)
        if self.rules.grades and grade not in choices:
            raise InputError(f"the rules have no grade {typed}; they have {', '.join(choices)}")
        if ruling.deduction_pct is not None:
            return grade, ruling.deduction_pct
        if is_same_grade(grade, standing.grade):
            return grade, standing.deduction_pct
        return grade, deductions_for(grade, self.verdict.area_pct, self.rules)[0]


def _departs(grade: str | None, deduction_pct: float | None, earlier: Decision | Verdict) -> bool:
    """To fill in what was left open is no departure."""
    if earlier.grade is None:
        return False
    return not is_same_grade(grade, earlier.grade) or earlier.deduction_pct not in (None, deduction_pct)


def _check_weights(entries: Amendment) -> None:
    gross_kg, tare_kg, net_kg = entries.gross_kg, entries.tare_kg, entries.net_kg
    if gross_kg and tare_kg and tare_kg >= gross_kg:
        raise InputError(f"the tare of {tare_kg:g} kg is not under the gross weight of {gross_kg:g} kg")
    if gross_kg and net_kg and net_kg >= gross_kg:
        raise InputError(f"the net weight of {net_kg:g} kg is not under the gross weight of {gross_kg:g} kg")
    if gross_kg and tare_kg and net_kg and abs(gross_kg - tare_kg - net_kg) > 0.5:
        raise InputError(f"gross less tare is {gross_kg - tare_kg:g} kg, but net_kg is {net_kg:g}; correct or clear it")
