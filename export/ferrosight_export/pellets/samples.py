"""An endless stream of simulated training pictures."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from ferrosight.arrays import Array
from ferrosight.imaging.luminance import rescale
from ferrosight.pellets import maps
from ferrosight.pellets.star import network_input
from ferrosight.simulation.chance import Rng
from ferrosight.simulation.optics import photograph
from ferrosight.simulation.pellets.beds import Scene, render
from ferrosight.simulation.pellets.variety import (
    HARD_KIND_SHARES,
    KIND_SHARES,
    Kind,
    hard_bed,
    random_bed,
    random_kind,
    random_optics,
)

from ferrosight_export.pellets.targets import Outlines, Targets, make_targets

WORKING_MM_PER_PX = 0.6
LUMINANCE_WINDOW_PX = 28.0
OVERSAMPLING = 2  # scenes are rendered finer than the network sees them, as a camera's pictures are
_SCENE_PX, CROP_PX, _BATCH = 448, 160, 8
CROP_SIDE_PX, CELLS = CROP_PX * OVERSAMPLING, CROP_PX // maps.STRIDE_PX
# Rendering costs as much as a training step, so each scene is photographed many times before it leaves the pool.
_FIRST_SCENES, _POOL_SCENES, _BATCHES_PER_SCENE = 48, 4000, 4
NOT_PELLETS = ("rubble", "grit")


class Batch[ValuesT](NamedTuple):
    luminance: ValuesT
    probability: ValuesT
    counted: ValuesT
    cover: ValuesT  # foreground and foreign shares of each cell
    cell: ValuesT  # flat over the whole batch
    weight: ValuesT
    values: ValuesT


Sample = tuple[Array, Array, Targets]  # luminance, cover and the rest


def batches(rng: Rng, hard: bool = False, real: Callable[[Rng], Sample] | None = None) -> Iterator[Batch[Array]]:
    """Half of each batch stays simulated beside real pictures: only those show whole outlines and exact sizes."""
    pool = deque((new_scene(rng, hard) for _ in range(_FIRST_SCENES)), maxlen=_POOL_SCENES)
    while True:
        pool.append(new_scene(rng, hard))
        for _ in range(_BATCHES_PER_SCENE):
            chosen = [real(rng) for _ in range(_BATCH // 2)] if real else []
            chosen += [_sample(rng, *pool[index]) for index in rng.integers(len(pool), size=_BATCH - len(chosen))]
            pictures, covers, targets = zip(*chosen, strict=True)
            probability, counted, cell, weight, values = zip(*targets, strict=True)
            cell = tuple(cells + index * probability[0].size for index, cells in enumerate(cell))
            dense = (np.stack(pictures)[:, None], np.stack(probability), np.stack(counted), np.stack(covers))
            yield Batch(*dense, *map(np.concatenate, (cell, weight, values)))


def new_scene(rng: Rng, hard: bool) -> tuple[Kind, Scene]:
    kind = random_kind(rng, HARD_KIND_SHARES if hard else KIND_SHARES)
    bed = hard_bed(rng, kind) if hard else random_bed(rng, kind)
    scene = render(bed, (_SCENE_PX, _SCENE_PX), WORKING_MM_PER_PX / OVERSAMPLING, rng)
    return kind, replace(scene, radiance=scene.radiance.astype(np.float16))


def photographed(rng: Rng, kind: Kind, scene: Scene) -> tuple[Array, float]:
    """Through a random camera, with its mm per pixel."""
    grey = photograph(scene.radiance.astype(np.float32), random_optics(rng, kind, scene.mm_per_px), rng)
    return grey, scene.mm_per_px * (scene.radiance.shape[1] / grey.shape[1])


class Crop:
    """A random square of a picture at twice the working scale, mirrored and transposed at random."""

    def __init__(self, rng: Rng, size_px: int, upright: bool = False) -> None:
        self._corner = rng.integers(size_px - CROP_SIDE_PX + 1, size=2)
        self._signs, self._transposed = rng.choice([-1, 1], 2), bool(rng.integers(2))
        if upright:
            self._signs, self._transposed = np.ones(2, int), False

    def view(self, image: Array) -> Array:
        (left, top), (across, down) = self._corner, self._signs
        crop = image[top : top + CROP_SIDE_PX, left : left + CROP_SIDE_PX][::down, ::across]
        return np.ascontiguousarray(crop.swapaxes(0, 1) if self._transposed else crop)

    def share_of_cells(self, mask: Array) -> Array:
        return cv2.resize(self.view(mask).astype(np.float32), (CELLS, CELLS), interpolation=cv2.INTER_AREA)

    def outlines(self, whole: Outlines) -> Outlines:
        """In the network's pixels."""
        ray = np.arange(maps.RAYS)
        ray = maps.RAYS // 4 - ray if self._transposed else ray
        ray = maps.RAYS // 2 - ray if self._signs[0] < 0 else ray
        return whole._replace(
            centre_px=self._place(whole.centre_px),
            rays_px=whole.rays_px[:, ray * self._signs[1] % maps.RAYS] / OVERSAMPLING,
            patch_centre_px=self._place(whole.patch_centre_px),
            patch_area_px=whole.patch_area_px / OVERSAMPLING**2,
        )

    def _place(self, points_px: Array) -> Array:
        centred = (points_px - self._corner - (CROP_SIDE_PX - 1) / 2) * self._signs / OVERSAMPLING
        placed: Array = (centred[:, ::-1] if self._transposed else centred) + (CROP_PX - 1) / 2
        return placed


def _sample(rng: Rng, kind: Kind, scene: Scene) -> Sample:
    """Through a random camera."""
    crop, truth, is_foreign = Crop(rng, _SCENE_PX), scene.truth, kind in NOT_PELLETS
    outlines = Outlines(
        centre_px=truth.centre_px,
        rays_px=truth.rays_px,
        patch_centre_px=truth.patch_centre_px,
        patch_area_px=truth.patch_area_px,
        visible=truth.visible * (not is_foreign),
        solidity=np.log(truth.diameter_mm / (truth.outline_diameter_px * scene.mm_per_px)),
        pellet_class=truth.pellet_class,
    )
    picture = photograph(crop.view(scene.radiance).astype(np.float32), random_optics(rng, kind, scene.mm_per_px), rng)
    cover = np.zeros((2, CELLS, CELLS), np.float32)
    cover[int(is_foreign)] = crop.share_of_cells(scene.covered)
    # Real frames are padded at the right and below.
    width, height = framed_px = CROP_PX - rng.integers(maps.SIDE_MULTIPLE_PX, size=2) * rng.integers(2, size=2)
    luminance = network_input(rescale(picture, (CROP_PX, CROP_PX))[:height, :width], LUMINANCE_WINDOW_PX)
    return luminance, cover, make_targets(crop.outlines(outlines), CROP_PX, framed_px)
