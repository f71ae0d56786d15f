"""Train phase networks and score them on pictures that they have not seen.

    python benchmarks/phase_networks.py FOLDER --steps N [--folds FILE.json [--only FOLD]] [--without PART...]

FOLDER holds `images` and `masks`. With --folds, a JSON object of lists of names, each fold is held out in turn, and
pictures are matched by the number in their name. Otherwise both folders hold `train` and `test`.
"""

import argparse
import json
import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from ferrosight.inference.card import PhasesCard
from ferrosight.inference.model import Model
from ferrosight.micrographs.mapping import is_like_training, phase_map
from ferrosight_export.job import Job
from ferrosight_export.labels.collection import Example, class_map, read_collection
from ferrosight_export.masks.scoring import confusion_of, iou_pct, mask_scores
from ferrosight_export.phases.recipe import train_phases
from ferrosight_export.trainer import Budget


def number_in(name: str) -> int:
    return int(re.findall(r"\d+", name)[-1])


def splits(folder: Path, folds: Path | None) -> dict[str, tuple[list[Example], list[Example]]]:
    if folds is None:
        training, test = (read_collection(folder / "images" / s, folder / "masks" / s) for s in ("train", "test"))
        return {"test": (training.examples, test.examples)}
    examples = {number_in(e.source.path.stem): e for e in read_collection(folder / "images", folder / "masks").examples}
    held = {fold: [number_in(name) for name in names] for fold, names in json.loads(folds.read_text()).items()}
    return {
        fold: ([each for n, each in examples.items() if n not in numbers], [examples[n] for n in numbers])
        for fold, numbers in held.items()
    }


def train(examples: list[Example], given: argparse.Namespace, out: Path) -> None:
    """On all of them, and the last state is kept."""
    with TemporaryDirectory() as name:
        pictures, masks = Path(name, "images"), Path(name, "masks")
        pictures.mkdir(), masks.mkdir()
        for source in (each.source for each in examples):
            (pictures / source.path.name).symlink_to(source.path.resolve())
            (masks / source.labels_path.name).symlink_to(source.labels_path.resolve())
        options = {"network": given.network, "without": tuple(given.without), "shrink": given.shrink}
        train_phases(Job(out, Budget(steps=given.steps), given.seed, pictures, masks, validation_share=0, **options))


def score(path: Path, examples: list[Example]) -> float:
    model, confusions, unfamiliar = Model(path, PhasesCard), [], 0
    classes = model.card.classes
    for picture, canvas in (example.read() for example in examples):
        confusions.append(confusion_of(class_map(canvas, classes), phase_map(model, picture), len(classes)))
        unfamiliar += not is_like_training(model.card, picture)
    each, whole = np.array(confusions), sum(confusions)
    error_pct = 100 * (each.sum(axis=1) - each.sum(axis=2)) / each.sum(axis=(1, 2))[:, None]
    print(f"  {mask_scores(whole)}; IoU {dict(zip(classes, iou_pct(whole).round(1).tolist(), strict=True))}")
    print(f"  fractions are off by at most {np.abs(error_pct.mean(axis=0)).max():.2f} points over all the pictures")
    worst = np.abs(error_pct).max(axis=1)
    print(
        f"  in one picture by {np.abs(error_pct).mean():.2f} on average; worst phase of each: {np.sort(worst).round(1)}"
    )
    print(f"  {unfamiliar} of {len(examples)} are flagged as unlike the training pictures", flush=True)
    return mask_scores(whole)["miou_pct"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--folds", type=Path)
    parser.add_argument("--only", nargs="+", help="folds")
    parser.add_argument("--network", default="light")
    parser.add_argument("--without", nargs="+", default=[])
    parser.add_argument("--shrink", type=int, default=1)
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder for the models; one that is there is only scored")
    given, scores = parser.parse_args(), []
    with TemporaryDirectory() as scratch:
        for fold, (training, test) in splits(given.folder, given.folds).items():
            if given.only and fold not in given.only:
                continue
            out, started_s, used_s = Path(given.keep or scratch, f"{fold}.onnx"), time.monotonic(), time.process_time()
            if not out.exists():
                out.parent.mkdir(parents=True, exist_ok=True)
                train(training, given, out)
            print(f"{fold}: {time.monotonic() - started_s:.0f} s to train, {time.process_time() - used_s:.0f} s of CPU")
            scores.append(score(out, test))
    print(f"mIoU {np.mean(scores):.2f}" + (f" ± {np.std(scores, ddof=1):.2f}" if len(scores) > 1 else ""))


if __name__ == "__main__":
    main()
