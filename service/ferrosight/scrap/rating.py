"""From one picture to its layer's rating."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, cast

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.errors import InputError
from ferrosight.imaging import region
from ferrosight.imaging.pictures import MAX_MEGAPIXELS, MIN_SIDE_PX
from ferrosight.imaging.region import Polygon
from ferrosight.inference.card import GradesCard, MaskCard, ScrapCard
from ferrosight.inference.looks import is_familiar
from ferrosight.inference.masks import at_working_scale, predict_mask, resized_mask
from ferrosight.inference.model import Model
from ferrosight.scrap.clear_view import Skip
from ferrosight.scrap.drawing import OUTSIDE, WIDEST_MASK_PX, mask_png
from ferrosight.scrap.findings import Hazard, HazardCheck, LayerStatus, Rating, Sighting
from ferrosight.scrap.grading import DOUBTFUL, UNFAMILIAR, grade_picture
from ferrosight.scrap.hazards import find_hazards, how_checked
from ferrosight.scrap.rules import Rules
from ferrosight.scrap.selection import judge_picture
from ferrosight.scrap.verdict import as_percent, by_mass, grade_by_limits

ScrapModel = Model[ScrapCard | GradesCard]

UNREADABLE, WRONG_REGION, WRONG_SCALE = "unreadable", "wrong_region", "wrong_scale"
_DETAILS: dict[str, str] = {
    Skip.BLACK: "The picture is black.",
    Skip.WHITE: "The picture is white.",
    Skip.BLURRED: "The picture is blurred.",
    Skip.EMPTY: "Next to no cargo is in view.",
    WRONG_REGION: "The region is not within the picture. Is it for another resolution?",
    WRONG_SCALE: "The picture cannot be of a load at this scale.",
    UNREADABLE: "The picture's file is missing or damaged.",
    DOUBTFUL: "The model is not sure enough of the grade.",
    UNFAMILIAR: "The picture is unlike those that the model learnt from.",
}
_RIM = 0.08  # of the region's width, that a mask model sees around it, to tell the wagon's walls from its cargo


@dataclass(frozen=True)
class Rated:
    rating: Rating
    mask: bytes | None = None  # a PNG file that covers the whole picture


def refuse_simulated(model: ScrapModel) -> None:
    if model.card.simulated_only:
        raise InputError(
            f"the model {model.name} has seen no real scrap. Train one on your own pictures: "
            "'ferrosight train grades FOLDER --out grades.onnx' needs only a folder of photos for each grade, and "
            "'ferrosight train scrap PICTURES --labels FOLDER --out scrap.onnx' learns from masks"
        )


def check_rules(rules: Rules, model: ScrapModel | None) -> None:
    """A misspelt class would have a share of 0 for ever, and so pass every upper limit."""
    if model is None or not isinstance(model.card, ScrapCard):
        return
    classes = model.card.classes
    cargo = [name for name in classes if name not in rules.not_cargo]
    uses = [*rules.deductions, *(limit for grade in rules.grades for limit in grade.limits)]
    typed = [(rules, "not_cargo"), (rules.hazards, "measured"), *((rules.hazards, kind.value) for kind in Hazard)]
    unknown = {name for use in uses for name in use.classes if name not in cargo}
    for table, key in typed:
        unknown |= set(getattr(table, key)) - set(classes) if key in table.model_fields_set else set()
    if unknown:
        raise InputError(
            f"the rules '{rules.name}' name {', '.join(sorted(unknown))}, "
            f"but the model {model.name} has these cargo classes: {', '.join(cargo)}"
        )
    if rules.mass_factors and (missing := [name for name in cargo if name not in rules.mass_factors]):
        raise InputError(f"the rules '{rules.name}' have no mass factor for {', '.join(missing)}")


def digest_of(picture: Array) -> str:
    return hashlib.sha256(np.ascontiguousarray(picture).data).hexdigest()


def cut_out(picture: Array, region_px: Polygon | None) -> Array:
    """What a grades model sees and learns from: the region's box, and in its corners the region's mean colour."""
    if region_px is None:
        return picture
    left, top, right, bottom = region.bounds(np.array(region_px), 0, picture.shape[1::-1])
    part = picture[top:bottom, left:right].copy()
    within = region.mask(np.subtract(region_px, (left, top)), part.shape[:2])
    if not within.all():
        part[~within] = cv2.mean(part, within.view(np.uint8))[: 3 if part.ndim == 3 else 1]
    return part


@dataclass(frozen=True)
class Rater:
    """With no model, it only tells layers from spoilt pictures."""

    model: ScrapModel | None
    rules: Rules = field(default_factory=Rules)
    multi_scale: bool = False

    def __post_init__(self) -> None:
        check_rules(self.rules, self.model)

    @property
    def model_grades(self) -> tuple[str, ...]:
        return self.model.card.classes if self.model and isinstance(self.model.card, GradesCard) else ()

    @property
    def credit(self) -> dict[str, Any]:
        """What a rating and a verdict say of their model."""
        model = self.model
        return {"model": model and model.name, "simulated_model": bool(model and model.card.simulated_only)}

    def fingerprint(self, region_px: Polygon | None) -> str:
        """Changes when a picture would have to be rated again."""
        return f"{self.model and self.model.name} {self.rules.label} {self.multi_scale} {region_px}"

    def blank(self, status: LayerStatus, reason: str | None, region_px: Polygon | None) -> Rating:
        return Rating(status=status, reason=reason, detail=reason and _DETAILS[reason], region=region_px, **self.credit)

    def unreadable(self, region_px: Polygon | None = None) -> Rating:
        return self.blank(LayerStatus.UNUSABLE, UNREADABLE, region_px)

    def rate(self, picture: Array, region_px: Polygon | None = None, mm_per_px: float | None = None) -> Rated:
        if region_px and not _fits(region_px, picture):
            return Rated(self.blank(LayerStatus.UNUSABLE, WRONG_REGION, region_px))
        flaw = judge_picture(picture, region_px)
        if self.model and isinstance(self.model.card, MaskCard) and flaw not in (Skip.BLACK, Skip.WHITE):
            return self._by_mask(cast(Model[MaskCard], self.model), picture, region_px, mm_per_px, flaw)
        if flaw:
            return Rated(self.blank(LayerStatus.UNUSABLE, flaw.value, region_px))
        if self.model is None:
            return Rated(self.blank(LayerStatus.RECORDED, None, region_px))
        return Rated(self._by_grade(cast(Model[GradesCard], self.model), picture, region_px))

    def _by_grade(self, model: Model[GradesCard], picture: Array, region_px: Polygon | None) -> Rating:
        grading = grade_picture(model, cut_out(picture, region_px))
        listed = self.rules.grade(grading.grade)
        found = {
            "grade": listed.name if listed else grading.grade,
            "likeliest": grading.likeliest,
            "confidence": round(grading.confidence, 4),
        }
        status = LayerStatus.RATED if grading.grade else LayerStatus.REVIEW
        return self.blank(status, grading.reason, region_px).model_copy(update=found)

    def _by_mask(
        self,
        model: Model[MaskCard],
        picture: Array,
        region_px: Polygon | None,
        mm_per_px: float | None,
        flaw: Skip | None,
    ) -> Rated:
        card, rules = model.card, self.rules
        zoom = mm_per_px / card.working_mm_per_px if mm_per_px and card.working_mm_per_px else 1
        rows, columns = (side * zoom for side in picture.shape[:2])
        if rows * columns > MAX_MEGAPIXELS * 1e6 or min(rows, columns) < MIN_SIDE_PX:
            return Rated(self.blank(LayerStatus.UNUSABLE, WRONG_SCALE, region_px))
        working = at_working_scale(picture, mm_per_px, card.working_mm_per_px)
        mask = _mask_within(
            model, working, None if region_px is None else np.multiply(region_px, zoom), self.multi_scale
        )
        counts = cv2.calcHist([mask], [0], None, [256], [0, 256]).ravel().tolist()
        cargo_px = {
            name: count for name, count in zip(card.classes, counts, strict=False) if name not in rules.not_cargo
        }
        cargo_pct = 100 * sum(cargo_px.values()) / max(1, mask.size - counts[OUTSIDE])
        working_mm_per_px = mm_per_px / zoom if mm_per_px else None
        hazards = [
            _in_picture(sighting, zoom)
            for sighting in find_hazards(mask, card.classes, rules.hazards, working_mm_per_px)
        ]
        # Even a picture that does not count raises its alarms: a needless look costs less than an explosion.
        found: dict[str, object] = {"hazards": hazards, "cargo_pct": round(cargo_pct, 2)}
        check = HazardCheck.NOT_CHECKED
        is_known = is_familiar(card.looks, working)
        if flaw and not (flaw is Skip.EMPTY and is_known):  # where it can, the model says what is cargo
            rating = self.blank(LayerStatus.UNUSABLE, flaw.value, region_px)
        elif not is_known:
            rating = self.blank(LayerStatus.REVIEW, UNFAMILIAR, region_px)
        elif cargo_pct < rules.least_cargo_pct or not cargo_pct:
            rating = self.blank(LayerStatus.UNUSABLE, Skip.EMPTY.value, region_px)
        else:
            rating, area_pct = self.blank(LayerStatus.RATED, None, region_px), as_percent(cargo_px)
            grade, _ = grade_by_limits(area_pct, rules)
            found |= {"area_pct": area_pct, "mass_pct": by_mass(area_pct, rules), "grade": grade}
            check, found["unchecked"] = how_checked(rules.hazards, card.classes, mm_per_px)
        found["hazard_check"] = HazardCheck.FOUND if hazards else check
        shown = resized_mask(mask, tuple(max(1, round(side * min(1, WIDEST_MASK_PX / columns))) for side in mask.shape))
        return Rated(rating.model_copy(update=found), mask_png(shown, card.classes, rules.not_cargo))


def _fits(region_px: Polygon, picture: Array) -> bool:
    left, top, right, bottom = region.bounds(np.array(region_px), 0, picture.shape[1::-1])
    is_within = region.lies_within(region_px, (picture.shape[1], picture.shape[0]))
    return is_within and min(right - left, bottom - top) >= MIN_SIDE_PX


def _mask_within(model: Model[MaskCard], working: Array, region_px: Array | None, multi_scale: bool) -> Array:
    if region_px is None:
        return predict_mask(model, working, multi_scale)
    margin_px = _RIM * np.ptp(region_px[:, 0]) + MIN_SIDE_PX
    left, top, right, bottom = region.bounds(region_px, margin_px, working.shape[1::-1])
    mask = np.full(working.shape[:2], OUTSIDE, np.uint8)
    mask[top:bottom, left:right] = predict_mask(model, working[top:bottom, left:right], multi_scale)
    mask[~region.mask(region_px, mask.shape)] = OUTSIDE
    return mask


def _in_picture(sighting: Sighting, zoom: float) -> Sighting:
    return sighting.model_copy(update={"box_px": tuple(round(edge / zoom) for edge in sighting.box_px)})
