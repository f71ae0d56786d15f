"""What `ferrosight train` asks of a recipe."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ferrosight.errors import InputError

from ferrosight_export.labels.collection import Collection, Rest, read_collection
from ferrosight_export.trainer import Budget, Report


@dataclass(frozen=True)
class Job:
    out: Path
    budget: Budget
    seed: int = 0
    pictures: Path | None = None  # None trains on the simulator
    labels: Path | None = None
    rest: Rest | None = None
    mm_per_px: float | None = None
    network: str | None = None  # None is the task's default
    without: tuple[str, ...] = ()
    start: Path | None = None  # a model to go on from; by default the bundled one, where there is one
    afresh: bool = False
    shrink: int = 1
    validation_share: float = 0.2
    regions: str = "slic"  # for a classifier of regions
    mlflow: Path | None = None  # a folder to log its search in
    report: Report = lambda *_: None
    say: Callable[[str], None] = lambda _: None

    def checkpoint(self, stage: int = 1) -> Path:
        return self.out.with_name(f"{self.out.name}.{stage}.checkpoint")

    def chosen_network(self, *allowed: str) -> str:
        """The first is the default."""
        if self.network and self.network not in allowed:
            raise InputError(f"--network {self.network} is not for this task; there are {', '.join(allowed)}")
        return self.network or allowed[0]

    def collection(self, known: set[str] | None = None, wants_objects: bool = False) -> Collection:
        if self.pictures is None:
            raise InputError("name the folder of labelled pictures to train on")
        collection = read_collection(self.pictures, self.labels, self.rest, known, wants_objects)
        for line in collection.report():
            self.say(line)
        return collection

    def split(self, collection: Collection) -> tuple[Collection, Collection]:
        training, validation = collection.split(self.validation_share, self.seed)
        held = ", ".join(example.source.path.name for example in validation.examples)
        self.say(f"Kept for validation: {held or 'none, so the model gets no scores'}")
        return training, validation
