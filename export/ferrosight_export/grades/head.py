"""From features to grades: a ridge classifier and each grade's nearest photo, calibrated on unseen photos."""

from dataclasses import dataclass

import numpy as np
from ferrosight.arrays import Array
from ferrosight.errors import InputError
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from scipy.stats import beta
from sklearn.linear_model import Ridge

_FOLDS = 5
_PENALTIES = (0.01, 0.03, 0.1, 0.3, 1.0)
_FACTORS = ((0.1, 100.0), (0.0, 100.0))  # their ranges: on the ridge's scores, and on the nearest photos' likeness
_AIMED_AGREEMENT, _RISK = 0.95, 0.1  # the second is the chance that the folds flatter a lower agreement so much
_LEAST_CONFIDENCE = 0.6
_MOST_KNOWN = 4000  # features in the file, which must stay small enough to upload to a bay
_UNFAMILIAR_SHARE = 0.05  # of new photos of known grades: the price of noticing other things


@dataclass(frozen=True)
class Head:
    weights: Array  # a row for each grade
    biases: Array
    pull: float  # of each grade's nearest photo
    known: Array  # features of training photos
    members: Array  # for each of those, 1 for its grade
    foreign: Array

    def __call__(self, features: Array) -> tuple[Array, Array]:
        """Each photo's chances and its likeness."""
        nearest = _nearest(features, self.known, self.members)
        chances = softmax(features @ self.weights.T + self.biases + self.pull * nearest, axis=1)
        return chances, _likeness(features, nearest, self.foreign)


@dataclass(frozen=True)
class Fit:
    head: Head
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


def fit_head(framings: Array, labels: Array, groups: Array, foreign: Array) -> Fit:
    """Each photo has features of length 1 for each of its framings. All are learnt, and the first is judged.

    A group counts once, however many photos it has."""
    features, ways = framings[:, 0], framings.shape[1]
    folds, truth = folds_of(labels, groups), np.eye(labels.max() + 1)[labels]
    counts = 1 / np.bincount(groups)[groups]
    balanced = counts / np.sqrt(counts @ truth)[labels]
    sides, nearest = [folds == fold for fold in np.unique(folds)], np.zeros(truth.shape)
    kept = _evenly(labels, _MOST_KNOWN // ways // truth.shape[1])

    def rows(chosen: Array) -> tuple[Array, Array]:
        return np.concatenate(framings[chosen]), truth[chosen].repeat(ways, axis=0)

    for held in sides:
        nearest[held] = _nearest(features[held], *rows(kept & ~held))
    likeness = _likeness(features, nearest, foreign)
    if not likeness.any():
        raise InputError("the photos are more like beds of pellets than like each other")
    # As in Platt's scaling, a few groups that are all right do not earn certainty.
    doubt = 1 / (counts.sum() + 2)
    targets = truth * (1 - doubt) + (1 - truth) * doubt / (truth.shape[1] - 1)

    def ridge(penalty: float, chosen: Array) -> Ridge:
        weights = balanced[chosen].repeat(ways) * counts.sum() / balanced.sum() / ways
        return Ridge(penalty).fit(*rows(chosen), weights)

    def trial(penalty: float) -> tuple[float, float, Array, Array]:
        both = np.dstack([np.zeros(truth.shape), nearest])
        for held in sides:
            both[held, :, 0] = ridge(penalty, ~held).predict(features[held])
        best = minimize(lambda by: -counts @ (targets * log_softmax(both @ by, 1)).sum(1), (1, 1), bounds=_FACTORS)
        return best.fun, penalty, best.x, softmax(both @ best.x, 1)

    _, penalty, (sharpness, pull), chances = min(map(trial, _PENALTIES), key=lambda result: result[0])
    least_likeness = float(np.quantile(likeness[likeness > 0], _UNFAMILIAR_SHARE))
    familiar, final = likeness >= least_likeness, ridge(penalty, np.ones(len(labels), bool))
    is_right = chances.argmax(axis=1) == labels
    least_confidence = _least_confidence(chances.max(axis=1)[familiar], is_right[familiar], counts[familiar])
    head = Head(sharpness * final.coef_, sharpness * final.intercept_, float(pull), *rows(kept), foreign)
    return Fit(head, least_confidence, least_likeness, chances, likeness)


def _evenly(labels: Array, most: int) -> Array:
    """Chooses at most so many photos of each grade, from all over its list."""
    chosen = np.zeros(len(labels), bool)
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label)
        chosen[own[np.linspace(0, len(own) - 1, most).round().astype(int)]] = True
    return chosen


def _nearest(features: Array, known: Array, members: Array) -> Array:
    alike = features @ known.T
    return np.stack([alike[:, own > 0].max(axis=1, initial=0) for own in members.T], axis=1)


def _likeness(features: Array, nearest: Array, foreign: Array) -> Array:
    """To the nearest known photo; 0 for one that is nearer to a foreign picture."""
    likeness = nearest.max(axis=1)
    return np.asarray(likeness * (likeness > (features @ foreign.T).max(axis=1)))


def _least_confidence(confidence: Array, is_right: Array, counts: Array) -> float:
    """The lowest from which the photos prove the aimed agreement, by Clopper and Pearson's bound; 1 if there is none.

    A few dozen loads can prove no such thing. For them it is the lowest from which every photo agreed."""
    order = np.argsort(-confidence)
    right, wrong = np.cumsum((counts * is_right)[order]), np.cumsum((counts * ~is_right)[order])
    enough = np.flatnonzero((beta.ppf(_RISK, right, wrong + 1) >= _AIMED_AGREEMENT) | (wrong == 0))
    if not len(enough):
        return 1.0
    is_all = enough[-1] == len(order) - 1
    return max(_LEAST_CONFIDENCE, 0 if is_all else float(confidence[order[enough[-1]]]))
