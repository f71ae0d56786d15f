"""WaveSegNet, on the simulator or on a yard's own masks."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import ferrosight_models
import numpy as np
from ferrosight.errors import InputError
from ferrosight.inference.card import ScrapCard
from ferrosight.inference.device import CPU
from ferrosight.inference.looks import learn_looks, signature
from ferrosight.inference.model import Model
from ferrosight.scrap_classes import CLASS_NAMES
from ferrosight.simulation.chance import sometimes
from ferrosight.simulation.scrap.crane import make_magnet, under_magnet
from ferrosight.simulation.scrap.loads import MM_PER_PX, random_cargo, simulate_load

from ferrosight_export.job import Job
from ferrosight_export.masks import samples
from ferrosight_export.masks.recipe import fit, train_masks
from ferrosight_export.scrap.balance import balance

_NETWORKS = ("wave-small", "wave-paper")
_STEPS_PER_MINUTE, _STEPS_PER_LOAD, _LOADS = 300, 25, (3, 400)  # a load takes about 5 MB
_MOST_VALIDATION_LOADS = 12
_LAYERS, _HAZARDS_OF_A_KIND = 2, (1, 6)  # far more hazards than a yard sees, so that they are learnt
_MAGNET_SHARE, _FLOOR_SHARE = 0.12, 0.12
_AT_KNOWN_SCALE = replace(samples.YARD, zoom=1.03)  # a bar's class is its length
_BALANCING_SHARE = 0.08
_TRAINING, _VALIDATION, _BALANCING = 1, 2, 3  # streams of seeds


def train_scrap(job: Job) -> None:
    path = job.start or (ferrosight_models.SCRAP if job.pictures and not job.afresh else None)
    earlier = Model(path, ScrapCard, device=CPU).card if path else None
    name = job.chosen_network(*_NETWORKS) if job.network or not earlier else earlier.network
    start = (path, earlier) if path and earlier and (earlier.network, earlier.without) == (name, job.without) else None
    if job.start and not start:
        raise InputError(f"{job.start}: its network is not the one that --network and --without ask for")
    if job.pictures:
        train_masks(job, ScrapCard, name, samples.YARD, start)
        return
    if job.shrink != 1 or job.mm_per_px or job.start:
        raise InputError("--shrink, --mm-per-px and --start need PICTURES")
    steps = job.budget.steps or _STEPS_PER_MINUTE * (job.budget.minutes or 0)
    loads = int(np.clip(steps / _STEPS_PER_LOAD, *_LOADS))
    job.say(f"Simulating {loads} loads")
    pairs = _simulated(loads, job.seed, _TRAINING)
    card = ScrapCard(
        classes=CLASS_NAMES,
        network=name,
        without=job.without,
        working_mm_per_px=MM_PER_PX,
        looks=learn_looks(np.array([signature(picture) for picture, _ in pairs])),
        trained_on=f"{loads} simulated loads, and no real scrap",
        simulated_only=True,
    )
    held = _simulated(min(_MOST_VALIDATION_LOADS, math.ceil(loads * job.validation_share)), job.seed, _VALIDATION)
    usual = _usual_layers(math.ceil(loads * _BALANCING_SHARE), job.seed, _BALANCING)
    fit(job, card, partial(samples.batches, pairs, _AT_KNOWN_SCALE), held, finish=partial(balance, pairs=usual))


def _usual_layers(loads: int, *seed: int) -> Iterator[samples.Pair]:
    rng = np.random.default_rng(seed)
    for number in range(1, loads + 1):
        for layer in simulate_load([*seed, number], random_cargo(rng)).layers:
            yield layer.picture, layer.mask


def _simulated(loads: int, *seed: int) -> list[samples.Pair]:
    rng, pairs = np.random.default_rng(seed), []
    for number in range(1, loads + 1):
        sealed, over_length = rng.integers(*_HAZARDS_OF_A_KIND, size=2).tolist()
        cargo = replace(random_cargo(rng), layers=_LAYERS, sealed=sealed, over_length=over_length)
        load = simulate_load([*seed, number], cargo)
        for layer in load.layers + [load.floor] * sometimes(rng, _FLOOR_SHARE):
            seen = layer
            if sometimes(rng, _MAGNET_SHARE):
                x_px, y_px = rng.random(2) * layer.mask.shape[::-1]
                seen = under_magnet(layer, make_magnet(rng, load.mm_per_px), x_px, y_px, rng.uniform(0, 2 * math.pi))
            pairs.append((seen.picture, seen.mask))
    return pairs
