"""Both pellet networks as one: in PyTorch, to ONNX and back."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from ferrosight.arrays import Array
from ferrosight.inference.card import PelletCard
from ferrosight.inference.device import CPU
from ferrosight.pellets.maps import CHANNELS, LEVELS_PER_SPREAD, MEAN_LEVEL, SIDE_MULTIPLE_PX
from ferrosight.pellets.second_look import FEATURES
from torch import Tensor, nn

from ferrosight_export.exporter import Inputs, cases_of, export, keep_weights, load_weights, trace, write_checked
from ferrosight_export.pellets.integer_layout import for_integers
from ferrosight_export.pellets.network import EfficientStarNetwork, StarNetwork
from ferrosight_export.pellets.second_look import SecondLook
from ferrosight_export.quantiser import quantised
from ferrosight_export.trainer import apply

NETWORKS = ("fast", "efficientnet")
_FREE_AXES = (
    {2: SIDE_MULTIPLE_PX * torch.export.Dim("rows"), 3: SIDE_MULTIPLE_PX * torch.export.Dim("columns")},
    {0: torch.export.Dim("pellets")},
)


def first_look(name: str, with_weights: bool = True) -> nn.Module:
    return StarNetwork() if name == "fast" else EfficientStarNetwork(with_weights)


def _luminance(levels: Any) -> Any:
    return (levels - MEAN_LEVEL) / LEVELS_PER_SPREAD


class BothLooks(nn.Module):
    """It can stand in for its own ONNX model, to be scored by the service's code while it trains."""

    device, name, threads = CPU, "training", 1

    def __init__(self, first: nn.Module, second: nn.Module, card: PelletCard) -> None:
        super().__init__()
        self.first, self.second, self.card = first, second, card

    @classmethod
    def load(cls, path: Path, card: PelletCard) -> BothLooks:
        both = cls(first_look(card.network, with_weights=False), SecondLook(), card)
        load_weights(both, path)
        return both.eval()

    def forward(self, levels: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """The maps come as a row for each cell, which is how decoding reads them."""
        return self.first(_luminance(levels.float())).permute(0, 2, 3, 1).reshape(-1, CHANNELS), self.second(features)

    def run(self, levels: Array, features: Array) -> list[Array]:
        predicted = apply(self.first, _luminance(levels.astype("float32")))
        return [predicted.reshape(CHANNELS, -1).T, apply(self.second, features)]

    run_in_this_thread = run

    def export(self, out: Path) -> None:
        export(self, self.card, _examples(), _FREE_AXES, out)

    def export_integers(self, out: Path, levels: Iterable[Array]) -> None:
        """With the first look in 8 bits, with ranges from `levels`. Its layout is checked before it is rounded."""
        assert isinstance(self.first, StarNetwork)
        examples = _examples()
        laid_out = trace(_LaidOut(for_integers(self.first), self.second, self.card).eval(), examples[0], _FREE_AXES)
        write_checked(laid_out, self.card, cases_of(self, examples), out)
        samples = ((each[None, None], examples[-1][1].numpy()) for each in levels)
        model = quantised(laid_out, samples, 1 / LEVELS_PER_SPREAD, MEAN_LEVEL)
        keep_weights(model, self)
        write_checked(model, self.card, [], out)


class _LaidOut(BothLooks):
    def forward(self, levels: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.first(_luminance(levels.float())), self.second(features)


def _examples() -> list[Inputs]:
    noise = partial(torch.randn, generator=torch.Generator().manual_seed(0))
    return [
        (
            (MEAN_LEVEL + LEVELS_PER_SPREAD * noise(1, 1, rows * SIDE_MULTIPLE_PX, columns * SIDE_MULTIPLE_PX)).byte(),
            noise(pellets, FEATURES),
        )
        for rows, columns, pellets in ((4, 6, 5), (11, 7, 300), (1, 1, 1))
    ]
