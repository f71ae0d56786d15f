"""Tell the yard of a load during which the bay could not take layers, since a hazard may have gone unseen."""

import time
from functools import partial

from ferrosight.quality import Quality
from ferrosight.scrap.loads import LoadStatus, LoadSummary
from ferrosight.stations.reading import BayReading
from ferrosight.stations.workers import Workers
from ferrosight.stations.yard import Yard
from ferrosight.storage.database import StorageError


class GapWatch:
    def __init__(self, yard: Yard, workers: Workers, patience_s: float) -> None:
        self._yard, self._workers, self._patience_s = yard, workers, patience_s
        self._good_s = time.monotonic()
        self._noted_id: int | None = None
        self._unstored: LoadSummary | None = None

    def see(self, reading: BayReading) -> None:
        """Call it several times a second."""
        unstored, self._unstored = self._unstored, None
        self.note(unstored)
        if reading.quality is Quality.GOOD:
            self._good_s = time.monotonic()
        elif time.monotonic() - self._good_s >= self._patience_s:
            self.note(reading.load)

    def note(self, load: LoadSummary | None) -> None:
        """It never waits: the yard may be busy with a layer."""
        if load and load.status is LoadStatus.OPEN and load.id != self._noted_id:
            self._noted_id = load.id
            self._workers.submit(partial(self._store, load))

    def _store(self, load: LoadSummary) -> None:
        try:
            self._yard.note_gap(load.bay, load.id)
        except StorageError:  # a full disk may be the very cause of the gap
            self._noted_id, self._unstored = None, load
