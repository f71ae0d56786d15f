"""Time the phase networks for each megapixel, and `ferrosight phases` on a field and on a mosaic.

python benchmarks/phase_speed.py [--models A.onnx B.onnx ...] [--mosaic [MODEL.onnx]]
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from ferrosight.inference.card import PhasesCard
from ferrosight.inference.model import Model
from ferrosight.micrographs.mapping import phase_map

ROUNDS = 3


def section(side_px: int) -> np.ndarray:
    """Three phases in grains of some 50 pixels, with noise, in 12 bits."""
    rng = np.random.default_rng(0)
    height = cv2.resize(
        rng.standard_normal((side_px // 40,) * 2, np.float32), (side_px,) * 2, interpolation=cv2.INTER_CUBIC
    )
    picture = rng.integers(700, 900, height.shape, np.uint16)
    for level in (0, 0.8):
        picture += (height > level) * np.uint16(1200)
    return picture


def time_models(paths: list[Path]) -> None:
    picture, models = (section(1000) >> 4).astype(np.uint8), [Model(path, PhasesCard) for path in paths]
    times: dict[str, list[tuple[float, float]]] = {model.name: [] for model in models}
    for model in models * (1 + ROUNDS):  # in turn, so that other load falls on all alike
        started_s, used_s = time.perf_counter(), time.process_time()
        phase_map(model, picture)
        times[model.name].append((time.perf_counter() - started_s, time.process_time() - used_s))
    for model in models:
        wall_s, cpu_s = map(statistics.median, zip(*times[model.name][1:], strict=True))
        print(f"{model.card.network}, shrink {model.card.shrink}: {wall_s:.2f} s a megapixel, {cpu_s:.2f} s of CPU")


def time_command(model: str) -> None:
    for side_px in (1400, 10_000):
        with TemporaryDirectory() as folder:
            cv2.imwrite(f"{folder}/a.tif", section(side_px), [cv2.IMWRITE_TIFF_COMPRESSION, 1])
            method = ["--model", model] if model else ["--phases", "3"]
            outputs = ["--overlay", folder, "--report", f"{folder}/a.html"]
            command = [sys.executable, "-m", "ferrosight", "phases", f"{folder}/a.tif", *method, *outputs]
            started_s = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
        print(
            f"{side_px**2 / 1e6:.0f} megapixels: {time.perf_counter() - started_s:.1f} s,"
            f" {usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 1e6:.2f} GB"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, nargs="+", default=[])
    parser.add_argument("--mosaic", nargs="?", const="", help="with this model, or by grey levels")
    given = parser.parse_args()
    time_models(given.models)
    if given.mosaic is not None:
        time_command(given.mosaic)
