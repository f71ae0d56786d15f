"""Tell whether a picture is like those that a model learnt from, by its colour and its texture at several sizes."""

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.inference.card import Looks
from ferrosight.inference.masks import as_rgb

_SAMPLE_PX, _OCTAVES = 1024, 5
# Of L*, a* and b* and of log contrast: differences under these say nothing, however alike the training pictures are.
_LEAST_SPREAD = np.r_[[6.0] * 3, [2.0] * 4, [0.2] * _OCTAVES]
_MOST_KEPT, _SLACK, _LEAST_LIMIT = 200, 1.3, 1.2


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
    spread = np.maximum(kept.std(axis=0), _LEAST_SPREAD)
    nearest = [np.sort(_distances(each, kept, spread))[:2].max() for each in kept]
    limit = max(_LEAST_LIMIT, _SLACK * float(np.percentile(nearest, 95)))
    return Looks(signatures=kept.round(3).tolist(), spread=spread.round(3).tolist(), limit=round(limit, 3))


def is_familiar(looks: Looks, picture: Array) -> bool:
    return bool(_distances(signature(picture), np.array(looks.signatures), np.array(looks.spread)).min() <= looks.limit)


def _distances(one: Array, others: Array, spread: Array) -> Array:
    return np.asarray(np.sqrt((((others - one) / spread) ** 2).mean(axis=1)))
