"""How close the pellet network runs to the most that ONNX Runtime's integer kernels do on this processor."""

import ferrosight_models
import numpy as np
import onnxruntime
import torch
from ferrosight.inference.card import PelletCard
from ferrosight.inference.device import CPU, usable_cores
from ferrosight.inference.model import Model
from ferrosight.pellets.second_look import FEATURES
from ferrosight_export.pellets.network import StarNetwork
from onnx import numpy_helper, parser
from torch.utils.flop_counter import FlopCounterMode

from suite.common import Bench, median_ms

INPUT_SHAPE, ROWS, WIDTH = (1, 1, 608, 960), 4096, 1024


def run(bench: Bench) -> None:
    rng = np.random.default_rng(bench.seed)
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        StarNetwork().eval()(torch.zeros(INPUT_SHAPE))
    graph = parser.parse_model(
        '<ir_version: 10, opset_import: ["": 20]> product (uint8[N, K] a) => (int32[N, K] c) {c = MatMulInteger(a, b)}'
    )
    graph.graph.initializer.append(numpy_helper.from_array(rng.integers(-64, 64, (WIDTH, WIDTH), np.int8), "b"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    options.add_session_config_entry("session.force_spinning_stop", "1")
    product = onnxruntime.InferenceSession(graph.SerializeToString(), options, providers=["CPUExecutionProvider"])
    model, matrix = (
        Model(ferrosight_models.PELLETS, PelletCard, device=CPU),
        rng.integers(256, size=(ROWS, WIDTH), dtype=np.uint8),
    )
    inputs = rng.integers(100, 156, INPUT_SHAPE, np.uint8), np.zeros((1, FEATURES), np.float32)
    ms = median_ms({"network": lambda: model.run(*inputs), "peak": lambda: product.run(None, {"a": matrix})}, rounds=50)
    network_gops, peak_gops = counter.get_total_flops() / ms["network"] / 1e6, 2 * ROWS * WIDTH**2 / ms["peak"] / 1e6
    bench.report("one large product of 8-bit matrices", peak_gops, "GOP/s")
    bench.report(f"the pellet network at 960×608 ({ms['network']:.1f} ms)", network_gops, "GOP/s")
    bench.report("  its share of that peak", 100 * network_gops / peak_gops, "%")
