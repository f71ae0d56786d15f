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

_SCORE_THRESHOLD = 0.35


class _BothLooks(nn.Module):
    def __init__(self, first: nn.Module, second: nn.Module) -> None:
        super().__init__()
        self.first, self.second = first, second

    def forward(self, luminance: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.first(luminance), self.second(features)


def train_pellets(out: Path, budget: Budget, seed: int, report: Report) -> None:
    """A budget in steps is the first stage's. The others get theirs in proportion."""
    checkpoints: list[Path] = []

    def stage(task: Task, of_minutes: float, of_steps: float) -> tuple[nn.Module, int]:
        checkpoints.append(out.with_name(f"{out.name}.{len(checkpoints) + 1}.checkpoint"))
        return train(task, budget.share(of_minutes, of_steps), seed + len(checkpoints) - 1, checkpoints[-1], report)

    broad, steps = stage(Task("first look", StarNetwork, samples.batches, loss.star_losses), 0.68, 1)
    hard_batches = partial(samples.batches, hard=True)
    first, _ = stage(Task("hard scenes", lambda: broad, hard_batches, loss.star_losses, pace=0.4), 0.19, 0.25)
    examples = partial(second_look.batches, first)
    second_task = Task("second look", second_look.SecondLook, examples, second_look.losses, False, pace=0.5)
    second, _ = stage(second_task, 0.13, 0.75)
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
