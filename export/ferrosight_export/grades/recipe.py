"""Learn an inspector's grades from photos, on a frozen backbone."""

from collections.abc import Iterator

import numpy as np
import torch
from ferrosight.arrays import Array
from ferrosight.errors import InputError
from ferrosight.imaging.pictures import read_picture
from ferrosight.inference.card import GradesCard
from ferrosight.scrap.grading import judge, views_of
from ferrosight.simulation.optics import Optics, photograph
from ferrosight.simulation.pellets.beds import Bed, render

from ferrosight_export.exporter import export
from ferrosight_export.grades.head import fit_head
from ferrosight_export.grades.network import BACKBONES, SIDE_PX, Describer, Grader
from ferrosight_export.grades.photos import read_photos
from ferrosight_export.grades.scoring import grade_scores, lines_by_grade
from ferrosight_export.job import Job
from ferrosight_export.trainer import apply

_TOLERANCE = 1e-3  # the head multiplies the backbone's rounding errors
_FEW_GROUPS = 5
_BED_PX, _BED_MM_PER_PX, _BED_LAYERS = 448, (0.2, 0.35, 0.6, 1.0), (0.5, 1.2, 2.6)


def train_grades(job: Job) -> None:
    """It looks at each photo once, so the job's budget does not apply."""
    if job.pictures is None:
        raise InputError("name a folder that holds a folder of photos for each grade")
    name, photos = job.chosen_network(*BACKBONES), read_photos(job.pictures)
    groups = f"{len(set(photos.groups))} loads or distinct scenes"
    description = f"{len(photos.paths)} photos of {len(photos.grades)} grades, in {groups}"
    job.say(description)
    describer = Describer(name).to("cuda" if torch.cuda.is_available() else "cpu").eval()
    features = []
    for done, path in enumerate(photos.paths, 1):
        features.append(apply(describer, views_of(read_picture(path), SIDE_PX)))
        job.report("grades", done / len(photos.paths), {})
    known = np.array(features)
    foreign = np.array([apply(describer, views_of(bed, SIDE_PX)) for bed in pellet_beds(job.seed)])
    head = fit_head(known, photos.labels, photos.groups, foreign)
    card = GradesCard(
        classes=photos.grades,
        network=name,
        trained_on=description,
        learnt_pictures=photos.ids,
        side_px=SIDE_PX,
        least_confidence=head.least_confidence,
        least_likeness=head.least_likeness,
    )
    gradings = [judge(card, *held) for held in zip(head.held_chances, head.held_likeness, strict=True)]
    truths = [photos.grades[label] for label in photos.labels]
    job.say("Agreement with the inspector, each photo judged without its own load or scene:")
    for line in lines_by_grade(gradings, truths):
        job.say(line)
    if few := [grade for label, grade in enumerate(photos.grades) if photos.groups_of(label) < _FEW_GROUPS]:
        job.say(f"With under {_FEW_GROUPS} loads or scenes, these figures say little about {', '.join(few)}")
    if all(grading.grade is None for grading in gradings):
        job.say("The grades are not told apart well enough, so expect every picture to go to review")
    examples = [(torch.from_numpy(views_of(read_picture(photos.paths[end]), SIDE_PX)),) for end in (0, -1)]
    scored = card.model_copy(update={"scores": grade_scores(gradings, truths)})
    export(Grader(describer.cpu(), head, known, foreign), scored, examples, ({},), job.out, _TOLERANCE)


def pellet_beds(seed: int) -> Iterator[Array]:
    """A plant's other cameras show pellets, which a backbone takes for grinding balls unless it has seen both."""
    rng = np.random.default_rng(seed)
    for mm_per_px in _BED_MM_PER_PX:
        for layers in _BED_LAYERS:
            yield photograph(render(Bed(layers=layers), (_BED_PX, _BED_PX), mm_per_px, rng).radiance, Optics(), rng)
