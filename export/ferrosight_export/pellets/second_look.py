"""Training for the second look: its network, its examples and its loss. It learns from the first one's errors."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from ferrosight.arrays import Array
from ferrosight.pellet_classes import PelletClass
from ferrosight.pellets import second_look as look
from ferrosight.pellets.decode import decode
from ferrosight.pellets.maps import RAYS
from ferrosight.pellets.matching import match
from ferrosight.pellets.outlines import Outlines
from ferrosight.pellets.star import network_input, working_picture
from ferrosight.simulation.chance import Rng, sometimes
from ferrosight.simulation.pellets.beds import Scene
from ferrosight.simulation.pellets.variety import Kind
from torch import Tensor, nn
from torch.nn import functional

from ferrosight_export.pellets.loss import known_or
from ferrosight_export.pellets.samples import (
    LUMINANCE_WINDOW_PX,
    NOT_PELLETS,
    WORKING_MM_PER_PX,
    new_scene,
    photographed,
)
from ferrosight_export.trainer import apply

CANDIDATE_THRESHOLD, OVERLAP_THRESHOLD = 0.3, 0.55
UPRIGHT_SHARE = 0.6  # of real examples: a plant's camera is fixed, and so are the ways of its shadows and smear
_LEAST_VISIBLE = 0.15  # an outline on less than this is a lucky guess
_LIFTED_SHARE = 0.12
_RAYS_PER_SECTOR = 4
_BATCH, _POOL, _FIRST_EXAMPLES = 512, 1_500_000, 20_000
_PICTURES_PER_SCENE, _BATCHES_PER_SCENE = 3, 10
_REAL_BATCH, _REAL_POOL = 160, 60_000


class Batch[ValuesT](NamedTuple):
    features: ValuesT
    answers: ValuesT


class SecondLook(nn.Module):
    """Reads each sector of rays with the same weights, then all sectors together."""

    def __init__(self, sector: int = 64, summary: int = 32, width: int = 192) -> None:
        super().__init__()
        self.sector = nn.Sequential(
            nn.Linear(_RAYS_PER_SECTOR * look.PER_RAY, sector), nn.ReLU(), nn.Linear(sector, summary), nn.ReLU()
        )
        inputs = RAYS // _RAYS_PER_SECTOR * summary + look.HINTS
        self.whole = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width // 2), nn.ReLU())
        self.head = nn.Linear(width // 2, look.ANSWERS)
        # Corrections are a few percent; unscaled, the optimiser's own steps would be as large.
        scale, start = torch.ones(look.ANSWERS), torch.zeros(look.ANSWERS)
        scale[[look.SHIFT, look.SHIFT + 1, look.GROWTH, look.SOLIDITY]], scale[look.VISIBLE] = 0.05, 0.2
        start[look.VISIBLE], start[look.DOUBT] = 0.8, math.log(0.04)
        self.scale, self.start = nn.Buffer(scale), nn.Buffer(start)

    def forward(self, features: Tensor) -> Tensor:
        sectors = self.sector(features[:, : look.PROFILE].reshape(-1, _RAYS_PER_SECTOR * look.PER_RAY))
        joined = torch.cat([sectors.reshape(features.shape[0], -1), features[:, look.PROFILE :]], dim=1)
        answer: Tensor = self.head(self.whole(joined)) * self.scale + self.start
        return answer


def losses(answer: Tensor, batch: Batch[Tensor]) -> dict[str, Tensor]:
    is_sized, true = ~batch.answers[:, look.GROWTH].isnan(), known_or(batch.answers, answer)
    real = true[:, look.REAL]
    weight, error = real / real.sum().clamp(min=1), (answer - true).abs()
    doubt = answer[:, look.DOUBT]
    # Clear pellets count for more, or the many half-hidden ones would drown their last percent.
    clarity = (0.03 / doubt.detach().exp()).sqrt().clamp(0.3, 2)
    return {
        "real": 2 * functional.binary_cross_entropy_with_logits(answer[:, look.REAL], real),
        "size": 15 * weight @ (error[:, look.GROWTH] * clarity),
        "centre": 4 * weight @ error[:, look.SHIFT : look.SHIFT + 2].mean(1),
        "visible": 2 * weight @ error[:, look.VISIBLE],
        "solidity": 3 * weight @ error[:, look.SOLIDITY],
        "doubt": 0.1 * (weight * is_sized) @ (error[:, look.GROWTH].detach() / doubt.exp() + doubt),
        "class": 2
        * weight
        @ functional.cross_entropy(answer[:, look.CLASS :], true[:, look.CLASS :], reduction="none"),
    }


class _Pool:
    """The newest examples."""

    def __init__(self, size: int) -> None:
        self._rows, self.made = np.empty((size, look.FEATURES + look.ANSWERS), np.float16), 0

    def add(self, examples: Array) -> None:
        self._rows[(self.made + np.arange(len(examples))) % len(self._rows)] = examples
        self.made += len(examples)

    def draw(self, count: int, rng: Rng) -> Array:
        return torch.from_numpy(self._rows[rng.integers(min(self.made, len(self._rows)), size=count)]).float().numpy()


def batches(
    first_network: nn.Module, rng: Rng, real: Callable[[nn.Module, Rng], Array] | None = None
) -> Iterator[Batch[Array]]:
    """`real` gives the examples of one labelled picture."""
    pool, real_pool = _Pool(_POOL), _Pool(_REAL_POOL)
    while True:
        kind, scene = new_scene(rng, hard=True)
        for _ in range(_PICTURES_PER_SCENE * (2 if kind == "falling" else 1)):
            pool.add(_examples(first_network, kind, scene, rng))
        if real:
            real_pool.add(real(first_network, rng))
        is_ready = pool.made >= _FIRST_EXAMPLES / (2 if real else 1)
        for _ in range(is_ready * _BATCHES_PER_SCENE):
            rows = pool.draw(_BATCH, rng)
            if real_pool.made:
                rows[:_REAL_BATCH] = real_pool.draw(_REAL_BATCH, rng)
            batch = _turned(rows[:, : look.FEATURES], rows[:, look.FEATURES :].copy(), rng)
            upright = np.s_[: round(UPRIGHT_SHARE * _REAL_BATCH) if real_pool.made else 0]
            batch.features[upright], batch.answers[upright] = np.hsplit(rows[upright], [look.FEATURES])
            yield batch


def candidates(first_network: nn.Module, grey: Array, mm_per_px: float) -> Outlines:
    working, zoom = working_picture(grey, mm_per_px, WORKING_MM_PER_PX)
    predicted = apply(first_network, network_input(working, LUMINANCE_WINDOW_PX)[None, None])[0]
    return decode(predicted, CANDIDATE_THRESHOLD, OVERLAP_THRESHOLD).moved(zoom)


def answers_for(
    found: Outlines, real: Array, true_px: Array, visible: Array, solidity: Array, pellet_class: Array
) -> Array:
    """The last four have a row for each real outline: its pellet's x, y and radius, and so on."""
    radius_px, shape = found.radius_px[real], np.where(pellet_class == PelletClass.BIG, PelletClass.NICE, pellet_class)
    answers = np.zeros((len(found), look.ANSWERS))
    answers[:, look.REAL] = real
    answers[real, look.SHIFT : look.SHIFT + 2] = (true_px[:, :2] - found.centre_px[real]) / radius_px[:, None]
    answers[real, look.GROWTH] = np.log(true_px[:, 2] / radius_px)
    answers[real, look.VISIBLE], answers[real, look.SOLIDITY] = visible, solidity
    answers[real, look.CLASS :] = shape[:, None] == look.SHAPES
    return answers


