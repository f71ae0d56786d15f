"""Scores of class maps."""

import numpy as np
from ferrosight.arrays import Array


def confusion_of(true: Array, found: Array, count: int) -> Array:
    """Pixels by true class (rows) and found class. A true value of `count` or more is not scored."""
    scored = true < count
    return np.bincount(true[scored].astype(int) * count + found[scored], minlength=count**2).reshape(count, count)


def iou_pct(confusion: Array) -> Array:
    """For each class; NaN for one that is neither there nor found."""
    union = confusion.sum(axis=0) + confusion.sum(axis=1) - confusion.diagonal()
    return np.asarray(100 * confusion.diagonal() / np.where(union, union, np.nan))


def mask_scores(confusion: Array) -> dict[str, float]:
    sizes = confusion.sum(axis=1)
    if not sizes.any():
        return {}
    return {
        "miou_pct": round(float(np.nanmean(iou_pct(confusion))), 2),
        "mpa_pct": round(float(100 * (confusion.diagonal()[sizes > 0] / sizes[sizes > 0]).mean()), 2),
        "accuracy_pct": round(float(100 * confusion.trace() / sizes.sum()), 2),
    }
