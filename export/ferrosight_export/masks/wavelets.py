"""Wavelet transforms as fixed convolutions. Bands come in PyWavelets' order: A, H, V and D."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

_ROOT_3 = math.sqrt(3)
_DAUBECHIES_2 = [value / math.sqrt(32) for value in (1 + _ROOT_3, 3 + _ROOT_3, 3 - _ROOT_3, 1 - _ROOT_3)]
_HAAR = [math.sqrt(0.5)] * 2


def _bands(low_pass: list[float]) -> Tensor:
    low = torch.tensor(low_pass)
    high = low.flip(0) * torch.tensor([1.0, -1.0]).repeat(len(low) // 2)
    return torch.stack([torch.outer(down, across) for across in (low, high) for down in (low, high)])


class DaubechiesDown(nn.Module):
    """Each channel's four bands at half the size, mixed by a learnt 1×1 convolution.

    Both steps are linear, so they run as one 4×4 convolution, which a CPU does several times faster.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.bands = nn.Buffer(_bands(_DAUBECHIES_2), persistent=False)
        self.mix = nn.Linear(4 * inputs, outputs, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        kernel = self.mix.weight.reshape(-1, 4) @ self.bands.reshape(4, 16)
        return functional.conv2d(features, kernel.reshape(self.mix.out_features, -1, 4, 4), stride=2, padding=1)


class HaarUp(nn.Module):
    """A learnt 1×1 convolution gives each channel four bands, and the inverse transform doubles the size."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.bands = nn.Buffer(_bands(_HAAR), persistent=False)
        self.mix = nn.Linear(inputs, 4 * outputs, bias=False)
        self.mix.weight.data.view(outputs, 4, inputs)[:, 1:] *= 0.1  # it starts smooth, with no chequer pattern

    def forward(self, features: Tensor) -> Tensor:
        kernel = self.bands.reshape(4, 4).T @ self.mix.weight.reshape(-1, 4, self.mix.in_features)
        quarters = functional.conv2d(features, kernel.reshape(-1, self.mix.in_features, 1, 1))
        return _interleaved(quarters) if torch.compiler.is_exporting() else functional.pixel_shuffle(quarters, 2)


def _interleaved(quarters: Tensor) -> Tensor:
    """A pixel shuffle as two moves of one axis each, which ONNX Runtime does in half the time."""
    count, channels, rows, columns = quarters.shape
    wide = quarters.reshape(-1, 2, rows * columns).transpose(1, 2).reshape(-1, 2, rows, 2 * columns)
    return wide.transpose(1, 2).reshape(count, channels // 4, 2 * rows, 2 * columns)
