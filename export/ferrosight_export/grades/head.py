"""From features to grades: a ridge classifier, calibrated on photos that it has not seen, and its limits."""

from dataclasses import dataclass

import numpy as np
from ferrosight.arrays import Array
from ferrosight.errors import InputError
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.linear_model import Ridge

_FOLDS = 5
_PENALTIES = (0.01, 0.03, 0.1, 0.3, 1.0)
_SHARPNESS = (0.1, 100.0)  # the range of the factor on the scores
# The aim is 95% on new photos. A limit that is fitted to a few hundred needs a margin.
_AIMED_AGREEMENT, _LEAST_CONFIDENCE = 0.97, 0.6
_UNFAMILIAR_SHARE = 0.05  # of new photos of known grades: the price of noticing other things


@dataclass(frozen=True)
class Head:
    weights: Array  # a row for each grade
    biases: Array
    least_confidence: float
    least_likeness: float
    held_chances: Array  # for each photo, from a head that saw nothing of its group
    held_likeness: Array


def folds_of(labels: Array, groups: Array) -> Array:
    """Each grade's groups are cut into runs, not shuffled, since neighbouring files often show one shipment."""
    fold_of = dict[int, int]()
    for label in np.unique(labels):
        own = list(dict.fromkeys(groups[labels == label]))
        for place, group in enumerate(own):
            fold_of.setdefault(group, (place * _FOLDS // len(own) + label) % _FOLDS)
    return np.array([fold_of[group] for group in groups])


def likeness_of(features: Array, known: Array, foreign: Array) -> Array:
    """To the nearest known photo; 0 for one that is nearer to a foreign picture."""
    nearest = (features @ known.T).max(axis=-1)
    return np.asarray(nearest * (nearest > (features @ foreign.T).max(axis=-1)))


def fit_head(features: Array, labels: Array, groups: Array, foreign: Array) -> Head:
    """`features` have length 1. A group counts once, however many photos it has."""
    folds, truth = folds_of(labels, groups), np.eye(labels.max() + 1)[labels]
    counts = 1 / np.bincount(groups)[groups]
    balanced = counts / np.sqrt(counts @ truth)[labels]
    sides = [folds == fold for fold in np.unique(folds)]

    def ridge(penalty: float, chosen: Array) -> Ridge:
        return Ridge(penalty).fit(features[chosen], truth[chosen], balanced[chosen] * counts.sum() / balanced.sum())

    def trial(penalty: float) -> tuple[float, float, float, Array]:
        scores = np.zeros(truth.shape)
        for held in sides:
            scores[held] = ridge(penalty, ~held).predict(features[held])
        # As in Platt's scaling, a few groups that are all right do not earn certainty.
        doubt = 1 / (counts.sum() + 2)
        targets = truth * (1 - doubt) + (1 - truth) * doubt / (truth.shape[1] - 1)
        best = minimize_scalar(lambda by: -counts @ (targets * log_softmax(by * scores, 1)).sum(1), bounds=_SHARPNESS)
        return best.fun, penalty, best.x, softmax(best.x * scores, 1)

    _, penalty, sharpness, chances = min(map(trial, _PENALTIES), key=lambda result: result[0])
    likeness = np.zeros(len(labels))
    for held in sides:
        likeness[held] = likeness_of(features[held], features[~held], foreign)
    if not likeness.any():
        raise InputError("the photos are more like beds of pellets than like each other")
    least_likeness = float(np.quantile(likeness[likeness > 0], _UNFAMILIAR_SHARE))
    familiar, final = likeness >= least_likeness, ridge(penalty, np.ones(len(labels), bool))
    least_confidence = _least_confidence(chances.max(axis=1)[familiar], (chances.argmax(axis=1) == labels)[familiar])
    return Head(
        sharpness * final.coef_, sharpness * final.intercept_, least_confidence, least_likeness, chances, likeness
    )


def _least_confidence(confidence: Array, is_right: Array) -> float:
    """The lowest at which the graded photos agree as aimed; 1 if there is none."""
    order = np.argsort(-confidence)
    agreement = np.cumsum(is_right[order]) / np.arange(1, len(order) + 1)
    enough = np.flatnonzero(agreement >= _AIMED_AGREEMENT)
    if not len(enough):
        return 1.0
    is_all = enough[-1] == len(order) - 1
    return max(_LEAST_CONFIDENCE, 0 if is_all else float(confidence[order[enough[-1]]]))
