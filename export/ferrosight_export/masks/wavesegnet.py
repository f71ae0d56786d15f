"""WaveSegNet: wavelet resampling, multi-scale focusing attention and a Hamburger decoder."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from ferrosight_export.masks.depthwise import WideDepthwise
from ferrosight_export.masks.layers import conv_block, depthwise
from ferrosight_export.masks.wavelets import DaubechiesDown, HaarUp

_FACTORISATION_STEPS = 6


@dataclass(frozen=True)
class Size:
    stem: tuple[int, ...]  # widths of the halvings before the first stage's own
    widths: tuple[int, int, int, int]
    depths: tuple[int, int, int, int]
    expansions: tuple[int, int, int, int]
    kernels: tuple[int, int, int]
    decoder: int
    rank: int
    plain_blocks: int  # 3×3 convolutions at the head of each stage
    refines: bool  # whether the first stage is added at the end, for pieces that are a few pixels wide


# The paper gives no widths or depths. These give 32.8 M parameters, against its 34.1 M.
PAPER = Size((32,), (64, 128, 320, 512), (3, 3, 12, 3), (8, 8, 4, 4), (7, 11, 21), 512, 16, 0, False)
SMALL = Size((), (16, 32, 64, 96), (0, 0, 1, 2), (2, 2, 2, 2), (3, 5, 7), 48, 8, 1, True)


class FocusingAttention(nn.Module):
    """Keys from square kernels and values from strips, which suit bars, are multiplied at each scale."""

    def __init__(self, width: int, kernels: tuple[int, ...]) -> None:
        super().__init__()
        self.key, self.value = WideDepthwise(width, 5, 5), WideDepthwise(width, 5, 5)
        self.squares = nn.ModuleList(WideDepthwise(width, k, k) for k in kernels)
        self.strips = nn.ModuleList(nn.Sequential(depthwise(width, k, 1), WideDepthwise(width, 1, k)) for k in kernels)
        self.fuse = nn.Conv2d(width, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        key, value = self.key(features), self.value(features)
        focus = key * value
        for square, strip in zip(self.squares, self.strips, strict=True):
            focus = focus + square(key) * strip(value)
        attended: Tensor = features * self.fuse(focus)
        return attended


class _Block(nn.Module):
    def __init__(self, width: int, expansion: int, kernels: tuple[int, ...]) -> None:
        super().__init__()
        wide = width * expansion
        focusing = (nn.Conv2d(width, width, 1), nn.GELU(), FocusingAttention(width, kernels))
        # The attention is cubic in its input, so it is normalised after as well as before.
        self.attend = nn.Sequential(nn.BatchNorm2d(width), *focusing, nn.Conv2d(width, width, 1), nn.BatchNorm2d(width))
        feeding = (nn.Conv2d(width, wide, 1), depthwise(wide, 3, 3), nn.GELU(), nn.Conv2d(wide, width, 1))
        self.feed = nn.Sequential(nn.BatchNorm2d(width), *feeding)
        nn.init.constant_(self.attend[-1].weight, 0.1)  # type: ignore[arg-type]

    def forward(self, features: Tensor) -> Tensor:
        features = features + self.attend(features)
        fed: Tensor = features + self.feed(features)
        return fed


class Hamburger(nn.Module):
    """Global context, as a non-negative factorisation of low rank. It starts from fixed bases, so that it repeats."""

    def __init__(self, width: int, rank: int) -> None:
        super().__init__()
        self.lower, self.upper = (
            nn.Conv2d(width, width, 1),
            nn.Sequential(nn.Conv2d(width, width, 1), nn.BatchNorm2d(width)),
        )
        bases = torch.rand(1, rank, width, generator=torch.Generator().manual_seed(0))
        self.bases = nn.Buffer(functional.normalize(bases, dim=2))

    def forward(self, features: Tensor) -> Tensor:
        lower = self.lower(features).relu()
        with torch.autocast(features.device.type, enabled=False):
            pixels = lower.float().flatten(2).mT
            with torch.no_grad():  # only the last step has a gradient, as in the Hamburger's own paper
                bases = self.bases
                weights = (pixels @ bases.mT).softmax(2)
                for _ in range(_FACTORISATION_STEPS):
                    weights = weights * (pixels @ bases.mT) / (weights @ (bases @ bases.mT) + 1e-6)
                    bases = bases * (weights.mT @ pixels) / (weights.mT @ weights @ bases + 1e-6)
            weights = weights * (pixels @ bases.mT) / (weights @ (bases @ bases.mT) + 1e-6)
            low_rank = (weights @ bases).mT.reshape(lower.shape)
        return functional.relu(features + self.upper(low_rank.to(lower.dtype)))


class _Residual(nn.Module):
    def __init__(self, branch: nn.Module) -> None:
        super().__init__()
        self.branch = branch

    def forward(self, features: Tensor) -> Tensor:
        summed: Tensor = features + self.branch(features)
        return summed


class WaveSegNet(nn.Module):
    def __init__(self, classes: int, size: Size, wavelets: bool = True) -> None:
        super().__init__()

        def down(inputs: int, outputs: int) -> nn.Module:
            halve = DaubechiesDown(inputs, outputs) if wavelets else nn.Conv2d(inputs, outputs, 3, 2, 1, bias=False)
            return nn.Sequential(halve, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))

        def up(inputs: int, outputs: int) -> nn.Module:
            plain = nn.Sequential(nn.Conv2d(inputs, outputs, 1), nn.Upsample(scale_factor=2.0, mode="bilinear"))
            return HaarUp(inputs, outputs) if wavelets else plain

        before = (3, *size.stem, *size.widths)
        self.stem = nn.Sequential(*map(down, before, size.stem, strict=False))
        self.stages = nn.ModuleList(
            nn.Sequential(
                down(inputs, width),
                *(_Residual(conv_block(width, width)) for _ in range(size.plain_blocks)),
                *(_Block(width, expansion, size.kernels) for _ in range(depth)),
            )
            for inputs, width, depth, expansion in zip(
                before[len(size.stem) :], size.widths, size.depths, size.expansions, strict=False
            )
        )
        first, second, third, fourth = size.widths
        third_up, fourth_up = (second, second) if size.refines else (third, fourth)
        self.third_up = up(third, third_up)
        self.fourth_up = nn.Sequential(up(fourth, fourth), up(fourth, fourth_up))
        self.squeeze = conv_block(second + third_up + fourth_up, size.decoder, 1)
        self.hamburger = Hamburger(size.decoder, size.rank)
        self.align = conv_block(size.decoder, size.decoder, 3 if size.refines else 1)
        self.refine = nn.ModuleList(
            [up(size.decoder, 2 * first), conv_block(first, 2 * first, 1)] if size.refines else []
        )
        self.head = nn.Conv2d(2 * first if size.refines else size.decoder, classes, 1)
        self.stride_px = 2 ** (len(size.stem) + (1 if size.refines else 2))

    def forward(self, picture: Tensor) -> Tensor:
        levels = [self.stem(picture)]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        joined = torch.cat([levels[2], self.third_up(levels[3]), self.fourth_up(levels[4])], dim=1)
        features = self.align(self.hamburger(self.squeeze(joined)))
        if self.refine:
            features = functional.relu(self.refine[0](features) + self.refine[1](levels[1]))
        logits: Tensor = self.head(features)
        return logits
