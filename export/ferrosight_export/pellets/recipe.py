"""Train both pellet networks on the simulator and a plant's own pictures, and export them as one file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import cast

import ferrosight_models
from ferrosight.errors import InputError
from ferrosight.imaging.calibration import Calibration
from ferrosight.inference.card import PelletCard
from ferrosight.inference.model import Model
from ferrosight.pellet_classes import CLASS_NAMES, PelletClass
from ferrosight.pellets.analyser import Analyser
from ferrosight.pellets.star import PelletModel
from torch import nn

from ferrosight_export.job import Job
from ferrosight_export.labels.collection import Collection
from ferrosight_export.pellets import loss, real, samples, second_look
from ferrosight_export.pellets.both_looks import NETWORKS, BothLooks, first_look
from ferrosight_export.pellets.drawn import KNOWN_NAMES, Drawn, read_drawn
from ferrosight_export.pellets.integers import replace_by_integers
from ferrosight_export.pellets.scoring import compare, pellet_scores
from ferrosight_export.trainer import Task, train

_SCORE_THRESHOLD = 0.35
_THRESHOLDS = {
    "candidate_threshold": (second_look.CANDIDATE_THRESHOLD, 0.45, 0.6),
    "score_threshold": (0.25, _SCORE_THRESHOLD, 0.5, 0.65),
}
_THRESHOLD_PULL = 1.0  # points of AC for each unit away from the usual threshold, so that chance does not move it
_LEAST_UGLY = 10  # fewer in the validation pictures say too little to choose a checkpoint by
_MOST_MEGAPIXELS = 500
_PLAUSIBLE_MEDIAN_MM = (4, 30)


def train_pellets(job: Job) -> None:
    """With pictures it goes on from the bundled model. A budget in steps is the first stage's."""
    start = job.start or (
        ferrosight_models.PELLETS if job.pictures and not job.afresh and job.network in (None, "fast") else None
    )
    earlier = Model(start, PelletCard) if start else None
    name = job.chosen_network(*([earlier.card.network] if earlier else NETWORKS))
    lessons, validation, collection = _own_pictures(job) if job.pictures else ([], [], None)
    card = PelletCard(
        classes=CLASS_NAMES,
        network=name,
        working_mm_per_px=samples.WORKING_MM_PER_PX,
        luminance_window_px=samples.LUMINANCE_WINDOW_PX,
        candidate_threshold=second_look.CANDIDATE_THRESHOLD,
        score_threshold=_SCORE_THRESHOLD,
        overlap_threshold=second_look.OVERLAP_THRESHOLD,
        trained_on=f"{collection.description} and simulated ones" if collection else "simulated pictures only",
        learnt_pictures=(collection.picture_ids if collection else ())
        + (earlier.card.learnt_pictures if earlier else ()),
        simulated_only=not collection and (not earlier or earlier.card.simulated_only),
    )
    stages = _Stages(job, f"{name} {earlier and earlier.name} {collection and collection.fingerprint} {job.mm_per_px}")
    origin = BothLooks.load(start, earlier.card) if start and earlier else None
    both = _train_both(stages, card, origin, lessons, validation)

    def scores_with(thresholds: tuple[float, ...]) -> dict[str, float]:
        both.card = card.model_copy(update=dict(zip(_THRESHOLDS, thresholds, strict=True)))
        return _scores(both, validation, job)

    tried = {thresholds: scores_with(thresholds) for thresholds in product(*_THRESHOLDS.values())}
    usual = (card.candidate_threshold, card.score_threshold)
    best = max(tried, key=lambda each: tried[each].get("ac_pct", 0) - _THRESHOLD_PULL * math.dist(each, usual))
    trained_on = (
        f"{card.trained_on}{f', from {earlier.name}' if earlier else ''}; seed {job.seed}, {stages.steps[0]} steps"
    )
    both.card = card.model_copy(
        update={**dict(zip(_THRESHOLDS, best, strict=True)), "scores": tried[best], "trained_on": trained_on}
    )
    both.export(job.out)
    scores = tried[best]
    if name == "fast":
        own = [(drawn.picture, job.mm_per_px or 0) for drawn in validation]
        scores = replace_by_integers(job, both, lessons, own, lambda model: _scores(model, validation, job))
    for number in range(len(stages.steps)):
        job.checkpoint(number + 1).unlink()
    if earlier and (before := _scores(earlier, validation, job).get("ac_pct")) is not None:
        now = scores.get("ac_pct", 0)
        job.say(f"AC on the validation pictures: {before:.1f}% with {earlier.name}, {now:.1f}% now.")
        if now <= before:
            job.say("That is no better: keep the model that you have, or check the labels and train for longer.")


