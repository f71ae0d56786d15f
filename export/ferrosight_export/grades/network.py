"""A frozen backbone that describes a picture, and the grader that is exported."""

import torch
from ferrosight.arrays import Array
from torch import Tensor, nn
from torch.nn import functional

from ferrosight_export import pretrained
from ferrosight_export.grades.head import Head

SIDE_PX = 224
BACKBONES = {"dinov2": pretrained.DINOV2, "dinov2-base": pretrained.DINOV2_BASE, "resnet18": pretrained.RESNET18}


class Describer(nn.Module):
    """From one picture's 8-bit views to a vector of length 1: a transformer's class token and its mean patch."""

    def __init__(self, name: str) -> None:
        super().__init__()
        options = {} if name == "resnet18" else {"img_size": SIDE_PX}
        self.backbone = pretrained.backbone(BACKBONES[name], True, num_classes=0, **options)
        self.mean, self.spread = (nn.Buffer(255 * torch.tensor(self.backbone.default_cfg[k])) for k in ("mean", "std"))

    def forward(self, views: Tensor) -> Tensor:
        found = self.backbone.forward_features(((views - self.mean) / self.spread).permute(0, 3, 1, 2))
        parts = [found.mean((2, 3))] if found.ndim == 4 else [found[:, 0], found[:, 1:].mean(1)]
        return functional.normalize(torch.cat([functional.normalize(part) for part in parts], 1).sum(0), dim=0)


class Grader(nn.Module):
    """Gives each grade's chance, and the likeness as `head.likeness_of` does."""

    def __init__(self, describer: Describer, head: Head, known: Array, foreign: Array) -> None:
        super().__init__()
        self.describer = describer
        self.weights, self.biases, self.known, self.foreign = (
            nn.Buffer(torch.tensor(array, dtype=torch.float32)) for array in (head.weights, head.biases, known, foreign)
        )

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        features = self.describer(views)
        nearest = (self.known @ features).amax(0, keepdim=True)
        return (self.weights @ features + self.biases).softmax(0), nearest * (
            nearest > (self.foreign @ features).amax(0)
        )
