"""U-Nets that predict star polygons: our fast one, and the paper's."""

import math

from ferrosight.pellets import maps
from torch import Tensor, nn
from torch.nn import functional

from ferrosight_export import pretrained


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


class Merge(nn.Module):
    """Adds coarse features to finer ones."""

    def __init__(self, coarse: int, fine: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(coarse, fine, 1)
        self.double_size: nn.Module = nn.Upsample(scale_factor=2.0)
        self.mix = _block(fine, fine)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        merged: Tensor = self.mix(fine + self.double_size(self.narrow(coarse)))
        return merged


def _head(inputs: int) -> nn.Conv2d:
    head = nn.Conv2d(inputs, maps.CHANNELS, 1)
    nn.init.normal_(head.weight, std=0.01)
    assert head.bias is not None
    start = head.bias.data.zero_()
    start[maps.VISIBLE], start[maps.DOUBT], start[maps.CLASS], start[maps.FOREIGN] = 0.8, math.log(0.05), 2, -3
    return head


class StarNetwork(nn.Module):
    """Plain convolutions in multiples of 16 channels, which run closest to a CPU's peak."""

    def __init__(self, fine: int = 32, middle: int = 64, coarse: int = 80, head: int = 48) -> None:
        super().__init__()
        self.at_4 = nn.Sequential(_block(1, 16, stride=2), _block(16, fine, stride=2), _Residual(fine))
        self.at_8 = nn.Sequential(_block(fine, middle, stride=2), _Residual(middle))
        self.at_16 = nn.Sequential(_block(middle, coarse, stride=2), _Residual(coarse))
        self.back_to_8 = Merge(coarse, middle)
        self.back_to_4 = Merge(middle, fine)
        self.neck = _block(fine, head)
        self.head = _head(head)

    def forward(self, luminance: Tensor) -> Tensor:
        at_4 = self.at_4(luminance)
        at_8 = self.at_8(at_4)
        features = self.back_to_4(self.back_to_8(self.at_16(at_8), at_8), at_4)
        predicted: Tensor = self.head(self.neck(features))
        return predicted


class EfficientStarNetwork(nn.Module):
    """On the paper's pretrained EfficientNetV2-b0, down to a sixteenth of the size."""

    def __init__(self, with_weights: bool = True, head: int = 48) -> None:
        super().__init__()
        # The weights' own padding depends on the size; at even sizes it differs from this only by a shift.
        options = {"features_only": True, "out_indices": (1, 2, 3), "in_chans": 1, "pad_type": ""}
        self.backbone = pretrained.backbone(pretrained.EFFICIENTNET, with_weights, **options)
        self.backbone.blocks = self.backbone.blocks[:5]  # the last stage would run, unused
        fine, middle, coarse = self.backbone.feature_info.channels()
        self.back_to_8, self.back_to_4 = Merge(coarse, middle), Merge(middle, fine)
        self.neck, self.head = _block(fine, head), _head(head)

    def forward(self, luminance: Tensor) -> Tensor:
        at_4, at_8, at_16 = self.backbone(luminance)
        predicted: Tensor = self.head(self.neck(self.back_to_4(self.back_to_8(at_16, at_8), at_4)))
        return predicted