@dataclass
class _Stages:
    job: Job
    fingerprint: str
    steps: list[int] = field(default_factory=list)

    def run(self, task: Task, of_minutes: float, of_steps: float) -> nn.Module:
        job, done = self.job, len(self.steps)
        task, budget = replace(task, fingerprint=self.fingerprint), job.budget.share(of_minutes, of_steps)
        network, steps = train(task, budget, job.seed + done, job.checkpoint(done + 1), job.report)
        self.steps.append(steps)
        return network


def _train_both(
    stages: _Stages, card: PelletCard, origin: BothLooks | None, lessons: list[real.Lesson], validation: list[Drawn]
) -> BothLooks:
    has_ugly = sum((each.shown.pellet_class == PelletClass.UGLY).sum() for each in validation) >= _LEAST_UGLY

    def score(first: nn.Module, second: nn.Module) -> float:
        """The paper keeps the checkpoint that is best at the ugly class. AC breaks ties, and stands in without it."""
        scores = _scores(BothLooks(first, second, card), validation, stages.job)
        return scores.get("ugly_f1_pct", 0) + scores.get("ac_pct", 0) / 10 if has_ugly else scores.get("ac_pct", 0)

    if origin:
        broad, judge = origin.first, origin.second
    else:
        task = Task("first look", partial(first_look, card.network), samples.batches, loss.star_losses)
        broad = stages.run(task, 0.68, 1)
        judge = BothLooks.load(ferrosight_models.PELLETS, Model(ferrosight_models.PELLETS, PelletCard).card).second
    task = Task(
        name="own pictures" if lessons else "hard scenes",
        network=lambda: broad,
        batches=partial(samples.batches, hard=True, real=partial(real.first_look_sample, lessons) if lessons else None),
        losses=loss.star_losses,
        pace=0.4,
        score=partial(score, second=judge) if validation else None,
    )
    first = stages.run(task, *((0.68, 1) if origin else (0.19, 0.25)))
    task = Task(
        name="second look",
        network=(lambda: judge) if origin else second_look.SecondLook,
        batches=partial(
            second_look.batches, first, real=partial(real.second_look_examples, lessons) if lessons else None
        ),
        losses=second_look.losses,
        mixed_precision=False,
        pace=0.15 if origin else 0.5,
        score=partial(score, first) if validation else None,
    )
    return BothLooks(first, stages.run(task, *((0.17, 1) if origin else (0.13, 0.75))), card)


def _own_pictures(job: Job) -> tuple[list[real.Lesson], list[Drawn], Collection]:
    if job.mm_per_px is None:
        raise InputError("give the pictures' scale with --mm-per-px")
    collection = job.collection(KNOWN_NAMES, wants_objects=True)
    if (megapixels := sum(example.area_px for example in collection.examples) / 1e6) > _MOST_MEGAPIXELS:
        raise InputError(f"{megapixels:.0f} megapixels are over the limit of {_MOST_MEGAPIXELS}; use fewer pictures")
    parts = job.split(collection)
    training, validation = ([read_drawn(*example.read()) for example in part.examples] for part in parts)
    sizes_mm = sorted(2 * radius_px * job.mm_per_px for drawn in training for radius_px in drawn.shown.radius_px)
    if not sizes_mm:
        raise InputError("no single pellet is labelled in the training pictures")
    if not _PLAUSIBLE_MEDIAN_MM[0] <= (median_mm := sizes_mm[len(sizes_mm) // 2]) <= _PLAUSIBLE_MEDIAN_MM[1]:
        raise InputError(f"the labelled pellets are about {median_mm:.1f} mm across at this scale: check --mm-per-px")
    bundled = Analyser(Calibration(mm_per_px=job.mm_per_px), Model(ferrosight_models.PELLETS, PelletCard))
    lessons = [real.Lesson.of(drawn, job.mm_per_px, bundled.measure(drawn.picture).outlines) for drawn in training]
    return lessons, validation, parts[0]


def _scores(model: BothLooks | PelletModel, pictures: Sequence[Drawn], job: Job) -> dict[str, float]:
    return pellet_scores([compare(cast(PelletModel, model), drawn, job.mm_per_px or 0) for drawn in pictures])
