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
from ferrosight.arrays import Array
from ferrosight.inference.device import usable_cores
from ferrosight.simulation.chance import Rng
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset

from ferrosight_export.optimiser import Optimiser

SCORE = "score"  # is reported among the losses, when there is a new one
_WARM_UP_STEPS = 60
_DECAY_SHARE = 0.7  # the learning rate falls to zero over this last share of the budget
_CHECKPOINT_EVERY_S = 60
_SCORED_AT = (0.55, 0.7, 0.85, 1.0)  # shares of the budget


@dataclass(frozen=True)
class Task:
    name: str
    network: Callable[[], nn.Module]
    batches: Callable[[Rng], Iterator[Any]]  # named tuples of arrays, the network's input first
    losses: Callable[[Tensor, Any], dict[str, Tensor]]
    mixed_precision: bool = True
    pace: float = 1.0  # on the optimiser's learning rates
    weights: Callable[[float], dict[str, float]] = lambda _: {}  # of the losses, by the share that is done; else 1
    score: Callable[[nn.Module], float] | None = None  # on validation pictures; the best state is kept
    fingerprint: str = ""  # of the data and the settings: only a checkpoint with the same is resumed
    own_process: bool = True  # for batches that take about as long to make as to learn from
    with_muon: bool = True
    pretrained_rate: float = 3e-4  # the star-polygon paper's


@dataclass(frozen=True)
class Budget:
    """A number of steps repeats exactly from its seed; minutes give as many steps as the machine manages."""

    minutes: float | None = None
    steps: int | None = None

    def spent(self, step: int, elapsed_s: float) -> float:
        return max(step / (self.steps or math.inf), elapsed_s / (60 * (self.minutes or math.inf)))

    def share(self, of_minutes: float, of_steps: float) -> Budget:
        return Budget(self.minutes and self.minutes * of_minutes, self.steps and math.ceil(self.steps * of_steps))


Report = Callable[[str, float, dict[str, float]], None]  # the task, the share that is done, and the losses


class _Stream(IterableDataset[Any]):
    def __init__(self, batches: Callable[[Rng], Iterator[Any]], seed: list[int]) -> None:
        self._batches, self._seed = batches, seed

    def __iter__(self) -> Iterator[Any]:
        cv2.setNumThreads(0)
        return self._batches(np.random.default_rng(self._seed))


def train(task: Task, budget: Budget, seed: int, checkpoint: Path, report: Report) -> tuple[nn.Module, int]:
    """The trained network and its number of steps. A checkpoint of the same task, seed and budget is resumed."""
    torch.manual_seed(seed)
    torch.set_num_threads(max(1, usable_cores() - task.own_process))
    torch.set_flush_denormal(True)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    half = _half_precision(device) if task.mixed_precision else None
    network = task.network().to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = Optimiser(network, task.with_muon, task.pretrained_rate, half is torch.float16)
    run = _Run(f"{task.name}, {task.fingerprint}, seed {seed}, {budget}")
    if checkpoint.exists() and (saved := torch.load(checkpoint, map_location=device))["run"]["key"] == run.key:
        network.load_state_dict(saved["network"])
        optimiser.load(saved["optimiser"])
        run = _Run(**saved["run"])

    def save() -> None:
        partial = checkpoint.with_suffix(".partial")
        torch.save({"run": vars(run), "network": network.state_dict(), "optimiser": optimiser.state()}, partial)
        partial.replace(checkpoint)

    batches = _batches(task, [seed, run.step], device)
    saved_s, started_s = run.elapsed_s, 0.0
    try:
        while (spent := budget.spent(run.step, run.elapsed_s)) < 1:
            batch = next(batches)
            started_s = started_s or time.monotonic() - run.elapsed_s  # filling the first batch is not training
            with torch.autocast(device.type, half, enabled=half is not None):
                predicted = network(batch[0])
            losses = {
                name: task.weights(spent).get(name, 1) * loss for name, loss in task.losses(predicted, batch).items()
            }
            pace = task.pace * min((run.step + 1) / _WARM_UP_STEPS, (1 - spent) / _DECAY_SHARE, 1)
            optimiser.step(torch.stack([*losses.values()]).sum(), pace)
            run.step, run.elapsed_s = run.step + 1, time.monotonic() - started_s
            now, shown = budget.spent(run.step, run.elapsed_s), {name: loss.item() for name, loss in losses.items()}
            if task.score and any(spent < mark <= now for mark in _SCORED_AT):
                shown[SCORE] = run.keep_if_best(network, task.score)
            report(task.name, now, shown)
            if run.elapsed_s - saved_s > _CHECKPOINT_EVERY_S:
                save()
                saved_s = run.elapsed_s
    except KeyboardInterrupt:
        save()
        raise
    save()
    network.load_state_dict(run.best or network.state_dict())
    return network.cpu().eval(), run.step


@dataclass
class _Run:
    key: str
    step: int = 0
    elapsed_s: float = 0.0
    best_score: float = -math.inf
    best: dict[str, Tensor] | None = None

    def keep_if_best(self, network: nn.Module, score: Callable[[nn.Module], float]) -> float:
        with torch.no_grad():
            value = float(score(network.eval()))
        if value >= self.best_score:
            self.best_score, self.best = value, copy.deepcopy(network.state_dict())
        network.train()
        return value


def apply(network: nn.Module, array: Array) -> Array:
    """The network's answer to one batch, wherever the network is."""
    with torch.no_grad():
        answer = network(torch.from_numpy(np.ascontiguousarray(array)).to(next(network.parameters()).device))
    return np.ascontiguousarray((answer[0] if isinstance(answer, tuple) else answer).cpu().numpy())


def _batches(task: Task, seed: list[int], device: torch.device) -> Iterator[Any]:
    loader = DataLoader(
        _Stream(task.batches, seed),
        batch_size=None,
        collate_fn=copy.copy,  # arrays travel by pipe; tensors would need shared memory, which containers lack
        num_workers=1,
        prefetch_factor=24,
        multiprocessing_context="spawn",  # a fork would inherit OpenCV's and PyTorch's thread pools, locked
    )
    for batch in loader if task.own_process else task.batches(np.random.default_rng(seed)):
        yield type(batch)(*(torch.from_numpy(array).to(device) for array in batch))


def _half_precision(device: torch.device) -> torch.dtype | None:
    """On a CPU without instructions for it, bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None
