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
from ferrosight.arrays import Array
from ferrosight.errors import InputError
from ferrosight.inference.card import METADATA_KEY, Card
from ferrosight.inference.device import CPU
from ferrosight.inference.model import Model
from onnxscript import optimizer
from torch import nn

# Relative to the largest output. Float32 convolutions differ by about 1e-6 between runtimes.
_TOLERANCE = 1e-4
_KEPT = "trained/"


class ExportError(InputError):
    pass


Inputs = tuple[torch.Tensor, ...]
Case = tuple[Sequence[Array], Sequence[Array]]  # inputs, and the outputs that they must give
FreeAxes = tuple[dict[int, Any], ...]  # for each input, as torch.export takes them


def export(
    network: nn.Module,
    card: Card,
    examples: Sequence[Inputs],
    free_axes: FreeAxes,
    path: Path,
    tolerance: float = _TOLERANCE,
) -> None:
    """The first example is traced, and all are compared. The network returns a tuple."""
    cases = cases_of(network, examples)
    write_checked(trace(network, examples[0], free_axes), card, cases, path, tolerance)


def cases_of(network: nn.Module, examples: Sequence[Inputs]) -> list[Case]:
    with torch.no_grad():
        return [
            ([tensor.numpy() for tensor in example], [output.numpy() for output in network.eval()(*example)])
            for example in examples
        ]


def write_checked(
    model: onnx.ModelProto,
    card: Card,
    cases: Sequence[Case],
    path: Path,
    tolerance: float = _TOLERANCE,
) -> None:
    """`path` is replaced only by a file that gives each case's outputs from its inputs."""
    onnx.helper.set_model_props(model, {METADATA_KEY: card.model_dump_json()})
    # The exporter notes stack traces, and with them the paths of the machine that trained.
    graph = model.graph
    graph.ClearField("value_info")
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        candidate = Path(folder) / "model.onnx"
        onnx.save(model, candidate)
        exported = Model(candidate, type(card), device=CPU)
        for inputs, outputs in cases:
            for output, expected in zip(exported.run(*inputs), outputs, strict=True):
                difference = np.abs(output - expected).max() / np.abs(expected).max()
                if not difference <= tolerance:
                    raise ExportError(f"ONNX differs from training by {difference:.2g} in an output of {output.shape}")
        candidate.replace(path)


def keep_weights(model: onnx.ModelProto, network: nn.Module) -> None:
    """For `load_weights`, beside a graph that has rounded or rearranged them."""
    for name, value in network.state_dict().items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(value.numpy(), _KEPT + name))


def load_weights(network: nn.Module, path: Path) -> None:
    """Back from an export of the same network, so that one file serves to run and to train on."""
    saved = {
        each.name.removeprefix(_KEPT): torch.from_numpy(onnx.numpy_helper.to_array(each).copy())
        for each in onnx.load(path).graph.initializer
    }
    wanted = {name: value for name, value in network.state_dict().items() if not name.endswith("num_batches_tracked")}
    if any(name not in saved or saved[name].shape != value.shape for name, value in wanted.items()):
        raise InputError(f"{path}: its weights are not those of the network that its card names")
    network.load_state_dict({name: saved[name] for name in wanted}, strict=False)


def trace(network: nn.Module, example: Inputs, free_axes: FreeAxes) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        # Unoptimised, weights keep their names and batch norms. ONNX Runtime folds them when it loads the file.
        program = torch.onnx.export(network, example, dynamic_shapes=free_axes, verbose=False, optimize=False)
    assert program is not None
    weights = set(network.state_dict())
    optimizer.fold_constants(
        program.model,
        onnx_shape_inference=True,
        should_fold=lambda node: False if any(each and each.name in weights for each in node.inputs) else None,
    )
    optimizer.remove_unused_nodes(program.model)
    model: onnx.ModelProto = program.model_proto
    return model
