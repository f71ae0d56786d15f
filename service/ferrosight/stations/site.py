"""What all stations of one service share."""

from threading import RLock

from ferrosight.stations.models import Models
from ferrosight.stations.workers import Workers
from ferrosight.storage.database import Database
from ferrosight.storage.writer import Writer


class Site:
    def __init__(
        self, database: Database, writer: Writer, workers: Workers, models: Models, evidence_bytes: float
    ) -> None:
        self.database, self.writer, self.workers, self.evidence_bytes = database, writer, workers, evidence_bytes
        self.models = models
        self.changing = RLock()  # one change of settings at a time: a model that is on trial takes memory
