"""Muon for the hidden layers, which learns much more per step than AdamW, and AdamW for the rest."""

from typing import Any

import torch
from torch import Tensor, nn

_MUON_RATE, _ADAM_RATE = 0.01, 3e-3
_GRADIENT_LIMIT = 5.0


def _as_matrix(kernel: Tensor) -> Tensor:
    """A view of a channels-last kernel, since PyTorch's Muon takes matrices only."""
    return kernel.movedim(1, -1).view(len(kernel), -1)


class Optimiser:
    """What is under a module named `backbone` is taken to be pretrained, and is moved gently."""

    def __init__(self, network: nn.Module, with_muon: bool, pretrained_rate: float, float16: bool) -> None:
        self._network = network
        pretrained = {id(each): each for name, each in network.named_parameters() if "backbone" in name.split(".")}
        layers = [module for module in network.modules() if isinstance(module, nn.Conv2d | nn.Linear)]
        hidden = [layer.weight for layer in layers[1:-1] if with_muon and min(layer.weight.shape[:2]) >= 16]
        self._kernels = [kernel for kernel in hidden if id(kernel) not in pretrained]
        self._matrices = [_as_matrix(kernel.detach()) for kernel in self._kernels]
        taken = {*map(id, self._kernels), *pretrained}
        others = [weights for weights in network.parameters() if id(weights) not in taken]
        self._parts: list[tuple[torch.optim.Optimizer, float]] = [
            (torch.optim.AdamW(weights, rate, betas=(0.9, 0.98), weight_decay=0, fused=True), rate)
            for weights, rate in ((others, _ADAM_RATE), ([*pretrained.values()], pretrained_rate))
            if weights
        ]
        if self._matrices:
            self._parts += [
                (torch.optim.Muon(self._matrices, _MUON_RATE, weight_decay=0.02, momentum=0.93), _MUON_RATE)
            ]
        self._loss_scale = 1024.0 if float16 else 1.0  # or small gradients would vanish in float16

    def step(self, loss: Tensor, pace: float) -> None:
        """`pace` scales the learning rates, from 0 to 1. A step whose gradient has overflowed is left out."""
        self._network.zero_grad()
        torch.autograd.backward(loss * self._loss_scale)
        # Neither optimiser minds a constant factor on the gradients.
        if not nn.utils.clip_grad_norm_(self._network.parameters(), _GRADIENT_LIMIT * self._loss_scale).isfinite():
            self._loss_scale = max(1.0, self._loss_scale / 2)
            return
        for kernel, matrix in zip(self._kernels, self._matrices, strict=True):
            assert kernel.grad is not None
            matrix.grad = _as_matrix(
                kernel.grad.contiguous(memory_format=torch.channels_last) if kernel.ndim == 4 else kernel.grad
            )
        for part, rate in self._parts:
            part.param_groups[0]["lr"] = rate * pace
            part.step()

    def state(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part, _ in self._parts]

    def load(self, state: list[dict[str, Any]]) -> None:
        for (part, _), saved in zip(self._parts, state, strict=True):
            part.load_state_dict(saved)
