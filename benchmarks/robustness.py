"""How far light, steam and blur move D50, and whether quality says so in time.

    python benchmarks/robustness.py [PICTURE=MM_PER_PX ...]

It always includes fresh simulated beds. Changes are made to the finished picture, with sensor noise where a
camera would add it.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from ferrosight.arrays import Array
from ferrosight.imaging.calibration import Calibration
from ferrosight.imaging.luminance import to_grey
from ferrosight.imaging.pictures import read_picture
from ferrosight.pellets.analyser import Analyser, model_for
from ferrosight.pellets.distribution import Cumulative
from ferrosight.pellets.method import Method
from ferrosight.simulation.optics import Optics, photograph, smear
from ferrosight.simulation.pellets.beds import Bed, render

STEPS = np.linspace(0, 1, 21)[1:]
RNG = np.random.default_rng(0)
MODEL = model_for(Method.STAR)

LIGHTS: list[Callable[[Array], Array]] = [
    *(lambda grey, gain=gain: gain * grey for gain in (0.25, 0.5, 1.5)),
    *(lambda grey, gamma=gamma: 255 * (grey / 255) ** gamma for gamma in (0.6, 1.6)),
    lambda grey: grey * np.linspace(1 / 3, 1, grey.shape[1]),
]
# Each takes the picture, its scale, and a strength from 0 to 1.
FAULTS: dict[str, Callable[[Array, float, float], Array]] = {
    "fog": lambda grey, _, k: 200 + (grey - 200) * 0.03**k + RNG.normal(0, 1.5, grey.shape),
    "darkness": lambda grey, _, k: grey * 0.03**k + RNG.normal(0, 1.5, grey.shape),
    "defocus": lambda grey, mm_per_px, k: cv2.GaussianBlur(grey, (0, 0), 2.5 * k / mm_per_px),
    "motion": lambda grey, mm_per_px, k: smear(grey, 10 * k / mm_per_px, 20),
}


def beds() -> Iterator[tuple[str, Array, float]]:
    for layers in (0.4, 2.8):
        scene = render(Bed(layers=layers), (1920, 1200), 0.3, RNG)
        yield f"simulated, {layers} layers", photograph(scene.radiance, Optics(), RNG), 0.3
    for argument in sys.argv[1:]:
        path, _, mm_per_px = argument.rpartition("=")
        yield Path(path).stem, to_grey(read_picture(Path(path))), float(mm_per_px)


def read(grey: Array, mm_per_px: float) -> tuple[float, str | None]:
    found = Analyser(Calibration(mm_per_px=mm_per_px), MODEL).measure(np.rint(grey).clip(0, 255).astype(np.uint8))
    return Cumulative(found.tally.mass).size_at(0.5) if found.tally.count else np.nan, found.reason


def main() -> None:
    print("Largest shift of D50 in %: under any light, and under each fault while quality is still good.")
    for name, picture, mm_per_px in beds():
        grey = picture.astype(np.float32)
        plain_mm, reason = read(grey, mm_per_px)
        shifts = {"light": [read(light(grey), mm_per_px)[0] for light in LIGHTS]}
        for fault, apply in FAULTS.items():
            readings = (read(apply(grey, mm_per_px, strength), mm_per_px) for strength in STEPS)
            shifts[fault] = [plain_mm, *(d50_mm for d50_mm, why in readings if why is None)]
        worst = (f"{key} {100 * np.abs(np.array(sizes) / plain_mm - 1).max():.1f}" for key, sizes in shifts.items())
        print(f"{name:22} {reason or 'good':8}", *worst, sep="  ", flush=True)


if __name__ == "__main__":
    main()
