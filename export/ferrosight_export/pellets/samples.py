"""An endless stream of simulated training pictures."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar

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
_OVERSAMPLING = 2  # scenes are rendered finer than the network sees them, as a camera's pictures are
_SCENE_PX, _CROP_PX, _BATCH = 448, 160, 8
# Rendering costs as much as a training step, so each scene is photographed many times before it leaves the pool.
_FIRST_SCENES, _POOL_SCENES, _BATCHES_PER_SCENE = 48, 4000, 4
NOT_PELLETS = ("rubble", "grit")


_Values = TypeVar("_Values")


class Batch(NamedTuple, Generic[_Values]):
    luminance: _Values
    probability: _Values
    counted: _Values
    cover: _Values  # foreground and foreign shares of each cell
    cell: _Values  # flat over the whole batch
    weight: _Values
    values: _Values


def batches(rng: Rng, hard: bool = False) -> Iterator[Batch[Array]]:
    pool = deque((new_scene(rng, hard) for _ in range(_FIRST_SCENES)), maxlen=_POOL_SCENES)
    while True:
        pool.append(new_scene(rng, hard))
        for _ in range(_BATCHES_PER_SCENE):
            pictures, covers, targets = zip(
                *(_sample(rng, *pool[index]) for index in rng.integers(len(pool), size=_BATCH)), strict=True
            )
            probability, counted, cell, weight, values = zip(*targets, strict=True)
            cell = tuple(cells + index * probability[0].size for index, cells in enumerate(cell))
            dense = (np.stack(pictures)[:, None], np.stack(probability), np.stack(counted), np.stack(covers))
            yield Batch(*dense, *map(np.concatenate, (cell, weight, values)))


def new_scene(rng: Rng, hard: bool) -> tuple[Kind, Scene]:
    kind = random_kind(rng, HARD_KIND_SHARES if hard else KIND_SHARES)
    bed = hard_bed(rng, kind) if hard else random_bed(rng, kind)
    scene = render(bed, (_SCENE_PX, _SCENE_PX), WORKING_MM_PER_PX / _OVERSAMPLING, rng)
    return kind, replace(scene, radiance=scene.radiance.astype(np.float16))


def _sample(rng: Rng, kind: Kind, scene: Scene) -> tuple[Array, Array, Targets]:
    """A random crop, mirrored and transposed at random, through a random camera."""
    side = _CROP_PX * _OVERSAMPLING
    corner = rng.integers(_SCENE_PX - side + 1, size=2)
    signs, transposed = rng.choice([-1, 1], 2), bool(rng.integers(2))

    def view(image: Array) -> Array:
        crop = image[corner[1] : corner[1] + side, corner[0] : corner[0] + side][:: signs[1], :: signs[0]]
        return np.ascontiguousarray(crop.T if transposed else crop)

    def place(points_px: Array) -> Array:
        centred = (points_px - corner - (side - 1) / 2) * signs / _OVERSAMPLING
        placed: Array = (centred[:, ::-1] if transposed else centred) + (_CROP_PX - 1) / 2
        return placed

    ray = np.arange(maps.RAYS)
    ray = maps.RAYS // 4 - ray if transposed else ray
    ray = maps.RAYS // 2 - ray if signs[0] < 0 else ray
    ray = ray * signs[1] % maps.RAYS

    truth, is_foreign = scene.truth, kind in NOT_PELLETS
    outlines = Outlines(
        centre_px=place(truth.centre_px),
        rays_px=truth.rays_px[:, ray] / _OVERSAMPLING,
        patch_centre_px=place(truth.patch_centre_px),
        patch_area_px=truth.patch_area_px / _OVERSAMPLING**2,
        visible=truth.visible * (not is_foreign),
        solidity=np.log(truth.diameter_mm / (truth.outline_diameter_px * scene.mm_per_px)),
        pellet_class=truth.pellet_class,
    )
    picture = photograph(view(scene.radiance).astype(np.float32), random_optics(rng, kind, scene.mm_per_px), rng)
    cells = _CROP_PX // maps.STRIDE_PX
    cover = np.zeros((2, cells, cells), np.float32)
    covered = view(scene.covered).astype(np.float32)
    cover[int(is_foreign)] = cv2.resize(covered, (cells, cells), interpolation=cv2.INTER_AREA)
    # Real frames are padded at the right and below.
    width, height = framed_px = _CROP_PX - rng.integers(maps.SIDE_MULTIPLE_PX, size=2) * rng.integers(2, size=2)
    luminance = network_input(rescale(picture, (_CROP_PX, _CROP_PX))[:height, :width], LUMINANCE_WINDOW_PX)
    return luminance, cover, make_targets(outlines, _CROP_PX, framed_px)
