"""Write a network as one ONNX file, with its card, and prove that it agrees with PyTorch."""

import logging
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from ferrosight.inference.card import METADATA_KEY, ModelCard
from ferrosight.inference.model import Model
from torch import nn

# Relative to the largest output. Float32 convolutions differ by about 1e-6 between runtimes, and CUDA's TF32 by 1e-3.
_TOLERANCE = {"cpu": 1e-4, "cuda": 1e-2}


class ExportError(RuntimeError):
    pass


Inputs = tuple[torch.Tensor, ...]
FreeAxes = tuple[dict[int, Any], ...]  # for each input, as torch.export takes them


def export(network: nn.Module, card: ModelCard, examples: Sequence[Inputs], free_axes: FreeAxes, path: Path) -> None:
    """The first example is traced, and all are compared. `path` is replaced only by a file that passes."""
    model = _trace(network.eval(), examples[0], free_axes)
    onnx.helper.set_model_props(model, {METADATA_KEY: card.model_dump_json()})
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        candidate = Path(folder) / "model.onnx"
        onnx.save(model, candidate)
        exported = Model(candidate)
        for example in examples:
            outputs = exported.run(*(tensor.numpy() for tensor in example))
            for output, tensor in zip(outputs, network(*example), strict=True):
                expected = tensor.detach().numpy()
                difference = np.abs(output - expected).max() / np.abs(expected).max()
                if not difference <= _TOLERANCE[exported.device]:
                    raise ExportError(f"ONNX differs from PyTorch by {difference:.2g} in an output of {output.shape}")
        candidate.replace(path)


def _trace(network: nn.Module, example: Inputs, free_axes: FreeAxes) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it warns of torchvision, which we do not use
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(network, example, dynamic_shapes=free_axes, verbose=False)
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter notes stack traces, and with them the paths of the machine that trained.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")
    return model
