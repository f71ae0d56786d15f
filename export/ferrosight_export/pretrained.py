"""Openly licensed pretrained weights, from a folder or from Hugging Face."""

import os
from pathlib import Path
from typing import Any

from ferrosight.errors import InputError

WEIGHTS_VARIABLE = "FERROSIGHT_WEIGHTS"
EFFICIENTNET = "timm/tf_efficientnetv2_b0.in1k"
VGG16 = "timm/vgg16.tv_in1k"
RESNET18 = "timm/resnet18.a1_in1k"
DINOV2 = "timm/vit_small_patch14_dinov2.lvd142m"
DINOV2_BASE = "timm/vit_base_patch14_dinov2.lvd142m"
SEGMENT_ANYTHING = "facebook/sam2.1-hiera-tiny"
ALL = (EFFICIENTNET, VGG16, RESNET18, DINOV2, DINOV2_BASE, SEGMENT_ANYTHING)


def folder_of(name: str) -> Path:
    """With the variable set, the network is never tried."""
    if weights := os.environ.get(WEIGHTS_VARIABLE):
        folder = Path(weights, name.partition("/")[2])
        if not (folder / "model.safetensors").is_file():
            raise InputError(f"{folder}: it has no model.safetensors; fill the folder with 'ferrosight fetch'")
        return folder
    return download(name)


def download(name: str, into: Path | None = None) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    disable_progress_bars()
    folder = into / name.partition("/")[2] if into else None
    try:
        return Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors", "README.md"], local_dir=folder))
    except Exception as error:  # the hub's, and its HTTP client's
        advice = f"run 'ferrosight fetch FOLDER' where there is internet, and name the folder in {WEIGHTS_VARIABLE}"
        raise InputError(f"the weights {name} cannot be downloaded ({type(error).__name__}): {advice}") from error


def backbone(name: str, with_weights: bool, **options: Any) -> Any:
    import timm

    source = {"file": str(folder_of(name) / "model.safetensors")} if with_weights else None
    return timm.create_model(name.partition("/")[2], with_weights, pretrained_cfg_overlay=source, **options)
