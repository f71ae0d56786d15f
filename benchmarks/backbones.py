"""Compare pellet models on fresh simulated beds: python benchmarks/backbones.py MODEL.onnx..."""

import sys
import time
from pathlib import Path

import numpy as np
from ferrosight.imaging.calibration import Calibration
from ferrosight.inference.card import PelletCard
from ferrosight.inference.model import Model
from ferrosight.pellets.analyser import Analyser
from ferrosight.pellets.matching import match
from ferrosight.simulation.optics import Optics, photograph
from ferrosight.simulation.pellets.beds import Bed, render

MM_PER_PX, SIZE_PX = 0.3, (1920, 1200)


def main():
    rng = np.random.default_rng(2027)
    scenes = [render(Bed(layers=layers), SIZE_PX, MM_PER_PX, rng) for layers in (0.4, 1.2, 2.6)]
    pictures = [photograph(scene.radiance, Optics(), rng) for scene in scenes]
    analysers = [Analyser(Calibration(mm_per_px=MM_PER_PX), Model(Path(path), PelletCard)) for path in sys.argv[1:]]
    times_s = np.zeros((15, len(analysers)))
    for turn, index in np.ndindex(times_s.shape):
        began_s = time.perf_counter()
        analysers[index].measure(pictures[-1])
        times_s[turn, index] = time.perf_counter() - began_s
    for analyser, time_s in zip(analysers, times_s.min(axis=0), strict=True):
        right, tried, errors = 0, 0, []
        for scene, picture in zip(scenes, pictures, strict=True):
            found, truth = analyser.measure(picture).outlines, scene.truth
            true_px = np.c_[truth.centre_px, truth.outline_diameter_px / 2]
            is_inside = np.minimum(truth.centre_px, SIZE_PX - truth.centre_px).min(axis=1) > true_px[:, 2]
            required = is_inside & (truth.visible >= 0.5)
            partner = match(np.c_[found.centre_px, found.radius_px], true_px)
            hit = np.r_[required, False][partner]
            right, tried = right + hit.sum(), tried + required.sum() + (partner < 0).sum()
            errors += list(np.abs(found.radius_px[hit] / true_px[partner[hit], 2] - 1))
        print(
            f"{analyser.model_name}: AC {right / tried:.1%}, size error {np.mean(errors):.1%}, {1000 * time_s:.0f} ms"
        )


if __name__ == "__main__":
    main()
