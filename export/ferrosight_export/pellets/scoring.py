"""Score found pellets against drawn ones."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from ferrosight.arrays import Array
from ferrosight.imaging.calibration import Calibration
from ferrosight.pellet_classes import CLASS_NAMES
from ferrosight.pellets.analyser import Analyser, Measurement
from ferrosight.pellets.overlap import shown_parts
from ferrosight.pellets.star import PelletModel

from ferrosight_export.pellets.drawn import NO_CLASS, Drawn

_LEAST_SHOWN_AREA = 0.5  # of the median: a pellet of which less is drawn, and that is not round, is mostly hidden


@dataclass(frozen=True)
class Outcome:
    """Of one picture."""

    measurement: Measurement
    missed: Array  # of the drawn pellets
    false: Array  # of the found ones
    counts: Counter[str] = field(default_factory=Counter)  # they add up over pictures


def compare(model: PelletModel, drawn: Drawn, mm_per_px: float) -> Outcome:
    measurement = Analyser(Calibration(mm_per_px=mm_per_px), model).measure(drawn.picture)
    found, shown = measurement.outlines, drawn.shown
    partner, areas_px = drawn.partners(found), shown.radius_px**2
    is_shown = (
        drawn.is_round | drawn.is_free | (areas_px >= _LEAST_SHOWN_AREA * (np.median(areas_px) if len(shown) else 0))
    )
    required = is_shown & ~drawn.is_cut
    missed, false = required & ~np.isin(np.arange(len(shown)), partner), (partner < 0) & drawn.is_judged(found)
    right = np.flatnonzero(np.r_[required, False][partner])
    sized = right[
        (drawn.is_free | drawn.is_round)[partner[right]]
        & (drawn.is_free[partner[right]] | (found.visible[right] >= 0.9))
    ]
    found_px, true_px = found.radius_px[sized], shown.radius_px[partner[sized]]
    painted = shown_parts(found, drawn.floor.shape) > 0
    counts = {
        "right": len(right),
        "missed": missed.sum(),
        "false": false.sum(),
        "shared_px": (painted & drawn.covered).sum(),
        "false_px": (painted & drawn.floor).sum(),
        "true_px": drawn.covered.sum(),
        "sized": len(sized),
        "size_error": np.abs(found_px / true_px - 1).sum(),
        "found_size": found_px.sum(),
        "true_size": true_px.sum(),
    }
    if (shown.pellet_class != NO_CLASS).any():
        true_class, found_class = shown.pellet_class[partner[right]], measurement.pellet_class[right]
        for number, name in enumerate(CLASS_NAMES):
            counts[f"{name} right"] = ((true_class == number) & (found_class == number)).sum()
            counts[f"{name} true"] = (required & (shown.pellet_class == number)).sum()
            counts[f"{name} found"] = ((found_class == number) & (true_class != NO_CLASS)).sum() + (
                false & (measurement.pellet_class == number)
            ).sum()
    return Outcome(measurement, missed, false, Counter({name: float(value) for name, value in counts.items()}))


def pellet_scores(outcomes: list[Outcome]) -> dict[str, float]:
    """Precision, recall and mask IoU are by pixel, as the paper's are. What the labels cannot tell is left out."""
    n = sum((outcome.counts for outcome in outcomes), Counter())
    ratios = {
        "ac_pct": (n["right"], n["right"] + n["missed"] + n["false"]),
        "precision_pct": (n["shared_px"], n["shared_px"] + n["false_px"]),
        "recall_pct": (n["shared_px"], n["true_px"]),
        "mask_iou_pct": (n["shared_px"], n["true_px"] + n["false_px"]),
        "pellet_size_error_pct": (n["size_error"], n["sized"]),
        "mean_size_bias_pct": (n["found_size"] - n["true_size"], n["true_size"]),
        **{f"{name}_f1_pct": (2 * n[f"{name} right"], n[f"{name} true"] + n[f"{name} found"]) for name in CLASS_NAMES},
    }
    return {name: round(100 * part / whole, 2) for name, (part, whole) in ratios.items() if whole}
