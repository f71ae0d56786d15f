"""A decoded frame to its distribution, in Python: by each method, beside Hough circles, and as the job grows."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from ferrosight.arrays import Array
from ferrosight.imaging.calibration import Calibration
from ferrosight.imaging.pictures import read_picture
from ferrosight.pellets.analyser import Analyser, model_for
from ferrosight.pellets.distribution import Sieving, distribution_of
from ferrosight.pellets.method import Method

from suite.common import DISC_B, MM_PER_PX, SMALL_PX, USUAL_PX, Bench, forget_peak, median_ms, memory_mb


def hough(picture: Array) -> object:
    """The fastest classical method, set for pellets of 8 to 18 mm at 0.6 mm/px."""
    small = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), None, None, *[MM_PER_PX / 0.6] * 2, cv2.INTER_AREA)
    even = cv2.GaussianBlur(cv2.createCLAHE(clipLimit=2).apply(small), (0, 0), 0.7)
    return cv2.HoughCircles(even, cv2.HOUGH_GRADIENT, 1, 13.3, None, 160, 15, 7, 15)


def measurer(method: Method = Method.STAR, mm_per_px: float = MM_PER_PX) -> Callable[[Array], object]:
    analyser = Analyser(Calibration(mm_per_px=mm_per_px), model_for(method), method)

    def to_distribution(picture: Array) -> None:
        assert distribution_of(analyser.measure(picture).tally, Sieving())

    return to_distribution


def usual_frames(bench: Bench) -> dict[str, Array]:
    return {"disc-b": read_picture(DISC_B), "fresh bed": bench.fresh_bed()}


def run(bench: Bench) -> None:
    star, frames = measurer(), usual_frames(bench)
    for name, picture in frames.items():
        forget_peak()
        ms = median_ms({"ours": partial(star, picture), "Hough": partial(hough, picture)}, rounds=60)
        bench.report(f"star, {name}, 1920×1200", ms["ours"], "ms", peak_mb=memory_mb(), at_most=1000 // 30)
        bench.report(f"  against Hough circles ({ms['Hough']:.1f} ms)", ms["ours"] / ms["Hough"], "×", at_most=1.5)

    usual, small = frames["fresh bed"], bench.fresh_bed(SMALL_PX)
    large = np.tile(usual, (4, 4, 1))[: 10 * SMALL_PX[1], : 10 * SMALL_PX[0]].copy()  # rendering it would take minutes
    for method in Method:
        measure = star if method is Method.STAR else measurer(method)
        ms = median_ms({"small": partial(measure, small), "usual": partial(measure, usual)})
        forget_peak()
        ms |= median_ms({"large": partial(measure, large)}, rounds=3)
        bench.report(f"{method}, fresh bed, 608×380", ms["small"], "ms")
        bench.report(f"{method}, fresh bed, 1920×1200", ms["usual"], "ms")
        bench.report(f"{method}, fresh bed repeated, 6080×3800", ms["large"], "ms", peak_mb=memory_mb())
        for less, more in (("small", "usual"), ("usual", "large")):
            bench.report(f"  ten times the pellets and pixels, {less} to {more}", ms[more] / ms[less], "×", at_most=12)

    finer = cv2.resize(usual, large.shape[1::-1])
    on_finer = measurer(mm_per_px=MM_PER_PX * USUAL_PX[0] / finer.shape[1])
    ms = median_ms({"usual": partial(star, usual), "finer": partial(on_finer, finer)})
    bench.report("star, the same pellets in ten times the pixels", ms["finer"] / ms["usual"], "×", at_most=12)
