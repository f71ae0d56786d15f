"""Evaluate any model that labelled pictures can score."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import ferrosight_models
from ferrosight.errors import InputError
from ferrosight.inference.card import PelletCard, PhasesCard, ScrapCard
from ferrosight.inference.model import Model

from ferrosight_export.evaluation import masks, pellets
from ferrosight_export.evaluation.report import Evaluation
from ferrosight_export.labels.collection import Collection
from ferrosight_export.pellets.drawn import KNOWN_NAMES


def evaluate_model(
    path: Path, beside: Path | None, read: Callable[..., Collection], mm_per_px: float | None, with_robustness: bool
) -> Evaluation:
    """A pellet model is by default set beside the bundled one."""
    model: Model[Any] = Model(path, PelletCard, ScrapCard, PhasesCard)
    is_pellets = isinstance(model.card, PelletCard)
    beside = beside or (ferrosight_models.PELLETS if is_pellets else None)
    models = list(
        {each.name: each for each in [model, *([Model(beside, type(model.card))] if beside else [])]}.values()
    )
    if mm_per_px is None and any(each.card.working_mm_per_px and each.card.task != "phases" for each in models):
        raise InputError("give the pictures' scale with --mm-per-px")
    whole = read(known=KNOWN_NAMES, wants_objects=True) if is_pellets else read()
    learnt = {digest for each in models for digest in each.card.learnt_pictures}
    collection = Collection([example for example in whole.examples if example.picture_id not in learnt], [])
    if not collection.examples:
        raise InputError("all these pictures were trained on, so they would flatter the model; label others")
    warnings = [f"{len(whole.examples) - len(collection.examples)} pictures that were trained on are left out."] * (
        collection.examples != whole.examples
    )
    if any(example.is_model_labelled for example in collection.examples):
        warnings += ["Some labels are model-labelled drafts, which favour the model that made them."]
    if is_pellets:
        if not any(example.pixels.keys() & {"background", "floor", "belt"} for example in collection.examples):
            warnings += [
                "No background is labelled, so false finds go unseen. If all pellets are drawn, give --rest background."
            ]
        scores, worst = pellets.evaluate_pellets(models, collection, mm_per_px or 0)
    else:
        scores, worst = masks.evaluate_masks(models, collection, mm_per_px)
    wants_tables = with_robustness and isinstance(model.card, PhasesCard)
    return Evaluation(
        pictures=collection.description,
        models={each.name: each.card.trained_on for each in models},
        scores=scores,
        worst=worst,
        legend=pellets.LEGEND if is_pellets else masks.LEGEND,
        warnings=warnings,
        tables=masks.robustness(path, model, collection, mm_per_px) if wants_tables else {},
    )
