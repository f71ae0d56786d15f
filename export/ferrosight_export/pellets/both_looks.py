"""Both pellet networks as one: in PyTorch, to ONNX and back."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
from ferrosight.arrays import Array
from ferrosight.inference.card import PelletCard
from ferrosight.inference.device import CPU
from ferrosight.pellets.maps import LEVELS_PER_SPREAD, MEAN_LEVEL, SIDE_MULTIPLE_PX
from ferrosight.pellets.second_look import FEATURES
from torch import Tensor, nn

from ferrosight_export.exporter import export, load_weights
from ferrosight_export.pellets.network import EfficientStarNetwork, StarNetwork
from ferrosight_export.pellets.second_look import SecondLook
from ferrosight_export.trainer import apply

NETWORKS = ("fast", "efficientnet")


def first_look(name: str, with_weights: bool = True) -> nn.Module:
    return StarNetwork() if name == "fast" else EfficientStarNetwork(with_weights)


def _luminance(levels: Any) -> Any:
    return (levels - MEAN_LEVEL) / LEVELS_PER_SPREAD


class BothLooks(nn.Module):
    """It can stand in for its own ONNX model, to be scored by the service's code while it trains."""

    device, name = CPU, "training"

    def __init__(self, first: nn.Module, second: nn.Module, card: PelletCard) -> None:
        super().__init__()
        self.first, self.second, self.card = first, second, card

    @classmethod
    def load(cls, path: Path, card: PelletCard) -> "BothLooks":
        both = cls(first_look(card.network, with_weights=False), SecondLook(), card)
        load_weights(both, path)
        return both.eval()

    def forward(self, levels: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.first(_luminance(levels.float())), self.second(features)

    def run(self, levels: Array, features: Array) -> list[Array]:
        return [apply(self.first, _luminance(levels.astype("float32"))), apply(self.second, features)]

    def export(self, out: Path) -> None:
        noise = partial(torch.randn, generator=torch.Generator().manual_seed(0))
        examples = [
            (
                (
                    MEAN_LEVEL + LEVELS_PER_SPREAD * noise(1, 1, rows * SIDE_MULTIPLE_PX, columns * SIDE_MULTIPLE_PX)
                ).byte(),
                noise(pellets, FEATURES),
            )
            for rows, columns, pellets in ((4, 6, 5), (11, 7, 300), (1, 1, 1))
        ]
        sides = {axis: SIDE_MULTIPLE_PX * torch.export.Dim(name) for axis, name in ((2, "rows"), (3, "columns"))}
        export(self, self.card, examples, (sides, {0: torch.export.Dim("pellets")}), out)
