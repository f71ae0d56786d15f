"""What is said of a layer, and of a load's layers together."""

from enum import StrEnum
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ferrosight.imaging.region import Polygon, inside


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Hazard(StrEnum):
    SEALED_CONTAINER = "sealed_container"
    OVER_LENGTH = "over_length"


class HazardCheck(StrEnum):
    """None of these means safe: a camera sees only the surface of each layer."""

    NOT_CHECKED = "not_checked"
    PARTLY_CHECKED = "partly_checked"
    NONE_SEEN = "none_seen"
    FOUND = "found"


class Unchecked(StrEnum):
    NO_CONTAINER_CLASS = "no_container_class"
    NO_LENGTH_CLASS = "no_length_class"
    NO_SCALE = "no_scale"


class Flag(StrEnum):
    DRESSED_TOP = "dressed_top"
    DIFFERS_FROM_DECLARED = "differs_from_declared"
    UNRATED_LAYERS = "unrated_layers"
    REUSED_PICTURE = "reused_picture"
    CAMERA_GAP = "camera_gap"


class LayerStatus(StrEnum):
    RATED = "rated"
    REVIEW = "review"  # a layer, but the model is not sure of it
    RECORDED = "recorded"  # a layer, and there is no model
    UNUSABLE = "unusable"  # no layer


class Sighting(Record):
    kind: Hazard = Field(description="The alarm that it raises")
    scrap_class: str = Field(description="The model's class")
    box_px: tuple[int, int, int, int] = Field(description="Left, top, right and bottom in the whole picture, px")
    length_mm: float | None = Field(description="Of what is visible of it, mm; null with no scale")

    def touches(self, region_px: Polygon | None) -> bool:
        if region_px is None:
            return True
        left, top, right, bottom = self.box_px
        points_px = np.stack(np.meshgrid(np.linspace(left, right, 9), np.linspace(top, bottom, 9)), axis=-1)
        return bool(inside(np.array(region_px), points_px.reshape(-1, 2)).any())


class Rating(Record):
    status: LayerStatus = Field(description="Only a rated layer counts towards a grade")
    reason: str | None = Field(None, description="Why it is not rated, as a stable code")
    detail: str | None = Field(None, description="The reason in words")
    model: str | None = Field(None, description="Name and hash of the model")
    simulated_model: bool = Field(False, description="True when the model has seen no real scrap")
    region: Polygon | None = Field(None, description="The part that was rated, px; null for the whole picture")
    grade: str | None = Field(None, description="Of this layer alone; null when it goes to review")
    likeliest: str | None = Field(None, description="A grades model's first choice, however unsure")
    confidence: float | None = Field(None, description="Calibrated chance that `likeliest` is right, 0 to 1")
    cargo_pct: float | None = Field(None, description="Covered by cargo, % of the region")
    area_pct: dict[str, float] | None = Field(None, description="By class, % of the cargo's visible area")
    mass_pct: dict[str, float] | None = Field(None, description="By class, % of mass; null with no mass factors")
    hazard_check: HazardCheck = Field(HazardCheck.NOT_CHECKED, description="No value of it means safe")
    unchecked: list[Unchecked] = Field([], description="What a mask model could not look for in a rated layer")
    hazards: list[Sighting] = Field([], description="Largest first")

    def with_alarms_of(self, earlier: Rating) -> Self:
        """A change of model or rules withdraws no alarm. Only a region that leaves the piece out does."""
        kinds = {sighting.kind for sighting in self.hazards}
        kept = [each for each in earlier.hazards if each.kind not in kinds and each.touches(self.region)]
        update = {"hazards": self.hazards + kept, "hazard_check": HazardCheck.FOUND}
        return self.model_copy(update=update) if kept else self


class Deduction(Record):
    rule: str = Field(description="The rule and why it applies, in words")
    pct: float = Field(description="Of net weight, %")


class Verdict(Record):
    """A proposal. It never changes once its load is closed."""

    grade: str | None = Field(description="Null when a person must grade the load")
    rule: str = Field(description="What gave this grade, or why there is none, in words")
    deduction_pct: float | None = Field(description="Of net weight, %; null with no grade, or no rule for it")
    deductions: list[Deduction] = Field(description="Its parts")
    layers: int = Field(description="Usable and not excluded, layers")
    rated_layers: int = Field(description="Those behind the grade and the shares, layers")
    votes: dict[str, int] = Field(description="For each grade of a grades model, layers")
    area_pct: dict[str, float] | None = Field(description="By class, % of the cargo's visible area")
    mass_pct: dict[str, float] | None = Field(description="By class, % of mass; null with no mass factors")
    hazards: HazardCheck = Field(description="No value of it means safe")
    unchecked: list[Unchecked] = Field([], description="What a mask model could not look for in some rated layer")
    alarms: list[Hazard] = Field(description="Seen in any picture of the load")
    flags: list[Flag] = Field(description="Reasons for a closer look")
    model: str | None = Field(description="Name and hash of the model")
    simulated_model: bool = Field(description="True when the model has seen no real scrap")
    rules: str = Field(description="Name and hash of the rules")


WORDS: dict[StrEnum, str] = {
    Hazard.SEALED_CONTAINER: "Sealed container",
    Hazard.OVER_LENGTH: "Over-length piece",
    HazardCheck.NOT_CHECKED: "Hazards were not checked.",
    HazardCheck.PARTLY_CHECKED: "Some layers, or some kinds of hazard, were not checked.",
    HazardCheck.NONE_SEEN: "No hazard was seen on the layers' surfaces. That does not make the load safe.",
    HazardCheck.FOUND: "A hazard was seen. There may be more that were not.",
    Unchecked.NO_CONTAINER_CLASS: "Sealed containers were not looked for: the model has no class for them.",
    Unchecked.NO_LENGTH_CLASS: "Lengths were not checked: the model has no class for long pieces.",
    Unchecked.NO_SCALE: "Lengths were not measured against the limit: there is no scale.",
    Flag.DRESSED_TOP: "The top layer looks better than what lay under it.",
    Flag.DIFFERS_FROM_DECLARED: "The proposed grade is not the declared one.",
    Flag.UNRATED_LAYERS: "Some layers could not be rated, and do not count.",
    Flag.REUSED_PICTURE: "One of the pictures also belongs to another load.",
    Flag.CAMERA_GAP: "A camera did not see the whole unloading, so layers may be missing.",
}
