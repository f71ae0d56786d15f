"""Read picture files as people and cameras save them."""

import io
import re
import warnings
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from ferrosight.arrays import Array
from ferrosight.errors import InputError

MAX_MEGAPIXELS = 80
MIN_SIDE_PX, MAX_SIDE_PX = 16, 65_000
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm", ".gif"}
)
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM", "GIF")
_SENSOR_BITS = (8, 10, 12, 14, 16)
# In libjpeg's warnings. Webcams leave a few stray bytes before restart markers; a hundred are what is left of a row.
_LOST_DATA = re.compile(r"[Pp]remature end|bad \w+ code|instead of RST|\d{3} extraneous bytes before marker 0xd[0-7]")

# Pillow warns of what we refuse or can measure all the same: huge sizes, and broken EXIF.
warnings.filterwarnings("ignore", module=r"PIL\.")


class NotAPicture(InputError):
    pass


def read_picture(path: Path, most_megapixels: int = MAX_MEGAPIXELS, as_stored: bool = False) -> Array:
    """8-bit grey or RGB. `as_stored` leaves deeper pixels as they are."""
    try:
        with path.open("rb") as file:
            picture = _decode(file, most_megapixels)
        return picture if as_stored else to_8_bits(picture)
    except OSError as error:
        raise InputError(error.strerror or str(error)) from error


def decode_picture(content: bytes, most_megapixels: int = MAX_MEGAPIXELS) -> Array:
    return to_8_bits(_decode(io.BytesIO(content), most_megapixels))


def is_picture(path: Path) -> bool:
    """By its first bytes. It may still be damaged or too large."""
    try:
        Image.open(path, formats=_FORMATS).close()
    except Image.DecompressionBombError:
        return True
    except OSError, ValueError:
        return False
    return True


def check_size(width_px: int, height_px: int, most_megapixels: int = MAX_MEGAPIXELS) -> None:
    if width_px * height_px > most_megapixels * 1e6:
        raise InputError(f"{width_px}×{height_px} pixels is over the limit of {most_megapixels} megapixels")
    if max(width_px, height_px) > MAX_SIDE_PX:
        raise InputError(f"{width_px}×{height_px} pixels is over the limit of {MAX_SIDE_PX} a side")
    if min(width_px, height_px) < MIN_SIDE_PX:
        raise InputError(f"{width_px}×{height_px} pixels is too small; each side needs at least {MIN_SIDE_PX}")


def _decode(file: io.BufferedIOBase, most_megapixels: int) -> Array:
    """Grey or RGB, upright as a viewer shows it. The content decides the format, never the name."""
    if not file.read(1):
        raise InputError("the file is empty")
    try:
        image = Image.open(file, formats=_FORMATS)  # type: ignore[arg-type]
        check_size(*image.size, most_megapixels)
        if image.format in ("JPEG", "MPO") and image.mode in ("L", "RGB"):
            pixels = _strict_jpeg(file, image.mode)
            if pixels is not None and image.getexif().get(ExifTags.Base.Orientation, 1) == 1:
                return pixels
        # Pillow would keep only the high byte of deep colour, which is nearly black at 12 bits.
        is_deep_colour = image.mode in ("RGB", "RGBA") and ";16" in str(image.tile) and image.format != "BMP"
        ImageOps.exif_transpose(image, in_place=True)
        if is_deep_colour:
            file.seek(0)
            flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR_RGB
            return np.asarray(cv2.imdecode(np.frombuffer(file.read(), np.uint8), flags))
        if image.mode[0] in "IF":
            return np.asarray(image)
        return np.array(image if image.mode in ("L", "RGB") else image.convert("RGB"))
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise NotAPicture(f"not a readable picture ({', '.join(_FORMATS)})") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"the picture is over the limit of {most_megapixels} megapixels") from error
    except Exception as error:  # Pillow's decoders raise many kinds
        raise InputError(f"the picture is truncated or damaged ({error})") from error


def _strict_jpeg(file: io.BufferedIOBase, mode: str) -> Array | None:
    """Pillow is slower, and fills in lost data without a word. None for a harmless oddity, such as padding."""
    file.seek(0)
    try:
        pixels: Array = simplejpeg.decode_jpeg(file.read(), "RGB" if mode == "RGB" else "GRAY")
    except ValueError as error:
        if _LOST_DATA.search(str(error)):
            raise
        return None
    return pixels if mode == "RGB" else pixels[:, :, 0]


def sensor_bits(deep: Array) -> int:
    """The least depth that holds the values: cameras store 10 or 12 bits in 16. Floats from 0 to 1 have 1."""
    most = np.max(deep, where=np.isfinite(deep), initial=0) if deep.dtype.kind == "f" else deep.max()
    needed = int(most).bit_length()
    return (
        1 if deep.dtype.kind == "f" and most <= 1 else next((bits for bits in _SENSOR_BITS if bits >= needed), needed)
    )


def to_8_bits(deep: Array, bits: int | None = None) -> Array:
    if deep.dtype == np.uint8:
        return deep
    levels = deep if deep.dtype == np.uint16 else np.nan_to_num(deep.astype(np.float32), posinf=0).clip(0)
    return cv2.convertScaleAbs(levels, alpha=255 / (2 ** (bits or sensor_bits(deep)) - 1))


def in_natural_order(paths: list[Path]) -> list[Path]:
    """frame-2 before frame-10."""
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(24), str(path).casefold()))


def encode_jpeg(picture: Array, quality: int = 88) -> bytes:
    bgr = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
