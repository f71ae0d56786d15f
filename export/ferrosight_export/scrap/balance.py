"""Training favours rare classes, which skews the shares that a supplier is paid by. This takes the skew out."""

from collections.abc import Iterable

import numpy as np
import torch
from ferrosight.arrays import Array
from ferrosight.inference.masks import SIDE_MULTIPLE_PX
from ferrosight.scrap_classes import ScrapClass

from ferrosight_export.masks.networks import MaskNetwork
from ferrosight_export.masks.samples import Pair
from ferrosight_export.trainer import apply

# Alarms should err towards too many.
_UNTOUCHED = [ScrapClass.BACKGROUND, ScrapClass.MAGNET, ScrapClass.BAR_LONG, ScrapClass.AIRTIGHT]
_EVERY_NTH_CELL, _STEPS, _PACE, _MOST_OFFSET = 2, 25, 1.5, 1.5


def balance(network: MaskNetwork, pairs: Iterable[Pair]) -> None:
    """Moves each class's bias until it gets its true area, in pictures that are as a yard's come."""
    logits, classes, step_px = [], [], _EVERY_NTH_CELL * network.stride_px
    for picture, mask in pairs:
        whole = tuple(slice(side - side % SIDE_MULTIPLE_PX) for side in mask.shape)
        true = mask[whole][::step_px, ::step_px]
        cells = apply(network, picture[whole][None])[0, :, ::_EVERY_NTH_CELL, ::_EVERY_NTH_CELL]
        logits.append(cells[:, true != ScrapClass.BACKGROUND].T)
        classes.append(true[true != ScrapClass.BACKGROUND])
    with torch.no_grad():
        network.get_parameter("body.head.bias").add_(torch.from_numpy(offsets(*map(np.concatenate, (logits, classes)))))


def offsets(logits: Array, classes: Array) -> Array:
    """`logits` has a row for each of `classes`."""
    count = logits.shape[1]
    true, offset = np.bincount(classes, minlength=count), np.zeros(count, np.float32)
    free = (true > 0) & ~np.isin(np.arange(count), _UNTOUCHED)
    for _ in range(_STEPS):
        found = np.bincount((logits + offset).argmax(axis=1), minlength=count).clip(1)
        offset[free] = (offset[free] + _PACE * np.log(true[free] / found[free])).clip(-_MOST_OFFSET, _MOST_OFFSET)
    return offset
