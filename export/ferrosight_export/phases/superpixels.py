"""Classify regions of micrographs, with one Bayesian search over how they are cut and how they are classified."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import optuna
from ferrosight.arrays import Array
from ferrosight.errors import InputError
from ferrosight.inference.card import PhasesCard, Regions
from ferrosight.inference.looks import learn_looks, signature
from ferrosight.micrographs import regions
from ferrosight.micrographs.regions import CNN, FOREST
from optuna.trial import BaseTrial
from scipy import ndimage
from sklearn.model_selection import GroupKFold

from ferrosight_export.job import Job
from ferrosight_export.labels.canvas import Canvas
from ferrosight_export.labels.collection import Collection, class_map
from ferrosight_export.labels.split import scene_groups
from ferrosight_export.masks.samples import IGNORED
from ferrosight_export.masks.scoring import confusion_of, iou_pct, mask_scores
from ferrosight_export.phases.classifiers import Classifier, Forest, SmallCnn
from ferrosight_export.phases.tracking import tracked

_CLASSIFIERS: dict[str, type[Classifier]] = {FOREST: Forest, CNN: SmallCnn}
# SLIC's is for lightness scaled to 1, as in the paper. Felzenszwalb's is its scale.
_COMPACTNESS = {"slic": (0.1, 1.0), "felzenszwalb": (2.0, 350.0), "watershed": (1e-5, 1e-2)}
_LEAST_AREA_PX, _MOST_AREA_PX, _LEAST_REGIONS, _MOST_REGIONS = 100, 30_000, 16, 2000  # the counts are per picture
_MOST_FOLDS, _MOST_TRIALS, _RANDOM_TRIALS, _MOST_MEGAPIXELS = 5, 100, 6, 300
_SLIVER = 0.1  # of a region's area


@dataclass(frozen=True)
class Micrograph:
    picture: Array
    channels: Array
    classes: Array  # of each pixel
    areas: Array  # each pixel's polygon, or connected area of a mask, from 1 up

    def described(self, name: str, found: Array, settings: Regions, box: tuple[slice, ...] = (slice(None),)) -> Array:
        return regions.describe(name, self.picture[box], self.channels[:, *box], found, settings)

    def pieces(self, settings: Regions) -> Iterator[tuple[tuple[slice, ...], Array, int]]:
        """Each labelled area, cut on its own: its box, its regions there, and its class."""
        for number, box in enumerate(ndimage.find_objects(self.areas), 1):
            if box:
                inside = self.areas[box] == number
                yield box, regions.cut(self.picture[box], settings, inside), int(self.classes[box][inside][0])

    def samples(self, name: str, settings: Regions) -> tuple[Array, Array, Array]:
        """For each region of the labelled areas, the classifier's input, its class and its area."""
        parts = []
        for box, found, its_class in self.pieces(settings):
            area_px = np.bincount(found.ravel())[1:]
            parts.append((self.described(name, found, settings, box), np.full(len(area_px), its_class), area_px))
        inputs, classes, areas_px = map(np.concatenate, zip(*parts, strict=True))
        return inputs, classes, areas_px


def read_micrographs(collection: Collection, classes: tuple[str, ...]) -> list[Micrograph]:
    if (megapixels := sum(each.area_px for each in collection.examples) / 1e6) > _MOST_MEGAPIXELS:
        raise InputError(f"{megapixels:.0f} megapixels are over the limit of {_MOST_MEGAPIXELS} for regions; use fewer")
    read = (example.read() for example in collection.examples)
    return [_micrograph(picture, canvas, classes) for picture, canvas in read]


def _micrograph(picture: Array, canvas: Canvas, names: tuple[str, ...]) -> Micrograph:
    classes = class_map(canvas, names)
    areas = np.where(classes == IGNORED, 0, canvas.instances)
    for index in range(len(names)):
        _, parts = cv2.connectedComponents(((classes == index) & (areas == 0)).view(np.uint8))
        areas += np.where(parts, parts + areas.max(), 0)
    return Micrograph(picture, regions.channels(picture), classes, areas)


def macro_f1(confusion: Array) -> float:
    overlap = iou_pct(confusion) / 100
    return float(np.nanmean(2 * overlap / (1 + overlap)))


