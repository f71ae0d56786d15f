"""From the fields of a specimen to its phases."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING, Protocol

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.errors import InputError
from ferrosight.inference.card import PhasesCard
from ferrosight.inference.masks import at_working_scale, resized_mask
from ferrosight.micrographs import levels
from ferrosight.micrographs.drawing import colours
from ferrosight.micrographs.field import LEFT_OUT, Field
from ferrosight.micrographs.grains import Tally, tally
from ferrosight.micrographs.mapping import is_like_training, phase_map
from ferrosight.micrographs.options import MOST_MEGAPIXELS, Options
from ferrosight.micrographs.results import Analysis, FieldResult, Specimen
from ferrosight.micrographs.statistics import Fraction, Grains
from ferrosight.quality import Quality

if TYPE_CHECKING:
    from ferrosight.inference.model import Model

UNFAMILIAR = "The picture is unlike the model's training pictures: check the model, magnification, etch and light."
_NOT_DISTINCT = "The grey levels do not fall into that many distinct groups: check the overlay, or train a model."
_BLANK = "The picture is blank."
_MIXED_DEPTHS = "The 16-bit pictures seem to fill different numbers of bits: if one camera took them, give its bits."
_REPEATED = "It repeats an earlier picture, and counts only once for the specimen."
_MOST_ZOOM, _BLANK_SPREAD = 8, 1e-3
_MOST_NAMED = 3


class Method(Protocol):
    names: tuple[str, ...]
    description: str
    model_name: str | None

    def map(self, field: Field) -> tuple[Array, list[str]]:
        """Each pixel's index into `names`, and warnings."""


class ByModel:
    def __init__(self, model: Model[PhasesCard], um_per_px: float | None) -> None:
        self._model, self._mm_per_px = model, um_per_px and um_per_px / 1000
        self.names = model.card.classes
        self.model_name: str | None = model.name
        self.description = f"The {model.card.network} model {model.name}, trained on {model.card.trained_on}."
        working = model.card.working_mm_per_px
        self._zoom = self._mm_per_px / working if self._mm_per_px and working else 1
        if working and not 1 / _MOST_ZOOM <= self._zoom <= _MOST_ZOOM:
            raise InputError(f"{um_per_px:g} µm per pixel is too far from the model's {1000 * working:g}")

    def map(self, field: Field) -> tuple[Array, list[str]]:
        picture, card = field.picture, self._model.card
        if picture.shape[0] * picture.shape[1] * self._zoom**2 > MOST_MEGAPIXELS * 1e6:
            raise InputError(f"at the model's scale it is over the limit of {MOST_MEGAPIXELS} megapixels")
        working = at_working_scale(picture, self._mm_per_px, card.working_mm_per_px)
        found = resized_mask(phase_map(self._model, working), picture.shape)
        return np.ascontiguousarray(found), [] if is_like_training(card, working) else [UNFAMILIAR]


class ByGreyLevel:
    model_name: str | None = None

    def __init__(self, fields: Iterable[Field], phases: int | None) -> None:
        """All the fields are seen first: thresholds of its own would find every phase in a field that lacks one."""
        self.names = tuple(map(str, range(phases or 2)))
        self._split = levels.split(sum(map(levels.histogram, fields), np.zeros(levels.LEVELS)), len(self.names))
        at = ", ".join(f"{100 * level / levels.LEVELS:.1f}%" for level in self._split.thresholds)
        self.description = (
            f"No model: grey levels were split into {len(self.names)} phases, at {at} of white. Phase 0 is the darkest."
        )

    def map(self, field: Field) -> tuple[Array, list[str]]:
        return self._split.phase_map(field), [] if self._split.is_distinct else [_NOT_DISTINCT]


@dataclass(frozen=True)
class Mapped:
    result: FieldResult
    phase_map: Array


class Analyser:
    """Takes a specimen's fields one by one, and keeps only their figures."""

    def __init__(self, method: Method, options: Options) -> None:
        self.method, self._options = method, options
        self.fields: list[FieldResult] = []
        self._different: dict[bytes, tuple[FieldResult, list[Tally]]] = {}
        self._depths: set[int] = set()

    def add(self, name: str, field: Field) -> Mapped:
        names, digest = self.method.names, hashlib.sha256(np.ascontiguousarray(field.stored).data).digest()
        found, warnings = self.method.map(field)
        for box in field.boxes:
            found[box] = LEFT_OUT
        if field.stored.dtype != np.uint8:
            self._depths.add(field.bits)
            warnings += [_MIXED_DEPTHS] * (len(self._depths) > 1)
        warnings += [_BLANK] * bool(cv2.meanStdDev(field.stored)[1].max() < _BLANK_SPREAD * 2**field.bits)
        warnings += [_REPEATED] * (digest in self._different)
        least_px, scratch = self._options.least_grain_px, np.empty(found.shape, np.int32)
        tallies = [tally(found, phase, len(names), least_px, scratch) for phase in range(len(names))]
        counted_px = sum(each.area_px for each in tallies)
        result = FieldResult(
            image=name,
            quality=_quality(warnings),
            warnings=warnings,
            unfamiliar=UNFAMILIAR in warnings,
            method=self.method.description,
            model=self.method.model_name,
            counted_px=round(counted_px),
            fractions_pct={n: round(100 * t.area_px / counted_px, 3) for n, t in zip(names, tallies, strict=True)},
            grains=self._grains(tallies),
        )
        self.fields.append(result)
        self._different.setdefault(digest, (result, tallies))
        return Mapped(result, found)

    def analysis(self, unread: Iterable[str] = ()) -> Analysis:
        """Of at least one field. `unread` names the pictures that could not be analysed."""
        results, tallies = zip(*self._different.values(), strict=True)
        areas_px, names = [result.counted_px for result in results], self.method.names
        warned = defaultdict(list)
        for field in self.fields:
            for warning in field.warnings:
                warned[warning].append(field.image)
        for name in unread:
            warned["It could not be analysed, and is missing from the specimen."].append(name)
        warnings = [f"{_listed(images)}: {warning}" for warning, images in warned.items()]
        return Analysis(
            quality=_quality(warnings),
            warnings=warnings,
            method=self.method.description,
            model=self.method.model_name,
            um_per_px=self._options.um_per_px,
            unit="um" if self._options.um_per_px else "px",
            colours=colours(names),
            specimen=Specimen(
                field_count=len(results),
                fractions={n: Fraction.over([each.fractions_pct[n] for each in results], areas_px) for n in names},
                grains=self._grains([Tally.pooled(phase) for phase in zip(*tallies, strict=True)]),
            ),
            fields=self.fields,
        )

    def _grains(self, tallies: list[Tally]) -> dict[str, Grains]:
        names = self.method.names
        return {
            name: Grains.of(each, names, self._options.um_per_px) for name, each in zip(names, tallies, strict=True)
        }


def _quality(warnings: list[str]) -> Quality:
    return Quality.UNCERTAIN if warnings else Quality.GOOD


def _listed(images: list[str]) -> str:
    more = len(images) - _MOST_NAMED
    return ", ".join(PurePath(image).name for image in images[:_MOST_NAMED]) + f" and {more} more" * (more > 0)
