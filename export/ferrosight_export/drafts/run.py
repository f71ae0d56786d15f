"""Choose frames, and draft their labels into a folder."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from ferrosight.arrays import Array
from ferrosight.errors import InputError
from ferrosight.imaging.calibration import Calibration
from ferrosight.imaging.pictures import read_picture
from ferrosight.inference.card import PelletCard
from ferrosight.inference.looks import signature
from ferrosight.inference.model import Model
from ferrosight.pellet_classes import CLASS_NAMES
from ferrosight.pellets.analyser import Analyser
from ferrosight.pellets.overlap import shown_parts
from ferrosight.quality import Reason
from skimage.measure import label
from skimage.segmentation import expand_labels

from ferrosight_export.drafts.choosing import most_useful
from ferrosight_export.drafts.labelme import write_draft
from ferrosight_export.evaluation.masks import mask_of
from ferrosight_export.labels.split import thumbnail

_NOTHING_TO_LABEL = (Reason.BLACK, Reason.WHITE)
_LEAST_REGION_PX = 64  # of a class map; specks would bury the person in polygons


@dataclass(frozen=True)
class Drafter:
    model: Model[Any]
    mm_per_px: float | None
    with_sam: bool
    expand_px: float

    def __post_init__(self) -> None:
        if self.with_sam and not self._is_pellets:
            raise InputError("Segment Anything drafts pellets only")
        if self.mm_per_px is None and self.model.card.working_mm_per_px and self.model.card.task != "phases":
            raise InputError("give the pictures' scale with --mm-per-px")

    @property
    def _is_pellets(self) -> bool:
        return isinstance(self.model.card, PelletCard)

    def _analyser(self) -> Analyser:
        return Analyser(Calibration(mm_per_px=self.mm_per_px or 0), self.model)

    def doubt(self, picture: Array) -> float | None:
        """None where there is nothing to label. A mask model doubts what it sees otherwise in the mirror."""
        if not self._is_pellets:
            return float(
                (
                    mask_of(self.model, picture, self.mm_per_px)
                    != mask_of(self.model, picture[:, ::-1].copy(), self.mm_per_px)[:, ::-1]
                ).mean()
            )
        measurement = self._analyser().measure(picture)
        if measurement.reason is Reason.WRONG_SCALE:
            raise InputError(Reason.WRONG_SCALE.advice)
        found = measurement.outlines
        unsure = float((1 - found.score + 5 * found.doubt).mean()) if len(found) else 0
        return (
            None
            if measurement.reason in _NOTHING_TO_LABEL
            else unsure + (measurement.reason not in (None, Reason.EMPTY))
        )

    def regions(self, picture: Array) -> tuple[Array, list[str]]:
        """Numbered from 1, and their names. Labels expand only into what no other holds, as the paper's do."""
        if not self._is_pellets:
            mask = mask_of(self.model, picture, self.mm_per_px)
            regions = label(mask, background=-1, connectivity=1)
            classes = np.zeros(regions.max() + 1, int)
            classes[regions] = mask
            return regions * (np.bincount(regions.ravel()) >= _LEAST_REGION_PX)[regions], [
                self.model.card.classes[n] for n in classes[1:]
            ]
        if self.with_sam:
            from ferrosight_export.drafts.segment_anything import find_objects

            regions = find_objects(picture, self.mm_per_px or 0)
            names = ["pellet"] * int(regions.max())
        else:
            measurement = self._analyser().measure(picture)
            regions = shown_parts(measurement.outlines, picture.shape).astype(np.int32)
            names = [CLASS_NAMES[number] for number in measurement.pellet_class]
        return expand_labels(regions, self.expand_px) if self.expand_px else regions, names


def draft(files: list[Path], out: Path, drafter: Drafter, wanted: int, say: Callable[[str], None]) -> Iterator[Path]:
    """Each draft as it is written, beside a copy of its picture. No file is ever replaced."""
    paths, doubts, signatures, thumbnails = [], [], [], []
    for path in files:
        try:
            picture = read_picture(path)
        except InputError as error:
            say(f"{path}: {error}")
            continue
        if (doubt := 0.0 if path.with_suffix(".json").exists() else drafter.doubt(picture)) is not None:
            paths.append(path)
            doubts.append(doubt)
            signatures.append(signature(picture))
            thumbnails.append(thumbnail(picture))
    if not paths:
        raise InputError("there is no picture to label")
    out.mkdir(parents=True, exist_ok=True)
    done = np.array([path.with_suffix(".json").exists() for path in paths])
    for path in (paths[index] for index in most_useful(doubts, np.array(signatures), thumbnails, done, wanted)):
        copy = path
        if not path.parent.samefile(out):
            stems = (f"{path.stem}-{number}" if number > 1 else path.stem for number in count(1))
            taken = {each.stem.casefold() for each in out.iterdir()}
            copy = Path(
                shutil.copyfile(path, out / f"{next(s for s in stems if s.casefold() not in taken)}{path.suffix}")
            )
        made_by = "Segment Anything" if drafter.with_sam else drafter.model.name
        write_draft(copy.with_suffix(".json"), copy.name, *drafter.regions(read_picture(path)), made_by)
        yield copy.with_suffix(".json")
