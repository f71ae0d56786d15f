"""How far a model's grades agree with the inspector's."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from ferrosight.scrap.grading import Grading

_CALIBRATION_BINS, _MOST_CONFUSIONS = 5, 3


def grade_scores(gradings: Sequence[Grading], truths: Sequence[str]) -> dict[str, float]:
    """The calibration error is the gap between confidence and agreement, over five steps of confidence."""
    right = np.array([grading.likeliest == truth for grading, truth in zip(gradings, truths, strict=True)])
    graded, confidence = np.array([g.grade is not None for g in gradings]), np.array([g.confidence for g in gradings])
    gaps = np.bincount((confidence * _CALIBRATION_BINS).astype(int).clip(0, _CALIBRATION_BINS - 1), confidence - right)
    shares = {
        "agreement_pct": right.mean(),
        "graded_pct": graded.mean(),
        **({"graded_agreement_pct": right[graded].mean()} if graded.any() else {}),
        "calibration_error_pct": np.abs(gaps).sum() / len(right),
    }
    return {name: round(100 * float(share), 1) for name, share in shares.items()}


def lines_by_grade(gradings: Sequence[Grading], truths: Sequence[str]) -> list[str]:
    lines = []
    for grade in dict.fromkeys(truths):
        own = [grading for grading, truth in zip(gradings, truths, strict=True) if truth == grade]
        wrong = Counter(grading.likeliest for grading in own if grading.likeliest != grade)
        confusions = "".join(f", {count} taken for {name}" for name, count in wrong.most_common(_MOST_CONFUSIONS))
        reviews = sum(grading.grade is None for grading in own)
        lines.append(f"  {grade}: {len(own) - wrong.total()} of {len(own)} agree, {reviews} to review{confusions}")
    return lines
