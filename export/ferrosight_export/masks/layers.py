"""What the networks share."""

from torch import Tensor, nn
from torch.nn import functional


def conv_block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def depthwise(width: int, rows: int, columns: int, times: int = 1) -> nn.Conv2d:
    return nn.Conv2d(width, times * width, (rows, columns), padding=(rows // 2, columns // 2), groups=width)


def enlarged(features: Tensor, times: int) -> Tensor:
    return features if times == 1 else functional.interpolate(features, scale_factor=float(times), mode="bilinear")
