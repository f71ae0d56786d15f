"""`ferrosight train phases`."""

from dataclasses import replace
from typing import Any

from ferrosight.errors import InputError
from ferrosight.inference.card import PhasesCard
from ferrosight.inference.device import CPU
from ferrosight.inference.model import Model
from ferrosight.micrographs.regions import CNN, FOREST

from ferrosight_export.job import Job
from ferrosight_export.masks.networks import PARTS
from ferrosight_export.masks.recipe import train_masks
from ferrosight_export.masks.samples import MICROGRAPHS

# In minutes on a CPU, many small patches teach more than a few large ones. Colour and brightness tell phases apart.
_LIGHT_PATCHES = replace(MICROGRAPHS, patch_px=128, patch_stride_px=72, gain=0.07, tint=0.008)
_LIGHT_OPTIONS: dict[str, Any] = {"batch_size": 12, "pretrained_rate": 1e-3}


def train_phases(job: Job) -> None:
    start = (job.start, Model(job.start, PhasesCard, device=CPU).card) if job.start else None
    earlier = start[1] if start else None
    name = job.chosen_network(*([earlier.network] if earlier else [*PARTS, FOREST, CNN]))
    if name in PARTS:
        if job.mlflow:
            raise InputError(f"--mlflow logs the search of {FOREST} and {CNN}; {name} has none")
        if earlier:
            job = replace(job, without=tuple(sorted({*job.without, *earlier.without})))
        patches, options = (_LIGHT_PATCHES, _LIGHT_OPTIONS) if name == "light" else (MICROGRAPHS, {})
        train_masks(job, PhasesCard, name, patches, start, **options)
    elif job.start or job.without or job.shrink != 1:
        raise InputError(f"{name} always starts afresh, has no parts to switch off and takes no --shrink")
    else:
        from ferrosight_export.phases.superpixels import train_regions

        train_regions(job, name)
