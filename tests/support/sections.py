"""Made-up polished sections with known phases."""

import zlib

import cv2
import numpy as np
from PIL import Image


def blobs(seed, shares=(0.5, 0.3, 0.2), shape=(240, 320), size_px=10):
    """A phase map with these area fractions."""
    rng, phases = np.random.default_rng(seed), np.zeros(shape, np.uint8)
    for phase, share in enumerate(shares[1:], 1):
        height = cv2.GaussianBlur(rng.standard_normal(shape), (0, 0), size_px)
        height[phases > 0] = -np.inf
        phases[height > np.sort(height, axis=None)[-1 - round(share * height.size)]] = phase
    return phases


def photographed(phases, levels=(50, 120, 200), noise=6.0):
    """`noise` may be given for each phase, which makes textures."""
    spread = np.broadcast_to(noise, len(levels))[phases]
    grain = np.random.default_rng(zlib.crc32(phases)).standard_normal(phases.shape)
    return (np.array(levels)[phases] + spread * grain).round().clip(0, 255).astype(np.uint8)


def saved(picture, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path)
    return path
