"""Find pellets with the star-polygon network."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.imaging.luminance import gain_for, normalise, rescale
from ferrosight.inference.card import PelletCard
from ferrosight.inference.device import CPU
from ferrosight.inference.model import Model
from ferrosight.inference.sharing import shared_out
from ferrosight.inference.tiling import Tiling, run_tiled
from ferrosight.pellets import maps, second_look
from ferrosight.pellets.decode import decode
from ferrosight.pellets.outlines import Outlines
from ferrosight.pellets.overlap import without_repeats

PelletModel = Model[PelletCard]

LEAST_VISIBLE, _CLEARLY_VISIBLE = 0.35, 0.9
# A gap between pellets can look like a buried one: the more hidden, the higher the score that it takes.
_HIDDEN_SCORE_THRESHOLD = 0.85
_LUMP_FROM_MM, _LUMP_SCORE_THRESHOLD = 28.0, 0.9  # one false lump, such as a boot in view, outweighs dozens of pellets
_TILING = Tiling(tile_px=3072, margin_px=96, blend_px=64, multiple_px=maps.SIDE_MULTIPLE_PX)
_SCALE_SLACK = 0.03  # a whole ratio needs no interpolation, and sizes go back by the true zoom
_CPU_ROWS, _GPU_ROWS = 500, 4096  # a GPU wants one shape, however many pellets there are
# The second look samples points, so a much finer camera is averaged down first.
_FINEST_SECOND_LOOK_MM_PER_PX = 0.22
# One file holds both networks. The one that is not wanted gets the least that it accepts.
_NO_PICTURE = np.zeros((1, 1, maps.SIDE_MULTIPLE_PX, maps.SIDE_MULTIPLE_PX), np.uint8)
_NO_PELLETS = np.zeros((1, second_look.FEATURES), np.float32)


@dataclass(frozen=True)
class Finding:
    """What any method makes of a picture."""

    outlines: Outlines  # in the picture's pixels
    # Logits over the whole picture, at a coarse step. A method with no network has none.
    foreground: Array | None = None
    foreign: Array | None = None


def working_picture(grey: Array, mm_per_px: float, working_mm_per_px: float) -> tuple[Array, Array]:
    """The picture at about a method's own scale, and the zoom along x and y that leads back."""
    size_px, ratio = np.array(grey.shape[::-1]), working_mm_per_px / mm_per_px
    if abs(round(ratio) / ratio - 1) <= _SCALE_SLACK:
        ratio = round(ratio)
    width, height = np.maximum(1, np.rint(size_px / ratio)).astype(int).tolist()
    return rescale(grey, (width, height)), size_px / (width, height)


def padded(image: Array, value: float = 0) -> Array:
    """To sides that the network takes."""
    below, right = (-side % maps.SIDE_MULTIPLE_PX for side in image.shape)
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT, value=value)


def network_input(working: Array, luminance_window_px: float) -> Array:
    return padded(normalise(working, luminance_window_px))


def levels_of(luminance: Array) -> Array:
    return cv2.addWeighted(luminance, maps.LEVELS_PER_SPREAD, luminance, 0, maps.MEAN_LEVEL, dtype=cv2.CV_8U)


def find_stars(model: PelletModel, grey: Array, working: Array, zoom: Array, mm_per_px: float) -> Finding:
    """`working` and `zoom` are `working_picture`'s, at the model's scale."""
    card = model.card
    levels = padded(levels_of(normalise(working, card.luminance_window_px, gain_for(working))), maps.MEAN_LEVEL)
    predicted = run_tiled(partial(first_look, model), levels, _TILING)
    outlines = decode(predicted, card.candidate_threshold, card.overlap_threshold).moved(zoom)
    outlines = _look_again(model, grey, outlines, mm_per_px)
    needed = np.interp(
        outlines.visible, (LEAST_VISIBLE, _CLEARLY_VISIBLE), (_HIDDEN_SCORE_THRESHOLD, card.score_threshold)
    )
    needed[2 * outlines.radius_px * mm_per_px >= _LUMP_FROM_MM] = _LUMP_SCORE_THRESHOLD
    sure = np.flatnonzero((outlines.score >= needed) & (outlines.visible >= LEAST_VISIBLE))
    outlines = outlines[sure[np.argsort(-outlines.score[sure])]]
    outlines = outlines[without_repeats(outlines, card.overlap_threshold)]
    rows, columns = (-(-side // maps.STRIDE_PX) for side in working.shape)
    return Finding(outlines, *predicted[maps.FOREGROUND :, :rows, :columns].copy())


def first_look(model: PelletModel, levels: Array) -> Array:
    """Channels × rows × columns."""
    cells = model.run(np.ascontiguousarray(levels[None, None]), _NO_PELLETS)[0]
    return np.moveaxis(cells.reshape(len(levels) // maps.STRIDE_PX, -1, maps.CHANNELS), -1, 0)


def _look_again(model: PelletModel, grey: Array, outlines: Outlines, mm_per_px: float) -> Outlines:
    if not len(outlines):
        return outlines
    zoom = np.ones(2)
    if mm_per_px < _FINEST_SECOND_LOOK_MM_PER_PX:
        grey, zoom = working_picture(grey, mm_per_px, model.card.working_mm_per_px / 2)
    answer = _answer_on_cpu if model.device == CPU else _answer_on_gpu
    seen = outlines.moved(1 / zoom)
    return second_look.corrected(outlines, answer(model, np.ascontiguousarray(grey), seen, mm_per_px * zoom.mean()))


def _answer_on_cpu(model: PelletModel, grey: Array, outlines: Outlines, mm_per_px: float) -> Array:
    """In batches of neighbours, which stay in one core's cache from the picture to the answer."""
    answer = np.empty((len(outlines), second_look.ANSWERS), np.float32)
    hints: Future[Array] = Future()

    def hint() -> None:
        try:
            hints.set_result(second_look.hints(grey.shape, outlines, mm_per_px))
        except BaseException as error:  # Ctrl-C too, or the other threads would wait for ever
            hints.set_exception(error)
            raise

    def look(chosen: Array) -> None:
        rows = second_look.profiles(grey, outlines, chosen)
        rows[:, second_look.FIRST_HINT :] = hints.result()[chosen]
        answer[chosen] = model.run_in_this_thread(_NO_PICTURE, rows)[1]

    batches = np.array_split(np.argsort(outlines.centre_px[:, 1]), math.ceil(len(outlines) / _CPU_ROWS))
    jobs: list[Callable[[], None]] = [hint, *(partial(look, batch) for batch in batches)]
    shared_out(jobs, model.threads)
    return answer


def _answer_on_gpu(model: PelletModel, grey: Array, outlines: Outlines, mm_per_px: float) -> Array:
    rows = second_look.features(grey, outlines, mm_per_px)
    batches = np.pad(rows, ((0, -len(rows) % _GPU_ROWS), (0, 0))).reshape(-1, _GPU_ROWS, rows.shape[1])
    return np.concatenate([model.run(_NO_PICTURE, batch)[1] for batch in batches])[: len(rows)]
