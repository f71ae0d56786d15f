"""`ferrosight train phases`."""

from dataclasses import replace

from ferrosight.errors import InputError
from ferrosight.inference.card import PhasesCard
from ferrosight.inference.device import CPU
from ferrosight.inference.model import Model
from ferrosight.micrographs.regions import CNN, FOREST

from ferrosight_export.job import Job
from ferrosight_export.masks.networks import PARTS
from ferrosight_export.masks.recipe import train_masks
from ferrosight_export.masks.samples import MICROGRAPHS


def train_phases(job: Job) -> None:
    start = (job.start, Model(job.start, PhasesCard, device=CPU).card) if job.start else None
    earlier = start[1] if start else None
    name = job.chosen_network(*([earlier.network] if earlier else [*PARTS, FOREST, CNN]))
    if name in PARTS:
        if job.mlflow:
            raise InputError(f"--mlflow logs the search of {FOREST} and {CNN}; {name} has none")
        train_masks(replace(job, without=earlier.without) if earlier else job, PhasesCard, name, MICROGRAPHS, start)
    elif job.start or job.without or job.shrink != 1:
        raise InputError(f"{name} always starts afresh, has no parts to switch off and takes no --shrink")
    else:
        from ferrosight_export.phases.superpixels import train_regions

        train_regions(job, name)
