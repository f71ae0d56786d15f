"""Split pictures so that both sides have the same mix of classes, and no scene is on both."""

from collections.abc import Hashable, Sequence

import cv2
import numpy as np
from ferrosight.arrays import Array
from ferrosight.imaging.luminance import to_grey
from scipy.sparse.csgraph import connected_components

_THUMBNAIL_PX = 96
_SAME_VIEW, _SAME_SCENE_SHIFTED = 0.8, 0.3  # correlation, and the peak of the phase correlation
_NEIGHBOURS = 3  # a shifted scene is looked for among this many next files
_TRIES = 2000
_QUANTILES = (np.arange(40) + 0.5) / 40


def thumbnail(picture: Array) -> Array:
    """Detail only, of length 1, so that the lamp and a shared backdrop do not make pictures alike."""
    small = cv2.resize(to_grey(picture), (_THUMBNAIL_PX,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)
    detail = small - cv2.GaussianBlur(small, (0, 0), 2)
    return np.asarray(detail / (np.linalg.norm(detail) + 1e-6))


def scene_groups(thumbnails: Sequence[Array], keys: Sequence[Hashable]) -> Array:
    """A number for each picture. Near-duplicates share one, and so do pictures with the same key other than None."""
    flat = np.array(thumbnails).reshape(len(thumbnails), -1)
    linked, first_with = flat @ flat.T > _SAME_VIEW, dict[Hashable, int]()
    for one, key in enumerate(keys):
        linked[one, one if key is None else first_with.setdefault(key, one)] = True
        for other in range(one + 1, min(len(flat), one + 1 + _NEIGHBOURS)):
            linked[one, other] |= cv2.phaseCorrelate(thumbnails[one], thumbnails[other])[1] > _SAME_SCENE_SHIFTED
    return np.asarray(connected_components(linked, directed=False)[1])


def wasserstein(shares: Array, held: Array) -> float:
    """Between the two sides' distributions of each class's pixel share, relative to the class's mean, and summed."""
    one, other = (np.quantile(shares[side], _QUANTILES, axis=0, method="inverted_cdf") for side in (held, ~held))
    return float((np.sqrt(((one - other) ** 2).mean(axis=0)) / (shares.mean(axis=0) + 1e-9)).sum())


def split(shares: Array, thumbnails: Sequence[Array], keys: Sequence[Hashable], held_share: float, seed: int) -> Array:
    """Which pictures to hold out. `shares` has a row for each picture and a column for each class."""
    groups, rng = scene_groups(thumbnails, keys), np.random.default_rng(seed)
    sizes, wanted = np.bincount(groups), max(1, round(held_share * len(groups)))
    best, least = np.zeros(len(groups), bool), np.inf
    for _ in range(_TRIES if held_share and len(sizes) > 1 else 0):
        order = rng.permutation(len(sizes))
        held = np.isin(groups, order[: np.abs(np.cumsum(sizes[order])[:-1] - wanted).argmin() + 1])
        cost = wasserstein(shares, held) + shares.shape[1] * abs(held.sum() / wanted - 1)
        if cost < least and held.mean() <= 0.5 and shares[~held].any(axis=0).all():  # every class can be learnt
            best, least = held, cost
    return best
