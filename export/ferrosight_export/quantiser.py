"""Turn the layers behind a model's first output into 8-bit integers, which a CPU multiplies several times faster."""

import io
import logging
import tempfile
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import onnx
from ferrosight.arrays import Array
from onnxruntime import quantization
from onnxscript import optimizer

_ARITHMETIC = ["Conv", "Gemm", "Add", "Relu"]
_MOVES = ["Gather", "Reshape", "Transpose"]
_KEPT_PCT = 99.99  # of each layer's values; clipping the rest leaves finer steps


class _Feeds(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, feeds: Iterable[dict[str, Array]]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def quantised(model: onnx.ModelProto, samples: Iterable[tuple[Array, ...]], step: float, zero: int) -> onnx.ModelProto:
    """`samples` are typical inputs, all of one shape. A last Gemm answers in floats.

    The first input is 8-bit already, and the model begins by making it (input − `zero`) × `step`.
    """
    model = optimizer.optimize(model)
    names = [each.name for each in model.graph.input]
    scaled = next(node for node in model.graph.node if node.op_type == "Conv").input[0]
    own_steps = {scaled: [{"scale": np.array(step, np.float32), "zero_point": np.array(zero, np.uint8)}]}
    logging.disable(logging.WARNING)  # it advises the optimisation that has just been done
    try:
        with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
            quantization.quantize_static(
                model,
                path := Path(folder, "model.onnx"),
                _Feeds(dict(zip(names, sample, strict=True)) for sample in samples),
                op_types_to_quantize=_ARITHMETIC + _MOVES,
                nodes_to_quantize=_nodes_behind(model.graph, model.graph.output[0].name),
                per_channel=True,
                # Weights of 7 bits: with 8, sums would saturate on CPUs without VNNI, and change the sizes.
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
                calibrate_method=quantization.CalibrationMethod.Percentile,
                extra_options={
                    "CalibPercentile": _KEPT_PCT,
                    "OpTypesToExcludeOutputQuantization": ["Gemm"],
                    "TensorQuantOverrides": own_steps,
                },
            )
            model = onnx.load(path)
    finally:
        logging.disable(logging.NOTSET)
    # So the input need not go to floats and back.
    shifted = _reader(model.graph, "Sub", _reader(model.graph, "Cast", names[0]).output[0]).output[0]
    division, rounding = _reader(model.graph, "Div", shifted), _reader(model.graph, "QuantizeLinear", scaled)
    for node, source in ((division, names[0]), (rounding, scaled)):
        node.CopyFrom(onnx.helper.make_node("Identity", [source], node.output))
    model.graph.ClearField("value_info")
    optimizer.remove_unused_nodes(model)
    return model


def _reader(graph: onnx.GraphProto, operation: str, tensor: str) -> onnx.NodeProto:
    reader: onnx.NodeProto = next(node for node in graph.node if node.op_type == operation and tensor in node.input)
    return reader


def _nodes_behind(graph: onnx.GraphProto, output: str) -> list[str]:
    needed, nodes = {output}, []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes += [node.name] * (node.op_type in _ARITHMETIC + _MOVES)
    return nodes
