"""Runs in the peers' own environment: for each line that it reads, it runs one peer once and prints the seconds.

    serve.py yolo | stardist GRID

The networks are untrained, which costs the same. An untrained network's maps hold no objects, so StarDist's
suppression gets the ideal maps of the outlines in `frame.npz`.
"""

import os
import sys
import time
from collections.abc import Callable

answers = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)  # the libraries print
os.environ |= {
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
    "YOLO_CONFIG_DIR": ".",
    "ORT_DISABLE_TELEMETRY": "1",
}

import numpy as np  # noqa: E402


def yolo() -> Callable[[], object]:
    import onnxruntime
    from ultralytics import YOLO

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    path = YOLO("yolo26n-seg.yaml").export(format="onnx", imgsz=(608, 960), simplify=True, device="cpu")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    half = np.pad(np.load("frame.npz")["half"], ((0, 8), (0, 0))) / np.float32(255)
    feed = {session.get_inputs()[0].name: np.stack([half] * 3)[None]}
    return lambda: session.run(None, feed)


def stardist(grid: int) -> Callable[[], object]:
    import tensorflow
    from stardist import edt_prob, non_maximum_suppression, star_dist
    from stardist.models import Config2D, StarDist2D

    frame, step = np.load("frame.npz"), (grid, grid)
    model = StarDist2D(Config2D(grid=step), basedir=None)
    network = tensorflow.function(model.keras_model)  # quicker than its own predict()
    half = (np.pad(frame["half"], ((0, 8), (0, 0))) / np.float32(255))[None, :, :, None]
    chances, rays = edt_prob(frame["labels"])[::grid, ::grid], star_dist(frame["labels"], grid=step)

    def run() -> None:
        network(half)
        found, _, _ = non_maximum_suppression(rays, chances, grid=step, prob_thresh=0.5, nms_thresh=0.4)
        assert len(found) > 0.8 * frame["labels"].max()

    return run


run = yolo() if sys.argv[1] == "yolo" else stardist(grid=int(sys.argv[2]))
for _ in sys.stdin:
    began_s = time.perf_counter()
    run()
    print(time.perf_counter() - began_s, file=answers)
