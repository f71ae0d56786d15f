"""Time a decoded frame to its distribution by each method, beside Hough circles, in one run.

    python benchmarks/speed.py [--baseline FILE.py]

FILE.py defines `find_circles(bgr, mm_per_px)`, and takes the place of the Hough baseline here.
"""

import argparse
import runpy
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from ferrosight.arrays import Array
from ferrosight.imaging.calibration import Calibration
from ferrosight.imaging.pictures import read_picture
from ferrosight.pellets.analyser import Analyser, model_for
from ferrosight.pellets.distribution import Sieving, distribution_of
from ferrosight.pellets.method import Method
from ferrosight.simulation.optics import Optics, photograph
from ferrosight.simulation.pellets.beds import Bed, render
from ferrosight.simulation.pellets.belt import in_colour

DISC_B, DISC_B_MM_PER_PX = Path(__file__).parents[1] / "tests" / "data" / "disc-b.jpg", 0.29831
ROUNDS = 30


def hough(bgr: Array, mm_per_px: float) -> object:
    """The fastest classical method, set for pellets of 8 to 18 mm at 0.6 mm/px."""
    small = cv2.resize(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), None, None, *[mm_per_px / 0.6] * 2, cv2.INTER_AREA)
    even = cv2.GaussianBlur(cv2.createCLAHE(clipLimit=2).apply(small), (0, 0), 0.7)
    return cv2.HoughCircles(even, cv2.HOUGH_GRADIENT, 1, 13.3, None, 160, 15, 7, 15)


def to_distribution(analyser: Analyser, picture: Array) -> object:
    return distribution_of(analyser.measure(picture).tally, Sieving())


def median_ms(jobs: dict[str, Callable[[], object]]) -> dict[str, float]:
    """In turns, so that a busy moment of the machine falls on all alike."""
    times_s: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            began_s = time.perf_counter()
            job()
            times_s[name].append(time.perf_counter() - began_s)
    return {name: 1000 * statistics.median(each) for name, each in times_s.items()}


def fresh_bed(size_px: tuple[int, int]) -> Array:
    rng = np.random.default_rng()
    scene = render(Bed(), size_px, 0.3, rng)
    return in_colour(photograph(scene.radiance, Optics(), rng), scene.covered)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--baseline")
    path = parser.parse_args().baseline
    baseline = runpy.run_path(path)["find_circles"] if path else hough
    models = {method: model_for(method) for method in Method}
    frames = {"disc-b, 1920×1200": (read_picture(DISC_B), DISC_B_MM_PER_PX)}
    frames |= {f"fresh bed, {w}×{h}": (fresh_bed((w, h)), 0.3) for w, h in ((640, 400), (1920, 1200), (4096, 3000))}
    for name, (picture, mm_per_px) in frames.items():
        by_hough = partial(baseline, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), mm_per_px)
        for method, model in models.items():
            ours = partial(to_distribution, Analyser(Calibration(mm_per_px=mm_per_px), model, method), picture)
            ms = median_ms({"Hough": by_hough, "ours": ours})
            ratio = ms["ours"] / ms["Hough"]
            print(f"{name:22} {method:10} {ms['ours']:6.1f} ms, Hough {ms['Hough']:5.1f} ms: {ratio:.2f}×", flush=True)


if __name__ == "__main__":
    main()
