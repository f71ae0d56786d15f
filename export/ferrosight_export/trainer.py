"""The training loop that every task shares."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from ferrosight.inference.model import usable_cores
from ferrosight.simulation.chance import Rng
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset

from ferrosight_export.optimiser import Optimiser

_WARM_UP_STEPS = 60
_DECAY_SHARE = 0.7  # the learning rate falls to zero over this last share of the budget
_CHECKPOINT_EVERY_S = 60


@dataclass(frozen=True)
class Task:
    name: str
    network: Callable[[], nn.Module]
    batches: Callable[[Rng], Iterator[Any]]  # named tuples of arrays, the network's input first
    losses: Callable[[Tensor, Any], dict[str, Tensor]]
    mixed_precision: bool = True
    pace: float = 1.0  # on the optimiser's learning rates


@dataclass(frozen=True)
class Budget:
    """A number of steps repeats exactly from its seed; minutes give as many steps as the machine manages."""

    minutes: float | None = None
    steps: int | None = None

    def spent(self, step: int, elapsed_s: float) -> float:
        return max(step / (self.steps or math.inf), elapsed_s / (60 * (self.minutes or math.inf)))

    def share(self, of_minutes: float, of_steps: float) -> "Budget":
        return Budget(self.minutes and self.minutes * of_minutes, self.steps and math.ceil(self.steps * of_steps))


Report = Callable[[str, float, dict[str, float]], None]  # the task, the share that is done, and the losses


class _Stream(IterableDataset[Any]):
    def __init__(self, batches: Callable[[Rng], Iterator[Any]], seed: list[int]) -> None:
        self._batches, self._seed = batches, seed

    def __iter__(self) -> Iterator[Any]:
        cv2.setNumThreads(0)
        return self._batches(np.random.default_rng(self._seed))


def train(task: Task, budget: Budget, seed: int, checkpoint: Path, report: Report) -> tuple[nn.Module, int]:
    """The trained network and its number of steps. A checkpoint of the same seed and budget is resumed."""
    torch.manual_seed(seed)
    torch.set_num_threads(max(1, usable_cores() - 1))  # one core makes the pictures
    torch.set_flush_denormal(True)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = task.network().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = Optimiser(network)
    run, step, elapsed_s = f"seed {seed}, {budget}", 0, 0.0
    if checkpoint.exists() and (saved := torch.load(checkpoint, map_location=device))["run"] == run:
        network.load_state_dict(saved["network"])
        optimiser.load(saved["optimiser"])
        step, elapsed_s = saved["step"], saved["elapsed_s"]

    def save() -> None:
        state = {"network": network.state_dict(), "optimiser": optimiser.state()}
        partial = checkpoint.with_suffix(".partial")
        torch.save({"run": run, "step": step, "elapsed_s": elapsed_s, **state}, partial)
        partial.replace(checkpoint)

    batches = _in_another_process(task, [seed, step], device)
    saved_s, started_s = elapsed_s, 0.0
    while (spent := budget.spent(step, elapsed_s)) < 1:
        batch = next(batches)
        started_s = started_s or time.monotonic() - elapsed_s  # filling the first batch is not training
        with torch.autocast(device.type, torch.bfloat16, enabled=task.mixed_precision and _has_bfloat16(device)):
            predicted = network(batch[0])
        losses = task.losses(predicted, batch)
        pace = task.pace * min((step + 1) / _WARM_UP_STEPS, (1 - spent) / _DECAY_SHARE, 1)
        optimiser.step(torch.stack([*losses.values()]).sum(), pace)
        step, elapsed_s = step + 1, time.monotonic() - started_s
        report(task.name, budget.spent(step, elapsed_s), {name: loss.item() for name, loss in losses.items()})
        if elapsed_s - saved_s > _CHECKPOINT_EVERY_S:
            save()
            saved_s = elapsed_s
    save()
    return network.cpu().eval(), step


def _in_another_process(task: Task, seed: list[int], device: torch.device) -> Iterator[Any]:
    loader = DataLoader(
        _Stream(task.batches, seed),
        batch_size=None,
        collate_fn=copy.copy,  # arrays travel by pipe; tensors would need shared memory, which containers lack
        num_workers=1,
        prefetch_factor=24,
        multiprocessing_context="spawn",  # a fork would inherit OpenCV's and PyTorch's thread pools, locked
    )
    for batch in loader:
        yield type(batch)(*(torch.from_numpy(array).to(device) for array in batch))


def _has_bfloat16(device: torch.device) -> bool:
    """Without instructions for it, bfloat16 is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
