"""The pellet-phase paper's loss: cross-entropy first, then more and more focal, Dice and a penalty on confidence."""

import math
from collections.abc import Collection

import torch
from torch import Tensor

from ferrosight_export.masks.samples import IGNORED, Batch

# At the start and at the end. The paper gives only the KL term's weight.
_SCHEDULE = {"cross_entropy": (1.0, 0.5), "focal": (0.0, 0.5), "dice": (0.3, 1.0), "kl": (0.0, 0.01)}
_FOCUS = 2


def scheduled(without: Collection[str], share_done: float) -> dict[str, float]:
    return {
        name: (name not in without) * (first + share_done * (last - first)) for name, (first, last) in _SCHEDULE.items()
    }


def mask_losses(logits: Tensor, batch: Batch[Tensor]) -> dict[str, Tensor]:
    count, classes = logits.shape[1], batch.classes.flatten().long()
    labelled = (classes != IGNORED).nonzero()[:, 0]
    classes = classes[labelled]
    # Classes first: a softmax along a short last axis does not vectorise.
    log_chances = (
        logits.permute(0, 2, 3, 1).reshape(-1, count).index_select(0, labelled).float().T.contiguous().log_softmax(0)
    )
    chances, log_right = log_chances.exp(), log_chances.gather(0, classes[None])[0]
    right, sizes, pixels = log_right.exp(), torch.bincount(classes, minlength=count), max(1, len(classes))
    overlap = torch.zeros(count, device=logits.device).index_add(0, classes, right)
    dice = 2 * overlap / (chances.sum(1) + sizes + 1)
    return {
        "cross_entropy": -log_right.sum() / pixels,
        "focal": -((1 - right) ** _FOCUS * log_right).sum() / pixels,
        "dice": ((1 - dice) * (sizes > 0)).sum() / (sizes > 0).sum().clamp(min=1),
        "kl": (chances * log_chances).sum() / pixels + math.log(count),
    }
