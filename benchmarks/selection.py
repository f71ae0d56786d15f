"""How well a bay picks its layers: on simulated unloadings, and on real crane-camera frames if a folder is given.

python benchmarks/selection.py [FOLDER_OF_WAGON_FRAMES]
"""

import csv
import sys
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from ferrosight.imaging.pictures import read_picture
from ferrosight.scrap.clear_view import Glance
from ferrosight.scrap.selection import Selection, SelectionSettings
from ferrosight.simulation.scrap.crane import unloading
from ferrosight.simulation.scrap.loads import random_cargo, simulate_load

MARKS = Path(__file__).with_name("wagon-frame-marks.csv")
SEEDS, FPS, SETTINGS = range(2000, 2040), 2, SelectionSettings()  # the limits were set on seeds 0 to 55


def real_frames(folder: Path) -> None:
    """Single frames, minutes apart, so stillness and repeats play no part. No region is set."""
    with MARKS.open(newline="") as file:
        rows = list(csv.DictReader(file))
    for part in ("tuning", "test"):
        taken, marked = Counter[str](), Counter[str]()
        for row in (row for row in rows if row["part"] == part):
            marked[row["model_labelled_mark"]] += 1
            taken[row["model_labelled_mark"]] += SETTINGS.judge(Glance.at(read_picture(folder / row["file"]))) is None
        agreed = sum(taken[mark] if mark == "usable" else marked[mark] - taken[mark] for mark in marked)
        shares = ", ".join(f"{mark} {taken[mark]}/{marked[mark]}" for mark in sorted(marked))
        print(f"real, {part}: agrees on {agreed} of {marked.total()}. Taken: {shares}")


def simulated_streams() -> None:
    counts = {dwell: Counter[str]() for dwell in (1, 6)}  # frames for which each pose of the magnet is held
    for seed in SEEDS:
        load = simulate_load(seed, random_cargo(np.random.default_rng(seed)))
        shots = list(unloading(load, FPS))
        layer_of = {id(shot.picture): shot.layer for shot in shots}
        for dwell, count in counts.items():
            stream = [shot for shot in shots for _ in range(dwell if shot.layer is None else 1)]
            selection = Selection(SETTINGS)
            taken = [
                layer_of[id(each)] for n, shot in enumerate(stream) for each in selection.see(n / FPS, shot.picture)[1]
            ]
            layers = [layer for layer in taken if layer is not None]
            count.update(layers=len(load.layers), taken=len(set(layers)), repeats=len(layers) - len(set(layers)))
            count.update(magnet_or_floor=taken.count(None), magnet_poses=sum(shot.layer is None for shot in shots))
    for dwell, count in counts.items():
        print(f"simulated, the magnet {'swings' if dwell == 1 else 'rests in each pose'}: {dict(count)}")


def speed() -> None:
    shots = [shot.picture for shot in unloading(simulate_load(0, random_cargo(np.random.default_rng(0))), FPS)]
    for size_px in ((1920, 1080), (3840, 2160)):
        selection, spent_s = Selection(SETTINGS), 0.0
        for number, shot in enumerate(shots):
            picture, began_s = cv2.resize(shot, size_px), time.process_time()
            selection.see(number / FPS, picture)
            spent_s += time.process_time() - began_s
        print(f"{size_px[0]}×{size_px[1]}: {1000 * spent_s / len(shots):.1f} ms of processor time a frame")


if __name__ == "__main__":
    if sys.argv[1:]:
        real_frames(Path(sys.argv[1]))
    simulated_streams()
    speed()
