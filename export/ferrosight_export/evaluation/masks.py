"""Evaluate scrap and phases models."""

from collections.abc import Iterator
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from ferrosight.arrays import Array
from ferrosight.inference.card import MaskCard, PhasesCard
from ferrosight.inference.masks import as_rgb, at_working_scale, predict_mask, resized_mask
from ferrosight.inference.model import Model
from ferrosight.micrographs.mapping import phase_map

from ferrosight_export.evaluation.report import WORST_SHOWN, Shown, Table
from ferrosight_export.labels.collection import Collection, Example, class_map
from ferrosight_export.masks.samples import IGNORED, Pair
from ferrosight_export.masks.scoring import confusion_of, iou_pct, mask_scores

LEGEND = "Red marks the labelled pixels that got another class."


def mask_of(model: Model[MaskCard], picture: Array, mm_per_px: float | None) -> Array:
    """At the picture's own size."""
    working = at_working_scale(picture, mm_per_px, model.card.working_mm_per_px)
    is_phases = isinstance(model.card, PhasesCard)
    return resized_mask(
        phase_map(cast(Model[PhasesCard], model), working) if is_phases else predict_mask(model, working), picture.shape
    )


def evaluate_masks(
    models: list[Model[MaskCard]], collection: Collection, mm_per_px: float | None
) -> tuple[Table, list[Shown]]:
    """Classes are matched by name, so one that a model lacks counts against it."""
    classes = tuple(dict.fromkeys([*collection.classes, *(name for model in models for name in model.card.classes)]))

    def masks(example: Example) -> tuple[Array, Array, list[Array]]:
        picture, canvas = example.read()
        tables = [np.array([classes.index(name) for name in model.card.classes], np.uint8) for model in models]
        return (
            picture,
            class_map(canvas, classes),
            [table[mask_of(model, picture, mm_per_px)] for model, table in zip(models, tables, strict=True)],
        )

    confusions = np.array(
        [
            [confusion_of(true, each, len(classes)) for each in found]
            for _, true, found in map(masks, collection.examples)
        ]
    )
    scores = {}
    for model, confusion in zip(models, confusions.sum(axis=0), strict=True):
        by_class = {
            f"{name}_iou_pct": round(iou, 2)
            for name, iou in zip(classes, iou_pct(confusion).tolist(), strict=True)
            if iou >= 0
        }
        scores[model.name] = mask_scores(confusion) | by_class
    worst = []
    for index in np.argsort([each.trace() / each.sum() for each in confusions[:, 0]])[:WORST_SHOWN]:
        picture, true, found = masks(collection.examples[index])
        pictures = {
            f"{model.name}, {1 - confusion.trace() / confusion.sum():.1%} wrong": _draw(
                picture, (true != IGNORED) & (true != each)
            )
            for model, each, confusion in zip(models, found, confusions[index], strict=True)
        }
        worst.append(Shown(collection.examples[index].source.path.name, pictures))
    return scores, worst


def robustness(
    path: Path, model: Model[PhasesCard], collection: Collection, mm_per_px: float | None
) -> dict[str, Table]:
    from ferrosight_export.phases.robustness import phase_tables

    def pairs() -> Iterator[Pair]:
        for picture, canvas in (example.read() for example in collection.examples):
            working = at_working_scale(picture, mm_per_px, model.card.working_mm_per_px)
            yield working, resized_mask(class_map(canvas, model.card.classes), working.shape)

    return phase_tables(path, model, list(pairs()))


def _draw(picture: Array, wrong: Array) -> Array:
    canvas = as_rgb(picture).copy()
    canvas[wrong] = canvas[wrong] // 3 + np.array([170, 20, 15], np.uint8)
    zoom = min(1, 1280 / canvas.shape[1])
    return cv2.resize(canvas, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
