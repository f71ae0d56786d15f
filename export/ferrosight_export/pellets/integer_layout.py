"""The fast network's own arithmetic, laid out for ONNX Runtime's integer kernels, which keep channels last."""

import copy

import torch
from ferrosight.pellets import maps
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from ferrosight_export.pellets.network import Merge, StarNetwork

_LAST, _FIRST = (0, 2, 3, 1), (0, 3, 1, 2)  # where the channels go


def for_integers(trained: StarNetwork) -> nn.Module:
    """It takes one picture, and gives a row for each cell."""
    network = copy.deepcopy(trained).eval()
    for block in list(network.modules()):
        if isinstance(block, nn.Sequential) and isinstance(block[0], nn.Conv2d):
            block[0], block[1] = fuse_conv_bn_eval(block[0], block[1]), nn.Identity()  # type: ignore[arg-type]
        if isinstance(block, Merge):
            block.double_size = _Doubling()
    network.at_4[0] = _Stem(network.get_submodule("at_4.0.0"))
    network.set_submodule("head", _Head(network.head))
    return network


class _Stem(nn.Module):
    """The quick kernel needs four input channels. Four pixels in a row serve as those, and give two outputs."""

    def __init__(self, plain: nn.Module) -> None:
        super().__init__()
        kernel, bias = plain.get_parameter("weight").data[:, 0], plain.get_parameter("bias").data
        self._width = len(kernel)
        # Over three groups of four pixels, the two outputs' kernels begin at the fourth and the sixth.
        rows = torch.cat([nn.functional.pad(kernel, padding) for padding in ((3, 5), (5, 3))])
        self.pairs = nn.Conv2d(4, len(rows), (4, 3), (2, 1), padding=1)
        self.pairs.load_state_dict({"weight": rows.reshape(-1, 4, 3, 4).permute(_FIRST), "bias": bias.repeat(2)})

    def forward(self, luminance: Tensor) -> Tensor:
        rows = luminance.shape[2]
        pairs: Tensor = self.pairs(luminance.reshape(1, rows, -1, 4).permute(_FIRST)).relu()
        return pairs.permute(_LAST).reshape(1, rows // 2, -1, self._width).permute(_FIRST)


class _Doubling(nn.Module):
    """Resize would copy byte by byte."""

    def forward(self, features: Tensor) -> Tensor:
        cells = features.permute(_LAST)
        for axis in (2, 1):
            cells = cells.index_select(axis, torch.arange(cells.shape[axis])[:, None].expand(-1, 2).flatten())
        return cells.permute(_FIRST)


class _Head(nn.Module):
    """As a matrix product it can answer in floats: 256 steps could not hold both logits and sizes."""

    def __init__(self, plain: nn.Conv2d) -> None:
        super().__init__()
        self.linear = nn.Linear(plain.in_channels, maps.CHANNELS)
        self.linear.load_state_dict({"weight": plain.weight[:, :, 0, 0], "bias": plain.bias})

    def forward(self, features: Tensor) -> Tensor:
        cells: Tensor = self.linear(features.permute(_LAST).reshape(-1, self.linear.in_features))
        return cells
