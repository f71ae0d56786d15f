"""Augmented patches of labelled pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from ferrosight.arrays import Array
from ferrosight.inference.masks import as_rgb
from ferrosight.simulation.chance import Rng, log_uniform, smooth_noise, sometimes

IGNORED = 255
PATCH_PX = 224
Pair = tuple[Array, Array]  # a picture, and its class for each pixel


class Batch[ValuesT](NamedTuple):
    pictures: ValuesT  # 8-bit, channels last
    classes: ValuesT  # at the network's stride


@dataclass(frozen=True)
class Augmentation:
    """Patches are always turned to any angle and mirrored."""

    patch_px: int = PATCH_PX
    patch_stride_px: int = 128
    zoom: float = 1.25  # at most, either way
    gain: float = 0.15  # standard deviations of logs: of brightness and of gamma
    tint: float = 0.015  # and of each colour
    noise: float = 3.0  # at most, grey levels
    blur_share: float = 0.1
    shadow_share: float = 0.0
    occlusion_share: float = 0.0
    speckle_share: float = 0.0


# Colour tells minerals apart, so it changes little. A yard has the scrap paper's shadows, occlusions and noise.
MICROGRAPHS = Augmentation()
YARD = Augmentation(zoom=1.15, gain=0.2, tint=0.05, noise=8, shadow_share=0.3, occlusion_share=0.15, speckle_share=0.1)


def batches(
    pairs: Sequence[Pair], augmentation: Augmentation, size: int, stride_px: int, rng: Rng
) -> Iterator[Batch[Array]]:
    """Patches lie on a grid. Those with rare classes are drawn more often, and unlabelled ones never."""
    places, counts, side_px, step_px = [], [], augmentation.patch_px, augmentation.patch_stride_px
    for index, (_, classes) in enumerate(pairs):
        for top in range(0, max(1, classes.shape[0] - step_px), step_px):
            for left in range(0, max(1, classes.shape[1] - step_px), step_px):
                window = classes[top : top + side_px, left : left + side_px]
                places.append((index, left + window.shape[1] / 2, top + window.shape[0] / 2))
                counts.append(np.bincount(window[::2, ::2].ravel(), minlength=IGNORED + 1)[:IGNORED])
    table = np.array(counts)
    chances = table @ (table.sum(axis=0) + 1.0) ** -0.6
    while True:
        chosen = (places[n] for n in rng.choice(len(places), size, p=chances / chances.sum()))
        jitters = rng.uniform(-0.5, 0.5, (size, 2)) * step_px
        yield batch_of(
            [
                patch(pairs[index], centre + jitter, augmentation, rng)
                for (index, *centre), jitter in zip(chosen, jitters, strict=True)
            ],
            stride_px,
            rng,
        )


def batch_of(patches: Sequence[Pair], stride_px: int, rng: Rng) -> Batch[Array]:
    """A cell is taught the class of one of its pixels, at random, which on average is its mix."""
    top, left = rng.integers(stride_px, size=2)
    return Batch(np.stack([p for p, _ in patches]), np.stack([c[top::stride_px, left::stride_px] for _, c in patches]))


def patch(pair: Pair, centre_px: Array, how: Augmentation, rng: Rng) -> Pair:
    turn = np.exp(1j * rng.uniform(0, 2 * np.pi)) * log_uniform(rng, 1 / how.zoom, how.zoom)
    linear = np.array([[turn.real, -turn.imag], [turn.imag, turn.real]]) * (1, rng.choice([-1, 1]))
    matrix = np.c_[linear, centre_px - linear.sum(axis=1) * (how.patch_px - 1) / 2]
    picture, classes = (
        cv2.warpAffine(
            image,
            matrix,
            (how.patch_px, how.patch_px),
            flags=kind | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REFLECT_101,
        )
        for image, kind in zip(pair, (cv2.INTER_CUBIC, cv2.INTER_NEAREST), strict=True)
    )
    if sometimes(rng, how.occlusion_share):
        (top, left), (height, width) = rng.integers(how.patch_px, size=2), rng.integers(8, how.patch_px // 4, size=2)
        picture[top : top + height, left : left + width] = rng.integers(256)
        classes[top : top + height, left : left + width] = IGNORED
    return relit(as_rgb(picture), how, rng), classes


def relit(picture: Array, how: Augmentation, rng: Rng) -> Array:
    """Another exposure, tone curve, hue, saturation, focus and noise. `picture` is RGB."""
    curves = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, how.gain / 2))
    curves = 255 * curves * np.exp(rng.normal(0, how.gain) + rng.normal(0, how.tint, 3))
    saturation = np.exp(rng.normal(0, 3 * how.tint))
    light: Array = cv2.transform(
        cv2.LUT(picture, curves[None].astype(np.float32)), saturation * np.eye(3) + (1 - saturation) / 3
    )
    shape = light.shape[:2]
    if sometimes(rng, how.shadow_share):
        shade = (smooth_noise(rng, shape, rng.uniform(60, 200)) * rng.uniform(1, 8)).clip(0, 1)
        light *= 1 - rng.uniform(0.2, 0.6) * shade[:, :, None]
    if sometimes(rng, how.blur_share):
        light = cv2.GaussianBlur(light, (0, 0), rng.uniform(0.5, 1.3))
    light += rng.uniform(0, how.noise) * rng.standard_normal((*shape, 1), np.float32)
    if sometimes(rng, how.speckle_share):
        light[tuple(rng.integers(shape, size=(150, 2)).T)] = 255 * rng.integers(2, size=(150, 1))
    return np.asarray((light + 0.5).clip(0, 255).astype(np.uint8))
