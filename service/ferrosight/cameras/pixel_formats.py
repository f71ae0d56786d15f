"""GenICam pixel formats, by their codes in the Pixel Format Naming Convention."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from ferrosight.arrays import Array


def _whole_bytes(raw: Array, bits: int) -> Array:
    return raw if bits == 8 else raw.view("<u2") >> (bits - 8)


def _gige_packed(raw: Array, bits: int) -> Array:
    """Two pixels in three bytes, whose first and last are the pixels' high bytes."""
    return raw[: len(raw) // 3 * 3].reshape(-1, 3)[:, ::2].ravel()


def _bit_stream(raw: Array, bits: int) -> Array:
    """The `p` formats: pixels follow each other bit by bit, lowest first."""
    group_bytes, group_pixels = (5, 4) if bits == 10 else (3, 2)
    groups = np.pad(raw, (0, -len(raw) % group_bytes)).reshape(-1, group_bytes)
    pairs = groups[:, :-1] | groups[:, 1:].astype(np.uint16) << 8
    pixels: Array = (pairs >> ((bits - 8) * np.arange(1, group_pixels + 1, dtype=np.uint16))).ravel()
    return pixels


class PixelFormat(NamedTuple):
    name: str
    unpack: Callable[[Array, int], Array]  # to the high eight bits of each value
    bits: int
    conversion: int | None = None
    channels: int = 1


# OpenCV's two-letter names are for the second row; its four-letter ones agree with GenICam's.
_BAYER = {
    "GR": cv2.COLOR_BayerGRBG2RGB,
    "RG": cv2.COLOR_BayerRGGB2RGB,
    "GB": cv2.COLOR_BayerGBRG2RGB,
    "BG": cv2.COLOR_BayerBGGR2RGB,
}
# The code of the GR pattern; the other three follow it.
_BAYER_FAMILIES = (
    (0x01080008, "8", _whole_bytes, 8),
    (0x0110000C, "10", _whole_bytes, 10),
    (0x01100010, "12", _whole_bytes, 12),
    (0x0110002E, "16", _whole_bytes, 16),
    (0x010C0026, "10Packed", _gige_packed, 10),
    (0x010C002A, "12Packed", _gige_packed, 12),
)
FORMATS = {
    0x01080001: PixelFormat("Mono8", _whole_bytes, 8),
    0x01100003: PixelFormat("Mono10", _whole_bytes, 10),
    0x01100005: PixelFormat("Mono12", _whole_bytes, 12),
    0x01100025: PixelFormat("Mono14", _whole_bytes, 14),
    0x01100007: PixelFormat("Mono16", _whole_bytes, 16),
    0x010C0004: PixelFormat("Mono10Packed", _gige_packed, 10),
    0x010C0006: PixelFormat("Mono12Packed", _gige_packed, 12),
    0x010A0046: PixelFormat("Mono10p", _bit_stream, 10),
    0x010C0047: PixelFormat("Mono12p", _bit_stream, 12),
    0x02180014: PixelFormat("RGB8", _whole_bytes, 8, channels=3),
    0x02180015: PixelFormat("BGR8", _whole_bytes, 8, cv2.COLOR_BGR2RGB, channels=3),
    **{
        first + index: PixelFormat(f"Bayer{pattern}{suffix}", unpack, bits, conversion)
        for first, suffix, unpack, bits in _BAYER_FAMILIES
        for index, (pattern, conversion) in enumerate(_BAYER.items())
    },
    **{
        first + 2 * index: PixelFormat(f"Bayer{pattern}{bits}p", _bit_stream, bits, _BAYER[pattern])
        for first, bits in ((0x010A0052, 10), (0x010C0053, 12))
        for index, pattern in enumerate(sorted(_BAYER))
    },
}


def stored_bytes(code: int, size_px: tuple[int, int]) -> int:
    return -(-size_px[0] * size_px[1] * (code >> 16 & 0xFF) // 8)


def to_picture(raw: bytes, code: int, size_px: tuple[int, int]) -> Array:
    """8-bit grey or RGB."""
    _, unpack, bits, conversion, channels = FORMATS[code]
    width, height = size_px
    values = unpack(np.frombuffer(raw, np.uint8), bits)[: width * height * channels].astype(np.uint8)
    picture = values.reshape((height, width, channels) if channels > 1 else (height, width))
    return picture if conversion is None else cv2.cvtColor(picture, conversion)
