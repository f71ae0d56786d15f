"""An endless belt under a fixed colour camera."""

from concurrent.futures import Future, ThreadPoolExecutor

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.simulation.optics import Optics, photograph
from ferrosight.simulation.pellets.beds import Bed, Scene, render

_STRETCH_FRAMES = 4
_ORE_TINT, _BELT_TINT = (1.0, 0.8, 0.66), (0.9, 0.9, 0.9)
_OPTICS = Optics(exposure=0.55, unevenness=0)


def in_colour(grey: Array, covered: Array) -> Array:
    tint = np.array([_BELT_TINT, _ORE_TINT], np.float32).take(covered.view(np.uint8), axis=0)
    return cv2.multiply(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), cv2.blur(tint, (2, 2)), dtype=cv2.CV_8U)


class Belt:
    """Rendered a stretch at a time, the next one ahead of need. No pellet comes round again: between two
    stretches the picture cuts, as if a few frames had been lost."""

    def __init__(self, bed: Bed, size_px: tuple[int, int], mm_per_px: float, seed: int) -> None:
        self._bed, self._size_px, self._mm_per_px, self._seed = bed, size_px, mm_per_px, seed
        self._noise = np.random.default_rng(seed)
        self._renderer = ThreadPoolExecutor(1, "belt")
        self._stretches: dict[int, Future[Scene]] = {}

    def picture_at(self, travel_mm: float) -> Array:
        width_px = self._size_px[0]
        stretch, left_px = divmod(round(travel_mm / self._mm_per_px), (_STRETCH_FRAMES - 1) * width_px)
        wanted = (stretch, stretch + 1) if left_px > width_px else (stretch,)
        self._stretches = {n: self._stretches.get(n) or self._renderer.submit(self._render, n) for n in wanted}
        scene, view = self._stretches[stretch].result(), np.s_[:, left_px : left_px + width_px]
        return in_colour(photograph(scene.radiance[view], _OPTICS, self._noise), scene.covered[view])

    def _render(self, stretch: int) -> Scene:
        size_px = (_STRETCH_FRAMES * self._size_px[0], self._size_px[1])
        return render(self._bed, size_px, self._mm_per_px, np.random.default_rng([self._seed, stretch]))
