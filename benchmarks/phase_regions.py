"""F1 for each labelled region, with each micrograph left out in turn: of the search and of training.

    python benchmarks/phase_regions.py FOLDER [--network forest|cnn] [--regions slic|felzenszwalb|watershed]

`outline given` is the paper's way: a labelled polygon is cut on its own, and its pieces vote by area.
`whole picture` is the product's: the picture is mapped with no knowledge of the labels, and a polygon takes the
phase that covers most of it.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from ferrosight.inference.card import PhasesCard
from ferrosight.inference.model import Model
from ferrosight.micrographs.mapping import phase_map
from ferrosight_export.job import Job
from ferrosight_export.labels.collection import read_collection
from ferrosight_export.masks.scoring import confusion_of
from ferrosight_export.phases.recipe import train_phases
from ferrosight_export.phases.superpixels import macro_f1, read_micrographs
from ferrosight_export.trainer import Budget


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--network", default="forest")
    parser.add_argument("--regions", default="slic")
    parser.add_argument("--trials", type=int, default=12)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    collection = read_collection(given.folder)
    count, trained_s = len(collection.classes), []
    confusions = {way: np.zeros((count, count), int) for way in ("outline given", "whole picture", "pixels")}
    for held, micrograph in zip(collection.examples, read_micrographs(collection, collection.classes), strict=True):
        with TemporaryDirectory() as name:
            folder, started_s = Path(name), time.monotonic()
            for source in (each.source for each in collection.examples if each is not held):
                for path in (source.path, source.labels_path):
                    (folder / path.name).symlink_to(path.resolve())
            job = Job(
                folder / "m.onnx",
                Budget(steps=given.trials),
                given.seed,
                folder,
                network=given.network,
                regions=given.regions,
            )
            train_phases(job)
            trained_s.append(time.monotonic() - started_s)
            model = Model(job.out, PhasesCard)
        settings, mapped = model.card.regions, phase_map(model, micrograph.picture)
        print(f"without {held.source.path.name}: {settings}", flush=True)
        confusions["pixels"] += confusion_of(micrograph.classes, mapped, count)
        for box, found, true in micrograph.pieces(settings):
            chances = model.run(micrograph.described(given.network, found, settings, box))[-1]
            confusions["outline given"][true, (np.bincount(found.ravel())[1:] @ chances).argmax()] += 1
            confusions["whole picture"][true, np.bincount(mapped[box][found > 0]).argmax()] += 1
    print(f"{given.network} on {given.regions}, {given.trials} trials, {np.mean(trained_s):.0f} s for each model")
    for way, confusion in confusions.items():
        print(f"  {way}: macro F1 {macro_f1(confusion):.3f}, {confusion.tolist()}")


if __name__ == "__main__":
    main()
