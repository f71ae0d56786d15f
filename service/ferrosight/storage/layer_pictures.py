"""The pictures of scrap layers, a JPEG file each."""

import os
from pathlib import Path

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.errors import InputError
from ferrosight.imaging.pictures import decode_picture, encode_jpeg
from ferrosight.scrap.loads import Layer, Missing
from ferrosight.storage.database import StorageError

_JPEG_START = b"\xff\xd8\xff"
_JPEG_QUALITY = 95  # fit to label and train on
_FILES_IN_A_FOLDER = 1000
_REDUCED = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}


def as_jpeg(picture: Array, file: bytes = b"") -> bytes:
    """A JPEG file is evidence, and is kept byte for byte."""
    return file if file.startswith(_JPEG_START) else encode_jpeg(picture, _JPEG_QUALITY)


class LayerPictures:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def save(self, layer_id: int, jpeg: bytes) -> None:
        """Call it before the layer's row is committed. What a crash leaves, the next layer overwrites."""
        path = self._path(layer_id)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                file.write(jpeg)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise StorageError(f"the picture cannot be stored: {error.strerror}") from error

    def jpeg(self, layer_id: int) -> bytes:
        try:
            return self._path(layer_id).read_bytes()
        except FileNotFoundError:
            raise Missing(f"the picture of layer {layer_id} is no longer kept") from None
        except OSError as error:
            raise StorageError(f"the picture cannot be read: {error.strerror}") from error

    def read(self, layer_id: int) -> Array:
        jpeg = self.jpeg(layer_id)
        try:
            return decode_picture(jpeg)
        except InputError as error:
            raise Missing(f"the picture of layer {layer_id} is lost: {error}") from error

    def preview(self, layer: Layer, width_px: int | None) -> Array:
        """For the eye, and at least this wide. JPEG decodes several times faster at a half, a quarter or an eighth."""
        shrink = max(by for by in _REDUCED if by == 1 or (width_px and layer.width_px >= by * width_px))
        jpeg = self.jpeg(layer.id)
        if not jpeg or (picture := cv2.imdecode(np.frombuffer(jpeg, np.uint8), _REDUCED[shrink])) is None:
            raise Missing(f"the picture of layer {layer.id} is damaged")
        return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)

    def remove(self, layer_id: int) -> None:
        self._path(layer_id).unlink(missing_ok=True)

    def _path(self, layer_id: int) -> Path:
        return self._folder / f"{layer_id // _FILES_IN_A_FOLDER:04d}" / f"{layer_id:07d}.jpg"
