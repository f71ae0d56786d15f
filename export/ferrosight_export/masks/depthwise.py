"""A depthwise convolution that trains quickly on a CPU, where PyTorch has no fast path for over three columns."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class WideDepthwise(nn.Conv2d):
    def __init__(self, width: int, rows: int, columns: int) -> None:
        super().__init__(width, width, (rows, columns), padding=(rows // 2, columns // 2), groups=width)

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or input.is_cuda:
            return super().forward(input)
        convolved: Tensor = _Convolution.apply(input, self.weight, self.bias)
        return convolved


class _Convolution(torch.autograd.Function):
    """Both gradients are forward convolutions themselves."""

    @staticmethod
    def forward(context: Any, features: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(features, kernel)
        context.padding = [side // 2 for side in kernel.shape[2:]]
        return functional.conv2d(features, kernel, bias, padding=context.padding, groups=len(kernel))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (features, kernel), (gradient,) = context.saved_tensors, gradients
        flipped, planes = kernel.flip(2, 3).to(gradient.dtype), gradient.flatten(0, 1)[:, None]
        of_features = functional.conv2d(gradient, flipped, padding=context.padding, groups=len(kernel))
        stacked = features.to(gradient.dtype).flatten(0, 1)[None].contiguous(memory_format=torch.channels_last)
        of_planes = functional.conv2d(stacked, planes, padding=context.padding, groups=len(planes))
        return of_features, of_planes.reshape(-1, *kernel.shape).to(kernel.dtype).sum(0), gradient.sum((0, 2, 3))