def _examples(first_network: nn.Module, kind: Kind, scene: Scene, rng: Rng) -> Array:
    grey, mm_per_px = photographed(rng, kind, scene)
    if sometimes(rng, _LIFTED_SHARE):  # a raised black level lowers contrast, but moves no edge as steam does
        gain = rng.uniform(0.3, 0.9)
        grey = np.rint(gain * grey + rng.uniform(0, 255 * (1 - gain))).astype(np.uint8)
    to_scene = np.array(scene.radiance.shape[::-1]) / grey.shape[::-1]
    outlines = candidates(first_network, grey, mm_per_px)

    truth, found = scene.truth, outlines.moved(to_scene)
    listed = np.flatnonzero((truth.visible >= _LEAST_VISIBLE) & (kind not in NOT_PELLETS))
    true_px = np.c_[truth.centre_px, truth.outline_diameter_px / 2]
    partner = match(np.c_[found.centre_px, found.radius_px], true_px[listed])
    real, pellet = partner >= 0, listed[partner[partner >= 0]]
    solidity = np.log(truth.diameter_mm[pellet] / (2 * true_px[pellet, 2] * scene.mm_per_px))
    answers = answers_for(found, real, true_px[pellet], truth.visible[pellet], solidity, truth.pellet_class[pellet])
    return np.hstack([look.features(grey, outlines, mm_per_px), answers])


def _turned(features: Array, answers: Array, rng: Rng) -> Batch[Array]:
    """The same examples, turned by a whole number of rays and perhaps mirrored."""
    turn, hand = rng.integers(RAYS), rng.choice([-1, 1])
    rays = features[:, : look.PROFILE].reshape(-1, RAYS, look.PER_RAY)[:, (hand * np.arange(RAYS) + turn) % RAYS]
    shift = (answers[:, look.SHIFT] + 1j * answers[:, look.SHIFT + 1]) * np.exp(-2j * np.pi * turn / RAYS)
    answers[:, look.SHIFT], answers[:, look.SHIFT + 1] = shift.real, hand * shift.imag
    return Batch(np.hstack([rays.reshape(len(rays), -1), features[:, look.PROFILE :]]), answers)
