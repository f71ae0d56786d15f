"""The star-polygon paper's loss, and small terms for what we predict beyond it."""

import torch
from ferrosight.pellets import maps
from torch import Tensor
from torch.nn import functional

from ferrosight_export.pellets.samples import Batch

# The paper's weights for its distance, type and stardist branches.
_PAPER_WEIGHTS = {"probability": 1.0, "class": 1.0, "rays": 0.5}
_OUR_WEIGHTS = {"size": 0.3, "centre": 0.15, "visible": 0.5, "solidity": 1.0, "doubt": 0.03, "cover": 0.3}
WEIGHTS = _PAPER_WEIGHTS | _OUR_WEIGHTS
# The paper averages its probability loss over object pixels only. Ours also has to learn the floor, so it is
# summed over all cells and divided by the share of them that a typical frame's cones cover.
_CONE_SHARE = 0.2


def known_or(true: Tensor, found: Tensor) -> Tensor:
    """What labels do not tell is NaN, and teaches nothing."""
    return torch.where(true.isnan(), found.detach(), true)


def star_losses(predicted: Tensor, batch: Batch[Tensor]) -> dict[str, Tensor]:
    """Each term, weighted."""
    logit = predicted[:, maps.SCORE].float()
    cross_entropy = functional.binary_cross_entropy_with_logits(logit, batch.probability, reduction="none")
    squared_error = (logit.sigmoid() - batch.probability) ** 2
    cover = predicted[:, maps.FOREGROUND :].float()
    terms = {
        "probability": ((cross_entropy + squared_error) * batch.counted).mean() / _CONE_SHARE,
        "cover": functional.binary_cross_entropy_with_logits(cover, known_or(batch.cover, cover.sigmoid())),
    }
    at_cells = predicted.permute(0, 2, 3, 1).reshape(-1, maps.CHANNELS).index_select(0, batch.cell).float()
    terms |= _outline_losses(at_cells, batch.values, batch.weight / batch.weight.sum().clamp(min=1))
    return {name: WEIGHTS[name] * term for name, term in terms.items()}


def _outline_losses(found: Tensor, true: Tensor, weight: Tensor) -> dict[str, Tensor]:
    """Lengths are relative, and counted in the pixels of a typical pellet, so that fines matter as much."""
    is_sized, true = ~true[:, maps.RAY].isnan(), known_or(true, found)
    error = (found - true).abs()
    rays, classes = slice(maps.RAY, maps.RAY + maps.RAYS), slice(maps.CLASS, maps.RAY)
    size_error = (torch.logsumexp(2 * found[:, rays], 1) - torch.logsumexp(2 * true[:, rays], 1)).abs() / 2
    centre_error = error[:, maps.OFFSET : maps.OFFSET + 2].mean(1) / true[:, rays].mean(1).exp()
    doubt = found[:, maps.DOUBT]

    log_chance, is_class = found[:, classes].log_softmax(1), true[:, classes]
    chance = log_chance.exp() * is_class.sum(1, keepdim=True)
    dice = (2 * weight @ (chance * is_class) + 1e-3) / (weight @ (chance + is_class) + 1e-3)
    return {
        "class": -weight @ (log_chance * is_class).sum(1) + 1 - dice.mean(),
        "rays": weight @ error[:, rays].mean(1) * maps.TYPICAL_RADIUS_PX,
        "size": weight @ size_error * maps.TYPICAL_RADIUS_PX,
        "centre": weight @ centre_error * maps.TYPICAL_RADIUS_PX,
        "visible": weight @ error[:, maps.VISIBLE],
        "solidity": weight @ error[:, maps.SOLIDITY],
        "doubt": (weight * is_sized) @ (size_error.detach() / doubt.exp() + doubt),  # a Laplace likelihood
    }
