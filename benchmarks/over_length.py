"""How well bars are measured against a limit of 1.5 m: python benchmarks/over_length.py [MODEL.onnx]

Each layer of simulated heavy scrap, whose own bars are under 1.2 m, gets one bar of 1.2 to 2 m laid on top.
"""

import math
import sys
from collections import Counter
from pathlib import Path

import cv2
import ferrosight_models
import numpy as np
from ferrosight.inference.card import ScrapCard
from ferrosight.inference.masks import predict_mask
from ferrosight.inference.model import Model
from ferrosight.scrap.findings import Hazard
from ferrosight.scrap.hazards import find_hazards
from ferrosight.scrap.rules import HazardRules
from ferrosight.scrap_classes import CLASS_NAMES, ScrapClass
from ferrosight.simulation.scrap.heap import Heap
from ferrosight.simulation.scrap.loads import MM_PER_PX, Cargo, simulate_load
from ferrosight.simulation.scrap.pieces import Workshop

SEEDS = range(3000, 3030)  # the limits were set on seeds 0 to 29
BANDS = {1450: "under 1.45 m", 1600: "1.45 to 1.6 m", math.inf: "over 1.6 m"}
RULES = {"measured": HazardRules(over_length=()), "by class": HazardRules(measured=()), "both": HazardRules()}


def main(model: Model[ScrapCard]) -> None:
    layers, alarms = Counter[str](), Counter[tuple[str, str]]()
    for seed in SEEDS:
        load, rng = simulate_load(seed, Cargo("heavy", layers=3)), np.random.default_rng(seed)
        left, top, right, bottom = load.bed_px
        for layer in load.layers:
            bar = Workshop(rng, MM_PER_PX, age=0.6).make(ScrapClass.BAR_MEDIUM)
            heap = Heap(layer.picture * np.float32(1 / 255), layer.mask.copy(), load.bed_px, sun=1)
            heap.drop(bar, ScrapClass.BAR_MEDIUM, rng.uniform(left + 130, right - 130), (top + bottom) / 2, seed)
            length_mm = (bar.cover >= 0.5).any(axis=0).sum() * MM_PER_PX
            band = next(name for below_mm, name in BANDS.items() if length_mm < below_mm)
            layers[band] += 1
            found = predict_mask(model, cv2.convertScaleAbs(heap.colour, alpha=255))
            cases = {f"the model's mask, {name}": (found, rules) for name, rules in RULES.items()}
            for case, (mask, rules) in {"the true mask, measured": (heap.mask, RULES["measured"]), **cases}.items():
                sightings = find_hazards(mask, CLASS_NAMES, rules, MM_PER_PX)
                alarms[case, band] += any(each.kind is Hazard.OVER_LENGTH for each in sightings)
    for case in dict.fromkeys(case for case, _ in alarms):
        print(f"{case}:", ", ".join(f"{band} {alarms[case, band]}/{layers[band]}" for band in BANDS.values()))


if __name__ == "__main__":
    main(Model(Path(sys.argv[1]) if sys.argv[1:] else ferrosight_models.SCRAP, ScrapCard))
