"""Muon for the hidden layers, which learns much more per step than AdamW, and AdamW for the rest."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

_MUON_RATE, _ADAM_RATE = 0.01, 3e-3
_GRADIENT_LIMIT = 5.0
_MOMENTUM, _DECAY = 0.93, 0.02
_NEWTON_SCHULZ, _NEWTON_SCHULZ_STEPS = (3.4445, -4.7750, 2.0315), 5


class Muon(torch.optim.Optimizer):
    """Jordan et al.'s, in float32: PyTorch's own uses bfloat16, which doubles a step's time on most CPUs."""

    def __init__(self, kernels: Sequence[Tensor], rate: float) -> None:
        super().__init__(kernels, {"lr": rate})

    @torch.no_grad()
    def step(self, _: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for kernel in group["params"]:
            mean = self.state[kernel].setdefault("mean", torch.zeros_like(kernel)).lerp_(kernel.grad, 1 - _MOMENTUM)
            direction = kernel.grad.lerp(mean, _MOMENTUM).flatten(1)
            rows, columns = direction.shape
            update = _evened(direction) if rows <= columns else _evened(direction.T).T * math.sqrt(rows / columns)
            kernel.mul_(1 - group["lr"] * _DECAY).sub_(update.reshape(kernel.shape), alpha=group["lr"])


def _evened(wide: Tensor) -> Tensor:
    """The same singular vectors, with values near 1."""
    first, third, fifth = _NEWTON_SCHULZ
    wide = wide / wide.norm().clamp(min=1e-7)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        square = wide @ wide.T
        wide = first * wide + (third * square + fifth * square @ square) @ wide
    return wide


class Optimiser:
    """What is under a module named `backbone` is taken to be pretrained, and is moved gently."""

    def __init__(self, network: nn.Module, with_muon: bool, pretrained_rate: float, float16: bool) -> None:
        self._network = network
        pretrained = {id(each): each for name, each in network.named_parameters() if "backbone" in name.split(".")}
        layers = [module for module in network.modules() if isinstance(module, nn.Conv2d | nn.Linear)]
        hidden = [layer.weight for layer in layers[1:-1] if with_muon and min(layer.weight.shape[:2]) >= 16]
        kernels = [kernel for kernel in hidden if id(kernel) not in pretrained]
        taken = {*map(id, kernels), *pretrained}
        others = [weights for weights in network.parameters() if id(weights) not in taken]
        self._parts: list[tuple[torch.optim.Optimizer, float]] = [
            (torch.optim.AdamW(weights, rate, betas=(0.9, 0.98), weight_decay=0, fused=True), rate)
            for weights, rate in ((others, _ADAM_RATE), ([*pretrained.values()], pretrained_rate))
            if weights
        ]
        if kernels:
            self._parts += [(Muon(kernels, _MUON_RATE), _MUON_RATE)]
        self._loss_scale = 1024.0 if float16 else 1.0  # or small gradients would vanish in float16

    def step(self, loss: Tensor, pace: float) -> None:
        """`pace` scales the learning rates, from 0 to 1. A step whose gradient has overflowed is left out."""
        self._network.zero_grad()
        torch.autograd.backward(loss * self._loss_scale)
        # Neither optimiser minds a constant factor on the gradients.
        if not nn.utils.clip_grad_norm_(self._network.parameters(), _GRADIENT_LIMIT * self._loss_scale).isfinite():
            self._loss_scale = max(1.0, self._loss_scale / 2)
            return
        for part, rate in self._parts:
            part.param_groups[0]["lr"] = rate * pace
            part.step()

    def state(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part, _ in self._parts]

    def load(self, state: list[dict[str, Any]]) -> None:
        for (part, _), saved in zip(self._parts, state, strict=True):
            part.load_state_dict(saved)
