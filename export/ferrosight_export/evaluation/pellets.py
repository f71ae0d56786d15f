"""Evaluate pellet models."""

import cv2
import numpy as np
from ferrosight.arrays import Array
from ferrosight.inference.masks import as_rgb
from ferrosight.pellets.star import PelletModel

from ferrosight_export.evaluation.report import WORST_SHOWN, Shown, Table
from ferrosight_export.labels.collection import Collection
from ferrosight_export.pellets.drawn import Drawn, read_drawn
from ferrosight_export.pellets.scoring import Outcome, compare, pellet_scores

LEGEND = "Green: found. Red with a cross: found where nothing is labelled as a pellet. Yellow with a diamond: missed."
_FOUND, _FALSE, _MISSED = (70, 220, 110), (255, 60, 50), (255, 215, 0)


def evaluate_pellets(models: list[PelletModel], collection: Collection, mm_per_px: float) -> tuple[Table, list[Shown]]:
    outcomes = []
    for example in collection.examples:
        drawn = read_drawn(*example.read())
        outcomes.append([compare(model, drawn, mm_per_px) for model in models])
    worst = []
    for index in np.argsort([pellet_scores(each[:1]).get("ac_pct", 100) for each in outcomes])[:WORST_SHOWN]:
        drawn = read_drawn(*collection.examples[index].read())
        pictures = {
            f"{model.name}, {outcome.missed.sum()} missed, {outcome.false.sum()} false": _draw(drawn, outcome)
            for model, outcome in zip(models, outcomes[index], strict=True)
        }
        worst.append(Shown(collection.examples[index].source.path.name, pictures))
    return {model.name: pellet_scores([each[n] for each in outcomes]) for n, model in enumerate(models)}, worst


def _draw(drawn: Drawn, outcome: Outcome) -> Array:
    canvas, found = as_rgb(drawn.picture).copy(), outcome.measurement.outlines
    stroke = 1 + canvas.shape[1] // 1000
    for outlines, colour, marker in (
        (found[~outcome.false], _FOUND, None),
        (found[outcome.false], _FALSE, cv2.MARKER_TILTED_CROSS),
        (drawn.shown[outcome.missed], _MISSED, cv2.MARKER_DIAMOND),
    ):
        cv2.polylines(
            canvas, list(np.rint(8 * outlines.polygons_px).astype(np.int32)), True, colour, stroke, cv2.LINE_AA, 3
        )
        for x, y in np.rint(outlines.centre_px).astype(int).tolist() if marker else ():
            cv2.drawMarker(canvas, (x, y), colour, marker or 0, 7 * stroke, stroke)
    return canvas
