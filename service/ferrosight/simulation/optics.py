"""From light to an 8-bit picture: steam, lens, sensor and compression."""

import math
from dataclasses import dataclass
from functools import cache

import av
import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.simulation.chance import Rng, smooth_noise

_NOISE_PX = 2048


@dataclass(frozen=True)
class Optics:
    exposure: float = 0.45  # the share of the sensor's range that a radiance of 1 fills
    gamma: float = 0.45
    unevenness: float = 0.05  # standard deviation of the log of the light across the picture
    steam: float = 0.0  # share of the light that is replaced by a veil
    steam_patchiness: float = 0.2
    defocus_px: float = 0.6
    motion_px: float = 0.0
    motion_deg: float = 0.0
    pixel_px: float = 1.0  # the size of a sensor pixel, in pixels of the scene
    noise: float = 1.5  # in grey levels
    sharpening: float = 0.0
    jpeg_quality: int | None = None
    h264_qp: int | None = None


def photograph(radiance: Array, optics: Optics, rng: Rng) -> Array:
    """A monochrome picture."""
    light: Array = radiance * np.float32(optics.exposure)
    if optics.steam:
        patches = smooth_noise(rng, light.shape, min(light.shape) / rng.uniform(1, 4))
        clear = (1 - optics.steam) ** np.exp(optics.steam_patchiness * patches)
        light = light * clear + optics.exposure * rng.uniform(0.8, 1.4) * (1 - clear)
    light *= np.exp(optics.unevenness * smooth_noise(rng, light.shape, min(light.shape)))
    light = cv2.GaussianBlur(smear(light, optics.motion_px, optics.motion_deg), (0, 0), optics.defocus_px)
    if optics.pixel_px != 1:
        size_px = [round(side / optics.pixel_px) for side in light.shape[::-1]]
        light = cv2.resize(light, size_px, interpolation=cv2.INTER_AREA)
    grey = 255 * np.maximum(light, 1e-6) ** np.float32(optics.gamma) + optics.noise * _white_noise(rng, light.shape)
    if optics.sharpening:
        grey += optics.sharpening * (grey.clip(0, 255) - cv2.GaussianBlur(grey.clip(0, 255), (0, 0), 1.3))
    picture: Array = (grey + 0.5).clip(0, 255).astype(np.uint8)
    if optics.jpeg_quality:
        encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, optics.jpeg_quality])[1]
        picture = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))
    return _through_h264(picture, optics.h264_qp) if optics.h264_qp else picture


def smear(image: Array, length_px: float, heading_deg: float) -> Array:
    """Motion blur, centred on the middle of the exposure."""
    if length_px < 1:
        return image
    taps = np.arange(-math.ceil(length_px / 2), math.ceil(length_px / 2) + 1)
    path_px, heading = np.linspace(-length_px / 2, length_px / 2, 2 * len(taps)), math.radians(heading_deg)
    rows, columns = (
        (1 - np.abs(taps[:, None] - path_px * part)).clip(0) for part in (np.sin(heading), np.cos(heading))
    )
    kernel = rows @ columns.T
    return cv2.filter2D(image, -1, (kernel / kernel.sum()).astype(np.float32))


@cache
def _noise_sheet() -> Array:
    return np.random.default_rng(0).standard_normal(_NOISE_PX**2, np.float32)


def _white_noise(rng: Rng, shape: tuple[int, ...]) -> Array:
    """A random stretch of one fixed sheet, which is many times faster than fresh normal numbers."""
    sheet, count = _noise_sheet(), math.prod(shape)
    if count >= len(sheet):
        return rng.standard_normal(shape, np.float32)
    start = rng.integers(len(sheet) - count)
    return sheet[start : start + count].reshape(shape)


def _through_h264(picture: Array, qp: int) -> Array:
    rows, columns = picture.shape
    even = np.pad(picture, ((0, rows % 2), (0, columns % 2)), mode="edge")
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    assert isinstance(encoder, av.VideoCodecContext)
    encoder.height, encoder.width = even.shape
    encoder.pix_fmt, encoder.options = "yuv420p", {"qp": str(qp), "preset": "veryfast"}
    encoder.thread_count = decoder.thread_count = 1
    packets = encoder.encode(av.VideoFrame.from_ndarray(even, "gray").reformat(format="yuv420p")) + encoder.encode(None)
    frames = [frame for packet in [*packets, None] for frame in decoder.decode(packet)]
    return frames[0].to_ndarray(format="gray")[:rows, :columns]
