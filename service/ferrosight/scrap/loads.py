"""A load's record: what people enter, and what they get back."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from ferrosight.errors import InputError
from ferrosight.imaging.region import Polygon
from ferrosight.scrap.findings import Flag, Hazard, HazardCheck, Rating, Record, Verdict
from ferrosight.scrap.rules import ONE_LINE, Name, Percent

MAIN_CAMERA = "main"
MOST_LAYERS = 500

_BlankIsNone = BeforeValidator(lambda text: None if isinstance(text, str) and not text.strip() else text)
_NumberIsText = BeforeValidator(lambda ticket: str(ticket) if type(ticket) is int else ticket)
_Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=ONE_LINE)]
_Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]
_MaybeLine = Annotated[_Line | None, _BlankIsNone]
_MaybeName = Annotated[Name | None, _BlankIsNone]
_Kilograms = Annotated[float, Field(gt=0, le=1e7, strict=True)]


class Conflict(InputError):
    """The request is sound, but the load's state does not allow it."""


class Missing(InputError):
    pass


class _Request(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class _Particulars(_Request):
    vehicle: _MaybeLine = Field(None, description="Plate or wagon number")
    supplier: _MaybeLine = Field(None, description="Who delivered it")
    declared_grade: _MaybeName = Field(None, description="What the supplier says it is")
    region: Polygon | None = Field(None, description="The wagon's bed in the main camera, px; by default the bay's")
    camera_regions: dict[Name, Polygon] = Field({}, max_length=64, description="The same for other cameras, px")

    def region_of(self, camera: str) -> Polygon | None:
        return self.camera_regions.get(camera, self.region if camera == MAIN_CAMERA else None)


class Delivery(_Particulars):
    bay: Name = Field(description="A scrap station's id")
    ticket: Annotated[Name, _NumberIsText] = Field(description="Of the weighbridge. No two loads share one")


class Amendment(_Particulars):
    """Only the fields that are sent change, and null clears one."""

    gross_kg: _Kilograms | None = Field(None, description="The loaded vehicle, kg")
    tare_kg: _Kilograms | None = Field(None, description="The empty vehicle, kg")
    net_kg: _Kilograms | None = Field(None, description="In place of gross and tare, kg")

    @property
    def weight_kg(self) -> float | None:
        return round(self.gross_kg - self.tare_kg, 3) if self.gross_kg and self.tare_kg else self.net_kg


class Ruling(_Request):
    """With only `inspector`, it confirms the proposal."""

    inspector: _Line = Field(description="Who decides")
    grade: _MaybeName = Field(None, description="By default the one that stands")
    deduction_pct: Percent | None = Field(None, description="Of net weight, %; by default as the rules give it")
    rejected: bool = Field(False, strict=True, description="The load is refused, and nothing is payable")
    reason: Annotated[_Text | None, _BlankIsNone] = Field(None, description="Needed to depart from what stands")
    replaces: int = Field(0, ge=0, strict=True, description="The `number` of the load's last decision, count")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.rejected and (self.grade or self.deduction_pct is not None):
            raise ValueError("a rejected load has no grade and no deduction")
        return self


class Decision(Record):
    number: int = Field(description="From 1 within its load, count")
    time: datetime = Field(description="UTC")
    inspector: str = Field(description="Who decided")
    reason: str | None = Field(description="Why")
    grade: str | None = Field(description="Null for a rejected load")
    deduction_pct: float | None = Field(description="Of net weight, %; null when neither a rule nor a person gave one")
    rejected: bool = Field(description="The load was refused")
    is_override: bool = Field(description="True when it departs from a proposed grade or deduction")


class Correction(Record):
    time: datetime = Field(description="UTC")
    field: str = Field(description="What was entered, and later changed")
    before: str | float = Field(description="Text, or kg")
    after: str | float | None = Field(description="Text, or kg")


class Layer(Record):
    id: int = Field(description="Unique in the yard")
    load_id: int | None = Field(description="Null while it waits for assignment")
    bay: str = Field(description="Where it was taken")
    camera: str = Field(description="Which of the bay's cameras took it")
    taken_at: datetime = Field(description="When the picture arrived, UTC")
    width_px: int = Field(description="Of the picture, px")
    height_px: int = Field(description="Of the picture, px")
    digest: str = Field(description="SHA-256 of its pixels as they arrived")
    simulated: bool = Field(description="True when its bay ran the simulator")
    excluded: bool = Field(description="A person said that it is no layer. Its alarms still stand")
    has_picture: bool = Field(description="False once the picture has passed its time of keeping")
    rating: Rating = Field(description="What the model said")


class LoadStatus(StrEnum):
    OPEN = "open"
    REVIEW = "review"  # closed with no grade, a flag or an alarm
    PROPOSED = "proposed"
    CONFIRMED = "confirmed"
    REJECTED = "rejected"


class LoadSummary(Record):
    """Grade, deduction and payable weight are proposals unless the status is confirmed or rejected."""

    id: int = Field(description="Unique in the yard")
    bay: str = Field(description="A scrap station's id")
    ticket: str = Field(description="Of the weighbridge")
    vehicle: str | None = Field(description="Plate or wagon number")
    supplier: str | None = Field(description="Who delivered it")
    declared_grade: str | None = Field(description="What the supplier says it is")
    simulated: bool = Field(description="True when its pictures come from the simulator")
    status: LoadStatus = Field(description="`review` and `proposed` wait for an inspector")
    opened_at: datetime = Field(description="UTC")
    closed_at: datetime | None = Field(description="UTC")
    layers: int = Field(description="Usable and not excluded, layers")
    rated_layers: int = Field(description="Those behind the proposal, layers")
    grade: str | None = Field(description="The inspector's, or else the proposal")
    proposed_grade: str | None = Field(description="The verdict's")
    inspector: str | None = Field(description="Who decided; null while it is a proposal")
    deduction_pct: float | None = Field(description="The inspector's, or else the proposal, % of net weight")
    net_kg: float | None = Field(description="Null until it is weighed, kg")
    deduction_kg: float | None = Field(description="Null while the load is open or unweighed, kg")
    payable_kg: float | None = Field(description="Net weight less the deduction; 0 when rejected, kg")
    hazards: HazardCheck = Field(description="No value of it means safe")
    alarms: list[Hazard] = Field(description="Seen in any picture of the load")
    flags: list[Flag] = Field(description="Reasons for a closer look")
    area_pct: dict[str, float] | None = Field(description="By class, % of the cargo's visible area")
    mass_pct: dict[str, float] | None = Field(description="By class, % of mass; null with no mass factors")
    model: str | None = Field(description="Name and hash of the model")
    simulated_model: bool = Field(description="True when the model has seen no real scrap")
    rules: str = Field(description="Name and hash of the rules")


class Load(LoadSummary):
    gross_kg: float | None = Field(description="The loaded vehicle, kg")
    tare_kg: float | None = Field(description="The empty vehicle, kg")
    region: Polygon | None = Field(description="Its own region in the main camera, px")
    camera_regions: dict[str, Polygon] = Field(description="Its own regions in other cameras, px")
    grade_choices: list[str] = Field(description="Of the rules and the model, and those that inspectors have given")
    verdict: Verdict = Field(description="The original proposal; so far, while the load is open")
    decisions: list[Decision] = Field(description="Oldest first; the last holds")
    corrections: list[Correction] = Field(description="Oldest first")
    layer_list: list[Layer] = Field(description="All its pictures, oldest first")


class BaySummary(Record):
    load: LoadSummary | None = Field(None, description="The open load, or else the last")
    unassigned: int = Field(0, description="Waiting for assignment, frames")
    alarms: list[Hazard] = Field([], description="Of that load, and of unassigned frames since it was opened")
    hazards: HazardCheck = Field(HazardCheck.NOT_CHECKED, description="No value of it means safe")
    last_layer_id: int | None = Field(None, description="Of the bay's newest picture")
    last_layer_at: datetime | None = Field(None, description="UTC")
