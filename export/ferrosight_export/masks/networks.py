"""The mask networks by name."""

from collections.abc import Collection

import torch
from torch import Tensor, nn
from torch.nn import functional

from ferrosight_export.masks import wavesegnet
from ferrosight_export.masks.unet import UNet

_LOSS_PARTS, _UNET_PARTS = ("focal", "dice", "kl"), ("enhancement", "attention", "refinement")
PARTS = {  # that can be switched off
    "light": (*_UNET_PARTS, *_LOSS_PARTS),
    "vgg16": (*_UNET_PARTS, *_LOSS_PARTS),
    "unet": _LOSS_PARTS,
    "wave-small": ("wavelets", *_LOSS_PARTS),
    "wave-paper": ("wavelets", *_LOSS_PARTS),
}
_IMAGENET_MEAN, _IMAGENET_SPREAD = 114.0, 58.0


class MaskNetwork(nn.Module):
    """From 8-bit pictures, channels last, to logits `stride_px` times smaller."""

    def __init__(self, name: str, classes: int, without: Collection[str] = (), with_weights: bool = True) -> None:
        super().__init__()
        size = {"wave-small": wavesegnet.SMALL, "wave-paper": wavesegnet.PAPER}.get(name)
        self.body = (
            wavesegnet.WaveSegNet(classes, size, "wavelets" not in without)
            if size
            else UNet(classes, name, without, with_weights)
        )
        self.stride_px: int = self.body.stride_px

    def forward(self, pictures: Tensor, shrink: int = 1) -> Tensor:
        levels = pictures.permute(0, 3, 1, 2).to(torch.float32)
        levels = levels if shrink == 1 else functional.avg_pool2d(levels, shrink)
        logits: Tensor = self.body((levels - _IMAGENET_MEAN) / _IMAGENET_SPREAD)
        return logits


class AsExported(nn.Module):
    """It shrinks the picture itself. Its logits are `stride_px` times smaller than the picture."""

    def __init__(self, network: MaskNetwork, shrink: int) -> None:
        super().__init__()
        self.network, self._shrink, self.stride_px = network, shrink, network.stride_px * shrink

    def forward(self, pictures: Tensor) -> tuple[Tensor]:
        return (self.network(pictures, self._shrink),)
