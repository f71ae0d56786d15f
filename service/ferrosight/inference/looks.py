"""Tell whether a picture is like those that a model learnt from, by its colour and its texture at several sizes."""

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.inference.card import Looks
from ferrosight.inference.masks import as_rgb

_SAMPLE_PX, _OCTAVES = 1024, 5
# Differences under these say nothing, however alike the training pictures are: of L*, a* and b*, of the mean log
# contrast, and of its steps from one size to the next. Compression and focus change the finest step most.
_LEAST_SPREAD = np.r_[[6.0] * 3, [2.0] * 4, 0.2, 0.15, [0.08] * (_OCTAVES - 2)]
_MOST_KEPT, _SLACK = 200, 1.3
_LEAST_LIMIT, _ROOM_FOR_FEW = 0.75, 1.5  # a few pictures do not show how far their kind may vary


def signature(picture: Array) -> Array:
    top, left = (max(0, (side - _SAMPLE_PX) // 2) for side in picture.shape[:2])
    middle = as_rgb(picture[top : top + _SAMPLE_PX, left : left + _SAMPLE_PX])
    lab = cv2.cvtColor(middle[::4, ::4].astype(np.float32) / 255, cv2.COLOR_RGB2LAB).reshape(-1, 3)
    level: Array = cv2.cvtColor(middle, cv2.COLOR_RGB2GRAY).astype(np.float32)
    contrasts = []
    for _ in range(_OCTAVES):
        smaller = cv2.pyrDown(level)
        contrasts.append(np.abs(level - cv2.pyrUp(smaller, dstsize=level.shape[::-1])).mean() + 0.1)
        level = smaller
    colour = np.r_[np.percentile(lab[:, 0], (10, 50, 90)), lab[:, 1:].mean(axis=0), lab[:, 1:].std(axis=0)]
    return np.asarray(np.r_[colour, np.log(contrasts)])


def learn_looks(signatures: Array) -> Looks:
    """The limit is a little more than the distance from the loneliest training picture to its nearest."""
    kept = signatures[:: len(signatures) // _MOST_KEPT + 1]
    nearest = np.sort(_distances(kept, kept))[:, :2].max(axis=1)
    limit = max(_LEAST_LIMIT + _ROOM_FOR_FEW / len(kept) ** 0.5, _SLACK * float(np.percentile(nearest, 95)))
    return Looks(signatures=kept.round(3).tolist(), limit=round(limit, 3))


def is_familiar(looks: Looks, picture: Array) -> bool:
    return bool(_distances(signature(picture)[None], np.array(looks.signatures)).min() <= looks.limit)


def _distances(signatures: Array, known: Array) -> Array:
    """Mahalanobis, for each pair: a picture may be usual in each trait, and yet unlike all in how they go together."""
    traits, known_traits = _traits(signatures), _traits(known)
    covariance = np.cov(known_traits.T, ddof=0) + np.diag(_LEAST_SPREAD**2)
    whitened = (traits[:, None] - known_traits) @ np.linalg.cholesky(np.linalg.inv(covariance))
    return np.asarray(np.sqrt((whitened**2).mean(axis=-1)))


def _traits(signatures: Array) -> Array:
    colours, contrasts = np.hsplit(signatures, [-_OCTAVES])
    return np.asarray(np.c_[colours, contrasts.mean(axis=1), np.diff(contrasts)])
