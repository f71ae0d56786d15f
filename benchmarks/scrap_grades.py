"""Train a grades model on FOLDER/train, and score it on FOLDER/test and on pictures that are not scrap.

    python benchmarks/scrap_grades.py FOLDER [--others FOLDER...] [--model FILE] [--network NAME]

A model file that exists is only scored. For grades that are left out of training, the head and its limits are
fitted again without each grade in turn, and are given that grade's test photos.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from ferrosight.imaging.pictures import SUFFIXES, in_natural_order, read_picture
from ferrosight.inference.card import GradesCard
from ferrosight.inference.model import Model
from ferrosight.scrap.grading import Grading, grade_picture, judge, views_of
from ferrosight_export.grades.head import fit_head
from ferrosight_export.grades.photos import graded_paths, read_photos
from ferrosight_export.grades.recipe import train_grades
from ferrosight_export.grades.scoring import grade_scores, lines_by_grade
from ferrosight_export.job import Job
from ferrosight_export.trainer import Budget

MOST_OTHERS = 25  # of each folder, evenly spaced


def reviews(gradings: list[Grading]) -> str:
    count = sum(grading.grade is None for grading in gradings)
    return f"{count} of {len(gradings)} go to review ({count / len(gradings):.1%})"


def left_out(path: Path, card: GradesCard, training: Path, test: dict[Path, str]) -> list[Grading]:
    photos, whole, gradings = read_photos(training), onnx.load(path), []
    saved = {each.name: each for each in whole.graph.initializer}
    known, foreign = (onnx.numpy_helper.to_array(saved[f"head.{name}"]) for name in ("known", "foreign"))
    (features,) = {*next(node for node in whole.graph.node if "head.known" in node.input).input} - {"head.known"}
    whole.graph.output.append(onnx.ValueInfoProto(name=features))
    with TemporaryDirectory() as scratch:
        onnx.save(whole, Path(scratch, "open.onnx"))
        model = Model(Path(scratch, "open.onnx"), GradesCard)
    known = known.reshape(len(photos.labels), -1, known.shape[1])
    for label, grade in enumerate(photos.grades):
        kept = photos.labels != label
        fit = fit_head(known[kept], photos.labels[kept] - (photos.labels[kept] > label), photos.groups[kept], foreign)
        limits = {"least_confidence": fit.least_confidence, "least_likeness": fit.least_likeness}
        without = card.model_copy(update={"classes": tuple(g for g in photos.grades if g != grade), **limits})
        own = [views_of(read_picture(photo), card.side_px) for photo, truth in test.items() if truth == grade]
        answers = fit.head(np.array([model.run(views)[-1] for views in own]))
        gradings += [judge(without, *answer) for answer in zip(*answers, strict=True)]
    return gradings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--others", nargs="+", type=Path, default=[])
    parser.add_argument("--model", type=Path)
    parser.add_argument("--network")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        path, started_s, used_s = given.model or Path(scratch, "grades.onnx"), time.monotonic(), time.process_time()
        if not path.exists():
            train_grades(Job(path, Budget(), pictures=given.folder / "train", network=given.network))
            print(f"training: {time.monotonic() - started_s:.0f} s, {time.process_time() - used_s:.0f} s of CPU")
        model, test = Model(path, GradesCard), graded_paths(given.folder / "test")
        print(f"{path.stat().st_size / 1e6:.0f} MB; cross-validated: {model.card.scores}")
        started_s, used_s, truths = time.monotonic(), time.process_time(), list(test.values())
        gradings = [grade_picture(model, read_picture(photo)) for photo in test]
        each_ms = [1000 * s / len(test) for s in (time.monotonic() - started_s, time.process_time() - used_s)]
        print(f"test: {grade_scores(gradings, truths)}; {each_ms[0]:.0f} ms a photo, {each_ms[1]:.0f} ms of CPU")
        print(*lines_by_grade(gradings, truths), reviews(gradings), sep="\n")
        for folder in given.others:
            photos = in_natural_order([each for each in folder.rglob("*") if each.suffix.lower() in SUFFIXES])
            photos = [each for each in photos if not each.name.endswith(".ids.png")]
            spaced = photos[:: -(-len(photos) // MOST_OTHERS)]
            print(f"{folder}: {reviews([grade_picture(model, read_picture(photo)) for photo in spaced])}")
        print(f"grades left out: {reviews(left_out(path, model.card, given.folder / 'train', test))}")


if __name__ == "__main__":
    main()
