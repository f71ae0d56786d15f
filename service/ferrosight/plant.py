"""Everything that runs in the service, put together and taken apart in order."""

import time
from functools import cache
from threading import Event, Thread

from pydantic import BaseModel, Field

from ferrosight.config.schema import Config
from ferrosight.faults import Fault, log
from ferrosight.inference.model import Model, usable_cores
from ferrosight.outputs.redis_output import RedisOutput
from ferrosight.stations.lab_desk import LabDesk
from ferrosight.stations.setup import Setup
from ferrosight.stations.station import Station, StationStatus
from ferrosight.stations.warm_up import warm_up
from ferrosight.stations.workers import Workers
from ferrosight.storage.database import Database, StorageError
from ferrosight.storage.writer import Retention, Writer

_LOOK_EVERY_S, _LAB_EVERY_S = 0.2, 60.0
_HOUR_S, _DAY_S = 3600, 86400


class Status(BaseModel):
    stations: dict[str, StationStatus] = Field(description="By id")
    history_fault: str | None = Field(description="Why history is not being written")
    history_waiting: int = Field(description="Held in memory until the database takes them, writes")
    history_lost: int = Field(description="Given up because too many were waiting, writes")
    redis_fault: str | None = Field(description="Why Redis is not being written; null too when it is not configured")


class Plant:
    def __init__(self, config: Config) -> None:
        """Loads and checks all that can be wrong, and starts no camera."""
        load_model = cache(Model)
        setups = {name: Setup.load(station, load_model) for name, station in config.stations.items()}
        self.config, self.database, keep = config, Database(config.server.data_dir), config.storage
        self._writer = Writer(
            self.database, Retention(keep.ticks_h * _HOUR_S, keep.minutes_d * _DAY_S, keep.hours_d * _DAY_S)
        )
        # A model run uses every core by itself; further workers fill the gaps between runs.
        self._workers = Workers(max(2, usable_cores() // 2))
        self.stations = {
            name: Station(name, setup, self.database, self._writer, self._workers, keep.evidence_mb * 1e6)
            for name, setup in setups.items()
        }
        self._redis = RedisOutput(config.redis, self.stations, self.database) if config.redis else None
        self.lab = LabDesk(self.database, self.stations, config.server.timezone)
        self._stop = Event()
        self._ticker = Thread(target=self._tick, name="tick", daemon=True)
        self.is_ready = False

    def start(self) -> None:
        for setup in {(s.setup.model, s.setup.config.method): s.setup for s in self.stations.values()}.values():
            warm_up(setup.model, setup.config.method)
        self._writer.start()
        self.lab.refresh()
        for station in self.stations.values():
            log.info("%s: %s on %s", station.name, station.setup.model_name, station.status().device)
            if station.supervisor:
                station.supervisor.start()
        if self._redis:
            self._redis.start()
        self._ticker.start()
        Thread(target=self._follow_lab, name="lab", daemon=True).start()
        self.is_ready = True

    def stop(self) -> None:
        """Within three seconds, whatever hangs."""
        self.is_ready = False
        self._stop.set()
        supervisors = [station.supervisor for station in self.stations.values() if station.supervisor]
        for supervisor in supervisors:
            supervisor.stop()
        deadline_s = time.monotonic() + 0.7
        for supervisor in supervisors:
            supervisor.join(max(0, deadline_s - time.monotonic()))
        self._workers.close(0.4)
        for station in self.stations.values():
            station.publisher.close()
        self._writer.close(1.2)
        if self._redis:
            self._redis.close(0.3)
        deadline_s = time.monotonic() + 0.3
        for station in self.stations.values():
            station.evidence.close(max(0, deadline_s - time.monotonic()))
        self.database.close()

    @property
    def illness(self) -> str | None:
        """What only a restart can cure. A lost camera or Redis is not that."""
        if self._workers.is_hung:
            return "a worker hangs"
        return "the tick has stopped" if self.is_ready and not self._ticker.is_alive() else None

    def status(self) -> Status:
        return Status(
            stations={name: station.status() for name, station in self.stations.items()},
            history_fault=self._writer.fault.message,
            history_waiting=self._writer.waiting,
            history_lost=self._writer.lost,
            redis_fault=self._redis.fault.message if self._redis else None,
        )

    def _tick(self) -> None:
        """Reading is what publishes, so that results and changes of quality go out with no frame and no client."""
        while not self._stop.wait(_LOOK_EVERY_S):
            for station in self.stations.values():
                station.read()

    def _follow_lab(self) -> None:
        """A sample may come before the camera has seen all of its period."""
        fault = Fault("lab")
        while not self._stop.wait(_LAB_EVERY_S):
            try:
                self.lab.refresh()
                fault.clear()
            except StorageError as error:
                fault.report(str(error))
