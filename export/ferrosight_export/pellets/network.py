"""A small U-Net that predicts star polygons."""

import math

from ferrosight.pellets import maps
from torch import Tensor, nn
from torch.nn import functional


def _block(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    # An even kernel keeps a strided output centred on the pixels that it stands for.
    kernel = 4 if stride == 2 and inputs <= 16 else 3
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(_block(width, width), _block(width, width)[:2])

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.body(features), inplace=True)


class _Merge(nn.Module):
    """Adds coarse features to finer ones."""

    def __init__(self, coarse: int, fine: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(coarse, fine, 1)
        self.mix = _block(fine, fine)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        merged: Tensor = self.mix(fine + functional.interpolate(self.narrow(coarse), scale_factor=2.0))
        return merged


class StarNetwork(nn.Module):
    """Plain convolutions in multiples of 16 channels, which run closest to a CPU's peak."""

    def __init__(self, fine: int = 32, middle: int = 64, coarse: int = 80, head: int = 48) -> None:
        super().__init__()
        self.at_4 = nn.Sequential(_block(1, 16, stride=2), _block(16, fine, stride=2), _Residual(fine))
        self.at_8 = nn.Sequential(_block(fine, middle, stride=2), _Residual(middle))
        self.at_16 = nn.Sequential(_block(middle, coarse, stride=2), _Residual(coarse))
        self.back_to_8 = _Merge(coarse, middle)
        self.back_to_4 = _Merge(middle, fine)
        self.neck = _block(fine, head)
        self.head = nn.Conv2d(head, maps.CHANNELS, 1)
        nn.init.normal_(self.head.weight, std=0.01)
        assert self.head.bias is not None
        start = self.head.bias.data.zero_()
        start[maps.VISIBLE], start[maps.DOUBT], start[maps.CLASS], start[maps.FOREIGN] = 0.8, math.log(0.05), 2, -3

    def forward(self, luminance: Tensor) -> Tensor:
        at_4 = self.at_4(luminance)
        at_8 = self.at_8(at_4)
        features = self.back_to_4(self.back_to_8(self.at_16(at_8), at_8), at_4)
        predicted: Tensor = self.head(self.neck(features))
        return predicted
