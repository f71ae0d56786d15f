"""Compare phase networks by their time for a megapixel. `make bench` times the commands.

python benchmarks/phase_speed.py A.onnx B.onnx ...
"""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np
from ferrosight.inference.card import PhasesCard
from ferrosight.inference.model import Model
from ferrosight.micrographs.mapping import phase_map

ROUNDS = 3


def time_models(paths: list[Path]) -> None:
    picture = np.random.default_rng(0).integers(0, 256, (1000, 1000), np.uint8)  # a U-Net's time is the same on any
    models = [Model(path, PhasesCard) for path in paths]
    times: dict[str, list[tuple[float, float]]] = {model.name: [] for model in models}
    for model in models * (1 + ROUNDS):  # in turn, so that other load falls on all alike
        started_s, used_s = time.perf_counter(), time.process_time()
        phase_map(model, picture)
        times[model.name].append((time.perf_counter() - started_s, time.process_time() - used_s))
    for model in models:
        wall_s, cpu_s = map(statistics.median, zip(*times[model.name][1:], strict=True))
        print(f"{model.card.network}, shrink {model.card.shrink}: {wall_s:.2f} s a megapixel, {cpu_s:.2f} s of CPU")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    time_models(parser.parse_args().models)
