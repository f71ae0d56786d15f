"""Train both pellet networks on the simulator, and export them as one file."""

from functools import partial
from pathlib import Path

import torch
from ferrosight.inference.card import ModelCard
from ferrosight.pellet_classes import CLASS_NAMES
from ferrosight.pellets.maps import SIDE_MULTIPLE_PX
from ferrosight.pellets.second_look import FEATURES
from torch import Tensor, nn

from ferrosight_export.exporter import export
from ferrosight_export.pellets import loss, samples, second_look
from ferrosight_export.pellets.network import StarNetwork
from ferrosight_export.trainer import Budget, Report, Task, train

_SCORE_THRESHOLD = 0.6
_SECOND_LOOK_TIME_SHARE = 0.2


class _BothLooks(nn.Module):
    def __init__(self, first: nn.Module, second: nn.Module) -> None:
        super().__init__()
        self.first, self.second = first, second

    def forward(self, luminance: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.first(luminance), self.second(features)


def train_pellets(out: Path, budget: Budget, seed: int, report: Report) -> None:
    """A step of the second look takes about a quarter of the first's time, and it gets as many."""
    checkpoints = [out.with_name(f"{out.name}.{stage}.checkpoint") for stage in ("first", "second")]
    first_task = Task("first look", StarNetwork, samples.batches, loss.star_losses)
    first, steps = train(first_task, budget.share(1 - _SECOND_LOOK_TIME_SHARE), seed, checkpoints[0], report)
    examples = partial(second_look.batches, first)
    second_task = Task("second look", second_look.SecondLook, examples, second_look.losses, mixed_precision=False)
    second, _ = train(second_task, budget.share(_SECOND_LOOK_TIME_SHARE), seed, checkpoints[1], report)
    export_pellets(first, second, f"simulated pictures only; seed {seed}, {steps} steps", out)
    for checkpoint in checkpoints:
        checkpoint.unlink()


def export_pellets(first: nn.Module, second: nn.Module, trained_on: str, out: Path) -> None:
    card = ModelCard(
        task="pellets",
        classes=CLASS_NAMES,
        working_mm_per_px=samples.WORKING_MM_PER_PX,
        luminance_window_px=samples.LUMINANCE_WINDOW_PX,
        candidate_threshold=second_look.CANDIDATE_THRESHOLD,
        score_threshold=_SCORE_THRESHOLD,
        overlap_threshold=second_look.OVERLAP_THRESHOLD,
        trained_on=trained_on,
    )
    noise = partial(torch.randn, generator=torch.Generator().manual_seed(0))
    examples = [
        (noise(1, 1, rows * SIDE_MULTIPLE_PX, columns * SIDE_MULTIPLE_PX), noise(pellets, FEATURES))
        for rows, columns, pellets in ((4, 6, 5), (11, 7, 300), (1, 1, 1))
    ]
    sides = {axis: SIDE_MULTIPLE_PX * torch.export.Dim(name) for axis, name in ((2, "rows"), (3, "columns"))}
    export(_BothLooks(first, second), card, examples, (sides, {0: torch.export.Dim("pellets")}), out)
