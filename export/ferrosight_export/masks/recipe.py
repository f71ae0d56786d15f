"""Train a mask network and export it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from ferrosight.arrays import Array
from ferrosight.errors import InputError
from ferrosight.inference.card import MaskCard
from ferrosight.inference.looks import learn_looks, signature
from ferrosight.inference.masks import SIDE_MULTIPLE_PX, as_rgb, at_working_scale, mask_by, resized_mask
from ferrosight.simulation.chance import Rng
from torch import nn

from ferrosight_export.exporter import export, load_weights
from ferrosight_export.job import Job
from ferrosight_export.labels.collection import Collection, class_map
from ferrosight_export.masks import loss, samples
from ferrosight_export.masks.networks import PARTS, AsExported, MaskNetwork
from ferrosight_export.masks.samples import Augmentation, Pair
from ferrosight_export.masks.scoring import confusion_of, mask_scores
from ferrosight_export.trainer import Task, apply, train

_LARGE = ("vgg16", "wave-paper")  # they get small batches, and no Muon, whose cost grows with the cube of the width
_MOST_MEGAPIXELS = 2000  # held in memory, at the working scale
_MOST_SCORED_MEGAPIXELS = 12  # while training; the final scores use all validation pictures
_TOLERANCE = 1e-3  # rounding may flip a near tie among the attention's top channels

Batches = Callable[[int, int, Rng], Iterator[samples.Batch[Array]]]  # from the batch size and the network's stride


def train_masks(
    job: Job,
    kind: type[MaskCard],
    name: str,
    augmentation: Augmentation,
    start: tuple[Path, MaskCard] | None = None,
    **options: Any,
) -> None:
    """On the job's labelled pictures. `start` is a model to go on from, whose classes may differ."""
    collection = job.collection()
    classes, (training, validation) = collection.classes, job.split(collection)
    if len(classes) < 2:
        raise InputError(f"only {classes[0]} is labelled; label a second class, or give --rest background")
    working_mm_per_px = (job.mm_per_px and (start[1].working_mm_per_px if start else None)) or job.mm_per_px
    zoom = (job.mm_per_px or 1) / (working_mm_per_px or 1) / job.shrink
    if (megapixels := sum(each.area_px for each in collection.examples) * zoom**2 / 1e6) > _MOST_MEGAPIXELS:
        raise InputError(
            f"{megapixels:.0f} megapixels are over the limit of {_MOST_MEGAPIXELS}; use fewer, or --shrink"
        )
    signatures, pairs = [], []
    for picture, mask in _pairs(training, classes, job.mm_per_px, working_mm_per_px):
        signatures.append(signature(picture))
        small = cv2.resize(picture, None, fx=1 / job.shrink, fy=1 / job.shrink, interpolation=cv2.INTER_AREA)
        pairs.append((small, resized_mask(mask, small.shape)))
    card = kind.model_validate(
        {
            "classes": classes,
            "network": name,
            "without": job.without,
            "working_mm_per_px": working_mm_per_px,
            "shrink": job.shrink,
            "looks": learn_looks(np.array(signatures)),
            "learnt_pictures": training.picture_ids + (start[1].learnt_pictures if start else ()),
            "trained_on": training.description + (f", from {start[0].name}" if start else ""),
        }
    )
    held = list(_pairs(validation, classes, job.mm_per_px, working_mm_per_px))
    fit(job, card, partial(samples.batches, pairs, augmentation), held, collection.fingerprint, start, **options)


def _pairs(collection: Collection, classes: tuple[str, ...], *scales_mm_per_px: float | None) -> Iterator[Pair]:
    for example in collection.examples:
        picture, canvas = example.read()
        working = at_working_scale(picture, *scales_mm_per_px)
        yield working, resized_mask(class_map(canvas, classes), working.shape)


def fit(
    job: Job,
    card: MaskCard,
    batches: Batches,
    validation: Sequence[Pair],
    fingerprint: str = "",
    start: tuple[Path, MaskCard] | None = None,
    batch_size: int | None = None,
    finish: Callable[[MaskNetwork], None] = lambda _: None,
    **options: Any,
) -> None:
    """Train the card's network, and write it with the card and its scores. `options` are the `Task`'s."""
    if unknown := set(card.without) - set(PARTS[card.network]):
        raise InputError(f"{card.network} has no part {unknown.pop()}; it has {', '.join(PARTS[card.network])}")
    torch.manual_seed(job.seed)
    network = MaskNetwork(card.network, len(card.classes), card.without, with_weights=start is None)
    if start:
        _take_over(network, card, *start)
    is_large, sizes = card.network in _LARGE, np.cumsum([mask.size for _, mask in validation]) / card.shrink**2
    few = validation[: 1 + int((sizes[1:] <= _MOST_SCORED_MEGAPIXELS * 1e6).sum())]
    task = Task(
        name=card.network,
        network=lambda: network,
        batches=partial(batches, batch_size or (2 if is_large else 8), network.stride_px),
        losses=loss.mask_losses,
        weights=partial(loss.scheduled, card.without),
        score=(lambda _: _scores(network, card, few)["miou_pct"]) if few else None,
        fingerprint=f"{fingerprint} {card.model_dump_json()}",
        **{"pace": 0.3 if is_large or start else 1.0, "with_muon": not is_large, "own_process": False, **options},
    )
    _, steps = train(task, job.budget, job.seed, job.checkpoint(), job.report)
    finish(network)
    facts = {
        "scores": _scores(network, card, validation),
        "trained_on": f"{card.trained_on}; seed {job.seed}, {steps} steps",
    }
    export_masks(network, card.model_copy(update=facts), job.out)
    job.checkpoint().unlink()


def export_masks(network: MaskNetwork, card: MaskCard, out: Path) -> None:
    multiple_px, generator = SIDE_MULTIPLE_PX * card.shrink, torch.Generator().manual_seed(0)
    examples = [
        (torch.randint(256, (1, rows * multiple_px, columns * multiple_px, 3), dtype=torch.uint8, generator=generator),)
        for rows, columns in ((8, 9), (7, 10))
    ]
    sides = {axis: multiple_px * torch.export.Dim(name, min=7) for axis, name in ((1, "rows"), (2, "columns"))}
    export(AsExported(network, card.shrink), card, examples, (sides,), out, _TOLERANCE)


def network_of(path: Path, card: MaskCard) -> AsExported:
    """An exported model, back in PyTorch."""
    whole = AsExported(MaskNetwork(card.network, len(card.classes), card.without, with_weights=False), card.shrink)
    load_weights(whole, path)
    return whole.eval()


def _take_over(network: MaskNetwork, card: MaskCard, path: Path, earlier: MaskCard) -> None:
    """All weights, and of the last layer those of the classes that both have."""
    state, own = network_of(path, earlier).network.state_dict(), network.state_dict()
    for key in ("body.head.weight", "body.head.bias"):
        rows = [
            state[key][earlier.classes.index(name)] if name in earlier.classes else own[key][index]
            for index, name in enumerate(card.classes)
        ]
        state[key] = torch.stack(rows)
    network.load_state_dict(state)


def _scores(network: nn.Module, card: MaskCard, pairs: Sequence[Pair]) -> dict[str, float]:
    assert isinstance(network, MaskNetwork)
    whole, count = AsExported(network, card.shrink), len(card.classes)
    confusion = np.zeros((count, count), int)
    for picture, true in pairs:
        found = mask_by(lambda tile: apply(whole, as_rgb(tile)[None])[0], picture, card.shrink)
        confusion += confusion_of(true, found, count)
    return mask_scores(confusion)
