"""A frozen backbone that describes a picture, and the head that is exported after it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ferrosight_export import pretrained
from ferrosight_export.grades.head import Head

SIDE_PX = 224
BACKBONES = {"dinov2-base": pretrained.DINOV2_BASE, "dinov2-small": pretrained.DINOV2, "resnet18": pretrained.RESNET18}
_LAST_BLOCKS = 4  # the very last says what a thing is; those before it keep more of its texture


class Describer(nn.Module):
    """From one picture's 8-bit views to a vector of length 1: a transformer's class tokens and mean patches."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.is_transformer = name != "resnet18"
        options = {"img_size": SIDE_PX} if self.is_transformer else {}
        self.backbone = pretrained.backbone(BACKBONES[name], True, num_classes=0, **options)
        self.mean, self.spread = (nn.Buffer(255 * torch.tensor(self.backbone.default_cfg[k])) for k in ("mean", "std"))

    def forward(self, views: Tensor) -> tuple[Tensor]:
        parts = self._parts(((views - self.mean) / self.spread).permute(0, 3, 1, 2))
        return (functional.normalize(torch.cat([functional.normalize(part) for part in parts], 1).sum(0), dim=0),)

    def _parts(self, batch: Tensor) -> list[Tensor]:
        if not self.is_transformer:
            return [self.backbone(batch)]
        blocks = self.backbone.get_intermediate_layers(batch, _LAST_BLOCKS, return_prefix_tokens=True, norm=True)
        return [part for patches, tokens in blocks for part in (tokens[:, 0], patches.mean(1))]


class Grader(nn.Module):
    """Gives each grade's chance, and the likeness, as its `Head` does."""

    def __init__(self, head: Head) -> None:
        super().__init__()
        self.pull = head.pull
        self.weights, self.biases, self.known, self.members, self.foreign = (
            nn.Buffer(torch.tensor(array, dtype=torch.float32).contiguous())
            for array in (head.weights, head.biases, head.known, head.members, head.foreign)
        )

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        nearest = (self.members * (self.known @ features)[:, None]).amax(0)
        chances, likeness = (self.weights @ features + self.biases + self.pull * nearest).softmax(0), nearest.amax(0)
        return chances, (likeness * (likeness > (self.foreign @ features).amax(0)))[None]
