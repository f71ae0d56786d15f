"""Which frames are most worth a person's time."""

from collections.abc import Sequence

import numpy as np
from ferrosight.arrays import Array
from scipy.stats import rankdata

from ferrosight_export.labels.split import scene_groups


def most_useful(
    doubts: Sequence[float], signatures: Array, thumbnails: Sequence[Array], done: Array, count: int
) -> list[int]:
    """Best first: each is doubtful, and unlike those before it and those `done`. A scene is taken only once."""
    groups, weight = scene_groups(thumbnails, [None] * len(doubts)), rankdata(doubts) / len(doubts)
    looks = signatures / (signatures.std(axis=0) + 1e-6)
    apart, is_open, chosen = np.full(len(doubts), np.inf), np.ones(len(doubts), bool), list[int]()

    def take(index: int) -> None:
        np.minimum(apart, np.linalg.norm(looks - looks[index], axis=1) + 1e-3, out=apart)
        is_open[groups == groups[index]] = False

    for index in np.flatnonzero(done).tolist():
        take(index)
    while len(chosen) < count and is_open.any():
        chosen.append(int(np.argmax(is_open * weight * np.nan_to_num(apart, posinf=1))))
        take(chosen[-1])
    return chosen
