"""Learn an inspector's grades from photos, on a frozen backbone."""

import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from ferrosight.arrays import Array
from ferrosight.errors import InputError
from ferrosight.imaging.pictures import read_picture
from ferrosight.inference.card import GradesCard
from ferrosight.inference.model import Model
from ferrosight.scrap.grading import Grading, judge, middle_of, views_of
from ferrosight.simulation.optics import Optics, photograph
from ferrosight.simulation.pellets.beds import Bed, render

from ferrosight_export.exporter import export, write_checked
from ferrosight_export.grades.head import fit_head
from ferrosight_export.grades.network import BACKBONES, SIDE_PX, Describer, Grader
from ferrosight_export.grades.photos import Photos, read_photos
from ferrosight_export.grades.scoring import grade_scores, lines_by_grade
from ferrosight_export.job import Job
from ferrosight_export.trainer import apply

_TOLERANCE = 1e-3  # the head multiplies the backbone's rounding errors
_FEW_GROUPS = 5
_CLOSE_UP = 0.4  # learnt too, or a grade that was always photographed from afar is known by that
_BY_MERIT = ("dinov2-base", "dinov2-small")
_EXPORT_PHOTOS = 30  # exporting takes as long as this many
_BED_PX, _BED_MM_PER_PX, _BED_LAYERS = 448, (0.2, 0.35, 0.6, 1.0), (0.5, 1.2, 2.6)


def train_grades(job: Job) -> None:
    """It looks at each photo once, so the job's minutes can only choose the backbone."""
    if job.pictures is None:
        raise InputError("name a folder that holds a folder of photos for each grade")
    name, photos = job.chosen_network(*BACKBONES), read_photos(job.pictures)
    groups = f"{len(set(photos.groups))} loads or distinct scenes"
    description = f"{len(photos.paths)} photos of {len(photos.grades)} grades, in {groups}"
    job.say(description)
    examples = {end: views_of(read_picture(photos.paths[end]), SIDE_PX) for end in (0, -1)}
    if job.budget.minutes:
        name = _affordable(job, (name,) if job.network else _BY_MERIT, examples[0], len(photos.paths))
    card = GradesCard(
        classes=photos.grades,
        network=name,
        trained_on=description,
        learnt_pictures=photos.ids,
        side_px=SIDE_PX,
        least_confidence=1,
        least_likeness=1,
    )
    with TemporaryDirectory(dir=job.out.parent) as folder:
        backbone, head = Path(folder, "backbone.onnx"), Path(folder, "head.onnx")
        export(Describer(name), card, [(torch.from_numpy(each),) for each in examples.values()], ({},), backbone)
        features, foreign = _described(job, backbone, photos)
        fit = fit_head(features, photos.labels, photos.groups, foreign)
        export(Grader(fit.head), card, [(torch.from_numpy(features[0, 0]),)], ({},), head)
        first, second = onnx.load(backbone), onnx.compose.add_prefix(onnx.load(head), "head.")
    whole = onnx.compose.merge_models(first, second, [(first.graph.output[0].name, second.graph.input[0].name)])
    limits = {"least_confidence": fit.least_confidence, "least_likeness": fit.least_likeness}
    card = card.model_copy(update=limits)
    gradings = [judge(card, *held) for held in zip(fit.held_chances, fit.held_likeness, strict=True)]
    card = card.model_copy(update={"scores": _scored(job, photos, gradings)})
    cases = [([views], fit.head(features[[end], 0])) for end, views in examples.items()]
    write_checked(whole, card, cases, job.out, _TOLERANCE)


def _affordable(job: Job, names: tuple[str, ...], views: Array, photos: int) -> str:
    """The first that fits the job's minutes, or else the last. PyTorch's time for a photo stands for two looks."""
    for name in names:
        look = partial(apply, Describer(name).to("cuda" if torch.cuda.is_available() else "cpu").eval(), views)
        minutes = min(timeit.repeat(look, number=1, repeat=2)) * (photos + _EXPORT_PHOTOS) / 60
        if minutes <= (job.budget.minutes or 0):
            job.say(f"{name} fits the time, with about {minutes:.1f} min")
            return name
        job.say(f"{name} may take {minutes:.1f} min, which is over --minutes")
    job.say(f"Each photo must be seen once, so {name} runs all the same")
    return name


def _described(job: Job, backbone: Path, photos: Photos) -> tuple[Array, Array]:
    """The features of each photo and its close-up, and of pellet beds. ONNX Runtime takes half of PyTorch's time."""
    model, features = Model(backbone, GradesCard), []
    for done, path in enumerate(photos.paths, 1):
        picture = read_picture(path)
        features.append([model.run(views_of(each, SIDE_PX))[0] for each in (picture, middle_of(picture, _CLOSE_UP))])
        job.report("grades", done / len(photos.paths), {})
    return np.array(features), np.array([model.run(views_of(bed, SIDE_PX))[0] for bed in pellet_beds(job.seed)])


def _scored(job: Job, photos: Photos, gradings: list[Grading]) -> dict[str, float]:
    truths = [photos.grades[label] for label in photos.labels]
    job.say("Agreement with the inspector, each photo judged without its own load or scene:")
    for line in lines_by_grade(gradings, truths):
        job.say(line)
    if few := [grade for label, grade in enumerate(photos.grades) if photos.groups_of(label) < _FEW_GROUPS]:
        job.say(f"With under {_FEW_GROUPS} loads or scenes, these figures say little about {', '.join(few)}")
    if all(grading.grade is None for grading in gradings):
        job.say("The grades are not told apart well enough, so expect every picture to go to review")
    return grade_scores(gradings, truths)


def pellet_beds(seed: int) -> Iterator[Array]:
    """A plant's other cameras show pellets, which a backbone takes for grinding balls unless it has seen both."""
    rng = np.random.default_rng(seed)
    for mm_per_px in _BED_MM_PER_PX:
        for layers in _BED_LAYERS:
            yield photograph(render(Bed(layers=layers), (_BED_PX, _BED_PX), mm_per_px, rng).radiance, Optics(), rng)