class Search:
    def __init__(self, name: str, kind: str, micrographs: Sequence[Micrograph], class_count: int, seed: int) -> None:
        self._name, self._kind, self._micrographs = name, kind, micrographs
        self._class_count, self._seed = class_count, seed

    def settings(self, trial: BaseTrial) -> Regions:
        area_px = float(np.median([each.classes.size for each in self._micrographs]))
        least_px = int(np.clip(area_px / _MOST_REGIONS, _LEAST_AREA_PX, _MOST_AREA_PX / 2))
        most_px = int(np.clip(area_px / _LEAST_REGIONS, least_px, _MOST_AREA_PX))
        return Regions(
            kind=self._kind,
            area_px=trial.suggest_int("area_px", least_px, most_px, log=True),
            compactness=trial.suggest_float("compactness", *_COMPACTNESS[self._kind], log=True),
            sigma_px=trial.suggest_float("sigma_px", 0.1, 1.5),
            bins=trial.suggest_int("bins", 64, 256) if self._name == FOREST else 256,
        )

    def fitted(self, trial: BaseTrial, samples: Sequence[tuple[Array, Array, Array]]) -> tuple[Classifier, Array]:
        """With what it learnt from. Slivers are left out, unless a class has nothing larger."""
        inputs, classes, areas_px = map(np.concatenate, zip(*samples, strict=True))
        largest_px = ndimage.maximum(areas_px, classes, np.arange(self._class_count))
        kept = areas_px >= _SLIVER * np.minimum(self.settings(trial).area_px, largest_px[classes])
        classifier = _CLASSIFIERS[self._name](trial, self._seed)
        classifier.fit(inputs[kept], classes[kept], self._class_count)
        return classifier, inputs[kept]

    def samples(self, settings: Regions) -> list[tuple[Array, Array, Array]]:
        return [each.samples(self._name, settings) for each in self._micrographs]

    def cross_validate(self, trial: BaseTrial, groups: Array) -> Array:
        """The confusion of labelled pixels. A held-out picture is cut whole, as in use, and not by its labels."""
        settings, confusion = self.settings(trial), np.zeros((self._class_count,) * 2, int)
        samples = self.samples(settings)
        for training, held in GroupKFold(min(_MOST_FOLDS, len(set(groups)))).split(groups, groups=groups):
            classifier, _ = self.fitted(trial, [samples[index] for index in training])
            for each in (self._micrographs[index] for index in held):
                found = regions.cut(each.picture, settings)
                answers = classifier.chances(each.described(self._name, found, settings)).argmax(axis=1)
                confusion += confusion_of(each.classes[::2, ::2], answers[found[::2, ::2] - 1], self._class_count)
        return confusion


def train_regions(job: Job, name: str) -> None:
    if job.regions not in _COMPACTNESS:
        raise InputError(f"--regions is one of {', '.join(_COMPACTNESS)}")
    collection = job.collection()
    classes = collection.classes
    if len(classes) < 2:
        raise InputError(f"only {classes[0]} is labelled; label a second class, or give --rest background")
    groups = scene_groups([each.thumbnail for each in collection.examples], [None] * len(collection.examples))
    if len(set(groups)) < 2:
        raise InputError(f"{name} needs two different micrographs, to judge its settings on one that it has not seen")
    micrographs = read_micrographs(collection, classes)
    search = Search(name, job.regions, micrographs, len(classes), job.seed)
    study = _study(job, name, search, groups)
    best, settings = study.best_trial, search.settings(study.best_trial)
    job.say(
        f"Best of {len(study.trials)} trials: " + ", ".join(f"{key} {value:.4g}" for key, value in best.params.items())
    )
    classifier, inputs = search.fitted(best, search.samples(settings))
    card = PhasesCard(
        classes=classes,
        network=name,
        regions=settings,
        working_mm_per_px=job.mm_per_px,
        looks=learn_looks(np.array([signature(each.picture) for each in micrographs])),
        trained_on=f"{collection.description}; seed {job.seed}, best of {len(study.trials)} trials",
        scores=best.user_attrs,
        learnt_pictures=collection.picture_ids,
    )
    classifier.write(card, inputs, job.out)


def _study(job: Job, name: str, search: Search, groups: Array) -> optuna.Study:
    """The budget's steps are trials."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=job.seed)
    study, started_s = optuna.create_study(direction="maximize", sampler=sampler), time.monotonic()
    budget, spent = replace(job.budget, steps=job.budget.steps or _MOST_TRIALS), 0.0
    with tracked(job.mlflow, f"{name} on {job.regions} regions") as log:
        while spent < 1:
            trial = study.ask()
            confusion = search.cross_validate(trial, groups)
            scores = {"f1": round(macro_f1(confusion), 4), **mask_scores(confusion)}
            for key, value in scores.items():
                trial.set_user_attr(key, value)
            study.tell(trial, scores["f1"])
            log(trial.params, scores)
            spent = budget.spent(trial.number + 1, time.monotonic() - started_s)
            job.report(name, min(1, spent), {"error": 1 - study.best_value})
    return study
