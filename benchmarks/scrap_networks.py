"""Small WaveSegNet, the same without wavelets, and a plain U-Net on real pictures, each with the same CPU time.

    python benchmarks/scrap_networks.py FOLDER FOLDS.json [--cpu-s N] [--seed N]

FOLDER and FOLDS are as for phase_networks.py. The first two folds are held out together.
"""

import argparse
import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from ferrosight.inference.masks import as_rgb, mask_by
from ferrosight_export.labels.collection import Collection, class_map
from ferrosight_export.masks import loss, samples
from ferrosight_export.masks.networks import AsExported, MaskNetwork
from ferrosight_export.masks.scoring import confusion_of, iou_pct, mask_scores
from ferrosight_export.trainer import Budget, Task, apply, train
from phase_networks import splits

NETWORKS = (("wave-small", ()), ("wave-small", ("wavelets",)), ("unet", ()))


@dataclass(frozen=True)
class CpuBudget(Budget):
    """Fair on a busy machine too. The first step, which warms up, is free."""

    cpu_s: float = 0
    started_s: list[float] = field(default_factory=list, repr=False)

    def spent(self, step: int, elapsed_s: float) -> float:
        if step and not self.started_s:
            self.started_s.append(time.process_time())
        return (time.process_time() - self.started_s[0]) / self.cpu_s if step else 0


def compete(name: str, without: tuple[str, ...], sides: list[list[samples.Pair]], count: int, given) -> None:
    torch.manual_seed(given.seed)
    network = MaskNetwork(name, count, without)
    batches = partial(samples.batches, sides[0], samples.MICROGRAPHS, 8, network.stride_px)
    task = Task(
        name, lambda: network, batches, loss.mask_losses, weights=partial(loss.scheduled, ()), own_process=False
    )
    with TemporaryDirectory() as folder:
        _, steps = train(task, CpuBudget(cpu_s=given.cpu_s), given.seed, Path(folder, "state"), lambda *_: None)
    whole = AsExported(network, 1)
    masks = [mask_by(lambda tile: apply(whole, as_rgb(tile)[None])[0], picture, 1) for picture, _ in sides[1]]
    confusion = sum(confusion_of(true, found, count) for (_, true), found in zip(sides[1], masks, strict=True))
    size = f"{sum(weights.numel() for weights in network.parameters()):,} parameters, {steps} steps"
    print(f"{' without '.join((name, *without))}: {size}, {mask_scores(confusion)}", np.round(iou_pct(confusion), 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("folds", type=Path)
    parser.add_argument("--cpu-s", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    (rest, first), (_, second), *_ = splits(given.folder, given.folds).values()
    training = [each for each in rest if all(each is not held for held in second)]
    classes = Collection(training, []).classes
    sides = [
        [(picture, class_map(canvas, classes)) for picture, canvas in (each.read() for each in side)]
        for side in (training, first + second)
    ]
    print(f"{len(sides[0])} pictures to train on, {len(sides[1])} to score")
    for name, without in NETWORKS:
        compete(name, without, sides, len(classes), given)


if __name__ == "__main__":
    main()
