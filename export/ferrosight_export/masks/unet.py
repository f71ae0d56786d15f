"""The pellet-phase paper's U-Net, with its enhancement, SPC-SA attention and SAN-SAW refinement."""

import math
from collections.abc import Collection
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ferrosight_export import pretrained
from ferrosight_export.masks.layers import conv_block, depthwise, enlarged

_PROMPTS = 49  # all the cells of a 224 px patch at the coarsest level
_KEPT_CHANNEL_SHARE = 0.25
# Minerals differ by a few levels of colour, and pictures by many of brightness. Grey pictures are not changed.
_CHROMA_GAIN = 6.0


class Enhancement(nn.Module):
    """Adds detail to the picture, mostly on its edges. It starts as no change."""

    def __init__(self, width: int = 8) -> None:
        super().__init__()
        across = torch.outer(torch.tensor([1.0, 2, 1]), torch.tensor([-1.0, 0, 1])) / 12
        self.sobel = nn.Buffer(torch.stack([across, across.T])[:, None].repeat(1, 3, 1, 1), persistent=False)
        self.scales = nn.ModuleList(nn.Conv2d(4, width, kernel, padding=kernel // 2) for kernel in (1, 3, 5))
        self.dilated = nn.Conv2d(width, width, 3, padding=2, dilation=2)
        self.pyramid = nn.ModuleList(nn.Sequential(nn.AvgPool2d(cell), nn.Conv2d(width, 3, 1)) for cell in (4, 16))
        self.edge_attention, self.detail = nn.Conv2d(1, 1, 1), nn.Conv2d(width, 3, 1)
        self.strength = nn.Parameter(torch.zeros(1))

    def forward(self, picture: Tensor) -> Tensor:
        edges = functional.conv2d(picture, self.sobel, padding=1).abs().sum(1, keepdim=True)
        joined = torch.cat([picture.to(edges.dtype), edges], dim=1)
        # A sum of convolutions is one convolution, in a third of the passes over memory.
        scales: Any = self.scales
        kernel: Any = sum(functional.pad(each.weight, [2 - each.padding[0]] * 4) for each in scales)
        bias: Any = sum(each.bias for each in scales)
        features = functional.conv2d(joined, kernel, bias, padding=2).relu()
        features = features + self.dilated(features).relu()
        context = enlarged(self.pyramid[0](features) + enlarged(self.pyramid[1](features), 4), 4)
        enhanced: Tensor = picture + self.strength * self.edge_attention(edges).sigmoid() * (
            self.detail(features) + context
        )
        return enhanced


class ChannelAttention(nn.Module):
    """SPC-SA: channels attend to each other, as they correlate at the few places with the strongest queries."""

    def __init__(self, width: int, is_light: bool) -> None:
        super().__init__()
        self.query, self.key, self.value = (
            nn.Sequential(
                nn.Conv2d(width, width, 1),
                nn.ReLU(),
                depthwise(width, 3, 3) if is_light else nn.Conv2d(width, width, 3, padding=1),
            )
            for _ in range(3)
        )

    def forward(self, features: Tensor) -> Tensor:
        width = features.shape[1]
        query, key = self.query(features).flatten(2), self.key(features).flatten(2)
        prompts = query.float().square().sum(1, keepdim=True).topk(_PROMPTS, dim=2).indices.expand(-1, width, -1)
        likeness = (query.gather(2, prompts) @ key.gather(2, prompts).mT).float() / math.sqrt(width)
        least = likeness.topk(int(width * _KEPT_CHANNEL_SHARE), dim=2).values[:, :, -1:]
        attention = likeness.masked_fill(likeness < least, -math.inf).softmax(2)
        attended: Tensor = features + (attention @ self.value(features).flatten(2)).reshape(features.shape)
        return attended


class Refinement(nn.Module):
    """SAN weights each channel by the whole picture's mean, and SAW then weights each pixel."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.channels, self.places = nn.Conv2d(width, width, 1), nn.Conv2d(width, 1, 1)

    def forward(self, features: Tensor) -> Tensor:
        features = features * self.channels(features.mean((2, 3), keepdim=True)).sigmoid()
        refined: Tensor = features * self.places(features).sigmoid()
        return refined


class _PlainEncoder(nn.ModuleList):
    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__(nn.Sequential(conv_block(a, b, stride=2), conv_block(b, b)) for a, b in pairwise((3, *widths)))

    def forward(self, picture: Tensor) -> list[Tensor]:
        return [picture := stage(picture) for stage in self]


class UNet(nn.Module):
    """`encoder` is vgg16, light (three stages of ResNet-18), or unet, which is plain and has none of the parts."""

    def __init__(self, classes: int, encoder: str, without: Collection[str], with_weights: bool) -> None:
        super().__init__()
        is_light, self.stride_px = encoder != "vgg16", 1 if encoder == "vgg16" else 2
        self._stresses_colour = encoder == "light"
        decoder: tuple[int, ...]
        if encoder == "unet":
            widths, decoder = (16, 32, 64, 96), (16, 32, 64)
            self.encoder: nn.Module = _PlainEncoder(widths)
            without = ("enhancement", "attention", "refinement")
        else:
            name, levels = (pretrained.RESNET18, range(4)) if is_light else (pretrained.VGG16, range(5))
            self.backbone = pretrained.backbone(name, with_weights, features_only=True, out_indices=tuple(levels))
            widths, decoder = self.backbone.feature_info.channels(), (32, 48, 96) if is_light else (64, 128, 256, 512)
        self.enhancement = nn.Identity() if "enhancement" in without else Enhancement()
        self.attentions = nn.ModuleList(
            ChannelAttention(width, is_light)
            if level >= len(widths) - 2 and "attention" not in without
            else nn.Identity()
            for level, width in enumerate(widths)
        )
        below = (*decoder[1:], widths[-1])
        self.decoder = nn.ModuleList(
            _LightMerge(coarse, fine, width) if encoder == "light" else _Merge(coarse, fine, width)
            for coarse, fine, width in zip(below, widths, decoder, strict=False)
        )
        self.refinement = nn.Identity() if "refinement" in without else Refinement(decoder[0])
        self.head = nn.Conv2d(decoder[0], classes, 1)

    def forward(self, picture: Tensor) -> Tensor:
        if self._stresses_colour:
            picture = torch.lerp(picture.mean(1, keepdim=True), picture, _CHROMA_GAIN)
        encoder = self.backbone if hasattr(self, "backbone") else self.encoder
        levels = [
            attend(level) for attend, level in zip(self.attentions, encoder(self.enhancement(picture)), strict=True)
        ]
        features = levels.pop()
        for merge in reversed(self.decoder):
            features = merge(features, levels.pop())
        logits: Tensor = self.head(self.refinement(features))
        return logits


class _Merge(nn.Module):
    def __init__(self, coarse: int, fine: int, width: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(conv_block(coarse + fine, width), conv_block(width, width))

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        merged: Tensor = self.mix(torch.cat([enlarged(coarse, 2), fine], dim=1))
        return merged


class _LightMerge(nn.Module):
    """Narrows both sides first, and adds them."""

    def __init__(self, coarse: int, fine: int, width: int) -> None:
        super().__init__()
        self.coarse, self.fine, self.mix = (
            conv_block(coarse, width, 1),
            nn.Conv2d(fine, width, 1),
            conv_block(width, width),
        )

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        merged: Tensor = self.mix(functional.interpolate(self.coarse(coarse), scale_factor=2.0) + self.fine(fine))
        return merged
