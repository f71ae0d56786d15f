"""One picture's labels, whatever form they came in."""

import numpy as np
from ferrosight.arrays import Array
from ferrosight.inference.masks import BACKGROUND
from skimage import draw

UNLABELLED, IGNORED = -1, -2
_IGNORED_NAMES = {"ignore", "ignored", "void", "unlabelled", "unlabeled"}

Pixels = tuple[Array, Array]  # rows and columns


def clean_name(typed: object) -> str:
    """`_background_`, `Background` and `background ` are one class."""
    return " ".join(str(typed).split()).strip("_").casefold()


class Canvas:
    """Later shapes cover earlier ones. Coordinates have 0 at the corner of the first pixel, as the tools' do."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.names: list[str] = []
        self.classes = np.full(shape[:2], UNLABELLED, np.int16)  # indices into `names`
        self.instances = np.zeros(shape[:2], np.int32)  # 0 where objects are not told apart
        self.is_mask = False  # a mask says which pixels are background; outlines do not
        self.is_complete = False  # the file says that all in it has been outlined
        self.is_model_labelled = False
        self._count = 0

    def index_of(self, typed: object) -> int:
        name = clean_name(typed)
        if name in _IGNORED_NAMES:
            return IGNORED
        if name not in self.names:
            self.names.append(name)
        return self.names.index(name)

    def new_instance(self) -> int:
        self._count += 1
        return self._count

    def paint(self, pixels: Pixels, name: object, instance: int) -> None:
        self.classes[pixels] = index = self.index_of(name)
        self.instances[pixels] = instance if index >= 0 and self.names[index] != BACKGROUND else 0

    def polygon(self, corners_px: Array) -> Pixels:
        """The pixels whose centres are inside, so that an outline's area is unbiased."""
        rows, columns = draw.polygon(corners_px[:, 1] - 0.5, corners_px[:, 0] - 0.5, self.classes.shape)
        return rows, columns

    def box(self, corners_px: Array) -> Pixels:
        (left, top), (right, bottom) = corners_px.min(axis=0), corners_px.max(axis=0)
        return self.polygon(np.array([[left, top], [right, top], [right, bottom], [left, bottom]]))

    def disc(self, centre_px: Array, radius_px: float) -> Pixels:
        rows, columns = draw.disk(tuple(centre_px[::-1] - 0.5), radius_px, shape=self.classes.shape)
        return rows, columns

    def where(self, name: str) -> Array:
        return np.asarray(self.classes == (self.names.index(name) if name in self.names else len(self.names)))
