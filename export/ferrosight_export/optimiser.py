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
    def __init__(self, network: nn.Module) -> None:
        self._network = network
        layers = [module for module in network.modules() if isinstance(module, nn.Conv2d | nn.Linear)]
        self._kernels = [layer.weight for layer in layers[1:-1]]
        self._matrices = [_as_matrix(kernel.detach()) for kernel in self._kernels]
        others = [weights for weights in network.parameters() if not any(weights is k for k in self._kernels)]
        self._parts = [
            (torch.optim.Muon(self._matrices, _MUON_RATE, weight_decay=0.02, momentum=0.93), _MUON_RATE),
            (torch.optim.AdamW(others, _ADAM_RATE, betas=(0.9, 0.98), weight_decay=0, fused=True), _ADAM_RATE),
        ]

    def step(self, loss: Tensor, pace: float) -> None:
        """`pace` scales the learning rates, from 0 to 1."""
        self._network.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self._network.parameters(), _GRADIENT_LIMIT)
        for kernel, matrix in zip(self._kernels, self._matrices, strict=True):
            assert kernel.grad is not None
            matrix.grad = _as_matrix(kernel.grad)
        for part, rate in self._parts:
            part.param_groups[0]["lr"] = rate * pace
            part.step()

    def state(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part, _ in self._parts]

    def load(self, state: list[dict[str, Any]]) -> None:
        for (part, _), saved in zip(self._parts, state, strict=True):
            part.load_state_dict(saved)
