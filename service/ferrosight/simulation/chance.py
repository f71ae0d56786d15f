"""Random numbers and fields for the simulators."""

import math

import cv2
import numpy as np

from ferrosight.arrays import Array

Rng = np.random.Generator


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def sometimes(rng: Rng, probability: float) -> bool:
    return bool(rng.random() < probability)


def smooth_noise(rng: Rng, shape: tuple[int, ...], grain_px: float, stretch: float = 1.0) -> Array:
    """Noise of about unit variance, with features `grain_px` tall and `stretch` times as wide."""
    height, width = shape
    coarse = (int(height / grain_px) + 2, int(width / (grain_px * stretch)) + 2)
    return cv2.resize(rng.standard_normal(coarse, np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
