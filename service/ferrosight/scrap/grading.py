"""A picture's grade, from a model that learnt an inspector's grades."""

from dataclasses import dataclass

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.inference.card import GradesCard
from ferrosight.inference.masks import as_rgb
from ferrosight.inference.model import Model

DOUBTFUL, UNFAMILIAR = "doubtful", "unfamiliar"
_MIDDLE_SHARE = 0.7


@dataclass(frozen=True)
class Grading:
    likeliest: str
    confidence: float  # the calibrated chance that the likeliest is right
    chances: dict[str, float]  # they mean nothing for an unfamiliar picture
    grade: str | None  # None: the picture goes to review
    reason: str | None  # for the review


def middle_of(picture: Array, share: float) -> Array:
    """A square, with this share of the shorter side."""
    rows, columns = picture.shape[:2]
    side_px = max(1, round(min(rows, columns) * share))
    return picture[(rows - side_px) // 2 :, (columns - side_px) // 2 :][:side_px, :side_px]


def views_of(picture: Array, side_px: int) -> Array:
    """The whole picture, and the middle of it, where there is less yard and more detail."""
    middle = middle_of(picture, _MIDDLE_SHARE)
    return np.stack([as_rgb(cv2.resize(v, (side_px,) * 2, interpolation=cv2.INTER_AREA)) for v in (picture, middle)])


def grade_picture(model: Model[GradesCard], picture: Array) -> Grading:
    chances, likeness = model.run(views_of(picture, model.card.side_px))
    return judge(model.card, chances, likeness.item())


def judge(card: GradesCard, chances: Array, likeness: float) -> Grading:
    likeliest, confidence = card.classes[int(chances.argmax())], float(chances.max())
    is_familiar, is_sure = likeness >= card.least_likeness, confidence >= card.least_confidence
    reason = UNFAMILIAR if not is_familiar else None if is_sure else DOUBTFUL
    by_name = dict(zip(card.classes, chances.tolist(), strict=True))
    return Grading(likeliest, confidence, by_name, None if reason else likeliest, reason)
