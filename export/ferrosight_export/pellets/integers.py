"""Write the fast network in 8-bit integers, if it then finds the same pellets at the same sizes."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from ferrosight.arrays import Array
from ferrosight.imaging.calibration import Calibration
from ferrosight.inference.card import PelletCard
from ferrosight.inference.device import CPU
from ferrosight.inference.model import Model
from ferrosight.pellets.analyser import Analyser
from ferrosight.pellets.matching import match
from ferrosight.pellets.star import PelletModel, levels_of
from ferrosight.simulation.chance import Rng

from ferrosight_export.exporter import write_checked
from ferrosight_export.job import Job
from ferrosight_export.pellets import real, samples
from ferrosight_export.pellets.both_looks import BothLooks

_CALIBRATION_BATCHES, _CHECKED_SCENES = 8, 40
# Rounding flips finds that were near a threshold, about 2 in 100 on hard scenes, as often for better as for worse.
_MOST_CHANGED_SHARE, _MOST_SIZE_SHIFT, _LEAST_PELLETS = 0.04, 0.002, 200

Scaled = tuple[Array, float]  # a picture, and its mm per pixel


def replace_by_integers(
    job: Job,
    both: BothLooks,
    lessons: list[real.Lesson],
    own: Sequence[Scaled],
    score: Callable[[PelletModel], dict[str, float]],
) -> dict[str, float]:
    """`job.out` holds `both` in floats, and stays if the check fails. Returns the scores of what it holds after."""
    rng = np.random.default_rng([job.seed, _CHECKED_SCENES])
    batches = samples.batches(rng, hard=True, real=partial(real.first_look_sample, lessons) if lessons else None)
    levels = [levels_of(each[0]) for batch in islice(batches, _CALIBRATION_BATCHES) for each in batch.luminance]
    with TemporaryDirectory() as folder:
        both.export_integers(path := Path(folder, "integers.onnx"), levels)
        floats, integers = (Model(each, PelletCard, device=CPU) for each in (job.out, path))
        count, changed_share, size_shift = difference(floats, integers, [*simulated(rng), *own])
        change = f"{changed_share:.1%} of {count} finds and their mean size by {size_shift:+.2%}"
        if count < _LEAST_PELLETS or changed_share > _MOST_CHANGED_SHARE or abs(size_shift) > _MOST_SIZE_SHIFT:
            job.say(f"The model stays in floats, which are slower: 8-bit integers would change {change}.")
            return both.card.scores
        job.say(f"The model runs in 8-bit integers, which change {change}.")
        scores = score(integers)
        write_checked(onnx.load(path), both.card.model_copy(update={"scores": scores}), [], job.out)
    return scores


def simulated(rng: Rng) -> list[Scaled]:
    return [samples.photographed(rng, *samples.new_scene(rng, hard=True)) for _ in range(_CHECKED_SCENES)]


def difference(first: PelletModel, second: PelletModel, pictures: Sequence[Scaled]) -> tuple[int, float, float]:
    """The first model's finds, the share that only one of them makes, and the mean shift in size of the rest."""
    count, changed, shifts = 0, 0, []
    for picture, mm_per_px in pictures:
        outlines = (
            Analyser(Calibration(mm_per_px=mm_per_px), each).measure(picture).outlines for each in (first, second)
        )
        before_px, after_px = (np.c_[each.centre_px, each.radius_px] for each in outlines)
        partner = match(after_px, before_px)
        shifts += (after_px[partner >= 0, 2] / before_px[partner[partner >= 0], 2] - 1).tolist()
        count, changed = count + len(before_px), changed + len(before_px) + len(after_px)
    return count, (changed - 2 * len(shifts)) / max(1, count), sum(shifts) / max(1, len(shifts))
