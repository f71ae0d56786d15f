"""Everything that runs in the service, put together and taken apart in order."""

import datetime as dt
import time
from importlib.metadata import version
from threading import Event, Thread

from pydantic import BaseModel, Field

from ferrosight.config.bay import BayConfig
from ferrosight.config.schema import Config
from ferrosight.faults import Fault, log
from ferrosight.inference.card import PhasesCard
from ferrosight.inference.device import CPU, usable_cores
from ferrosight.inference.model import Model
from ferrosight.outputs import systemd
from ferrosight.outputs.plc import PlcView
from ferrosight.outputs.server_thread import ServerThread
from ferrosight.stations.base import StationStatus
from ferrosight.stations.bay import Bay
from ferrosight.stations.lab_desk import LabDesk
from ferrosight.stations.models import Models
from ferrosight.stations.site import Site
from ferrosight.stations.station import Station
from ferrosight.stations.workers import Workers
from ferrosight.stations.yard import Yard
from ferrosight.storage.database import Database, StorageError
from ferrosight.storage.writer import Retention, Writer

_LOOK_EVERY_S, _LAB_EVERY_S = 0.2, 60.0
_HOUR_S, _DAY_S = 3600, 86400
_VERSION = version("ferrosight")


class Status(BaseModel):
    version: str = Field(description="Of Ferrosight")
    timezone: str | None = Field(description="The plant's; null when none is configured")
    shifts: dict[str, dt.time] = Field(description="When each begins, in the plant's time")
    stations: dict[str, StationStatus] = Field(description="By id")
    history_fault: str | None = Field(description="Why history is not being written")
    history_waiting: int = Field(description="Held in memory until the database takes them, writes")
    history_lost: int = Field(description="Given up because too many were waiting, writes")
    redis_fault: str | None = Field(description="Why Redis is not being written; null too when it is not configured")


class Plant:
    def __init__(self, config: Config) -> None:
        """Loads and checks all that can be wrong, and starts no camera or server."""
        for path in config.phases.models.values():
            Model(path, PhasesCard, device=CPU)
        self.config, self.database, keep = config, Database(config.server.data_dir), config.storage
        self._writer = Writer(
            self.database, Retention(keep.ticks_h * _HOUR_S, keep.minutes_d * _DAY_S, keep.hours_d * _DAY_S)
        )
        # Frames side by side waste less than threads within a frame, so the cameras share the cores out.
        cameras = sum(each.runs_free for each in config.stations.values() if not isinstance(each, BayConfig))
        cores = usable_cores()
        self.threads_per_frame = max(1, cores // max(1, cameras))
        self._workers = Workers(max(2, cores // min(2, self.threads_per_frame)))
        models = Models(self.database.folder, self.threads_per_frame)
        self._site = site = Site(self.database, self._writer, self._workers, models, keep.evidence_mb * 1e6)
        self.yard = Yard(self.database)
        try:
            self.all_stations: dict[str, Station | Bay] = {
                name: Bay(name, each, site, self.yard) if isinstance(each, BayConfig) else Station(name, each, site)
                for name, each in config.stations.items()
            }
        except BaseException:
            self._workers.close(0)
            self.database.close()
            raise
        self.stations = {name: each for name, each in self.all_stations.items() if isinstance(each, Station)}
        self.bays = {name: each for name, each in self.all_stations.items() if isinstance(each, Bay)}
        self._redis = None
        if config.redis:
            from ferrosight.outputs.redis_output import RedisOutput  # its library takes 7 MB

            self._redis = RedisOutput(config.redis, self.all_stations, self.database)
        self.plc = {name: PlcView(station) for name, station in self.all_stations.items()}
        self.servers = _plc_servers(config, self.plc)
        self.lab = LabDesk(self.database, self.stations, config.server.timezone)
        self._stop = Event()
        self._ticker = Thread(target=self._tick, name="tick", daemon=True)
        self.is_ready = False

    def start(self) -> None:
        self._writer.start()
        if self._redis:
            self._redis.start()
        for server in self.servers:
            server.start()
        for station in self.all_stations.values():
            station.warm_up()
        self.lab.refresh()
        for station in self.all_stations.values():
            status = station.status()
            log.info("%s: %s on %s (%s)", station.name, station.read().model, status.device, status.provider)
            station.start()
        systemd.notify("READY=1")
        self._ticker.start()
        Thread(target=self._follow_lab, name="lab", daemon=True).start()
        self.is_ready = True

    def stop(self) -> None:
        """Within about three seconds, whatever hangs."""
        self.is_ready = False
        self._stop.set()
        stations = self.all_stations.values()
        parts: list[ServerThread | Station | Bay] = [*self.servers, *stations]
        for part in parts:
            part.stop()
        deadline_s = time.monotonic() + 0.7
        for part in parts:
            part.join(max(0, deadline_s - time.monotonic()))
        self._workers.close(0.4)
        for station in stations:
            station.publisher.close()
        self._writer.close(1.2)
        if self._redis:
            self._redis.close(0.3)
        deadline_s = time.monotonic() + 0.3
        for station in stations:
            station.evidence.close(max(0, deadline_s - time.monotonic()))
        self.database.close()

    @property
    def illness(self) -> str | None:
        """What only a restart can cure. A lost camera or Redis is not that."""
        if self._workers.is_hung:
            return "a worker hangs"
        threads = {"the tick": self._ticker.is_alive()} | {server.name: server.is_alive for server in self.servers}
        stopped = (f"{name} has stopped" for name, is_alive in threads.items() if self.is_ready and not is_alive)
        return self._site.models.failure or next(stopped, None)

    def status(self) -> Status:
        server = self.config.server
        return Status(
            version=_VERSION,
            timezone=server.timezone and server.timezone.key,
            shifts=server.shifts,
            stations={name: station.status() for name, station in self.all_stations.items()},
            history_fault=self._writer.fault.message,
            history_waiting=self._writer.waiting,
            history_lost=self._writer.lost,
            redis_fault=self._redis.fault.message if self._redis else None,
        )

    def _tick(self) -> None:
        """Reading is what publishes, so that results and changes of quality go out with no frame and no client."""
        began_s = time.monotonic()
        while not self._stop.wait(_LOOK_EVERY_S):
            for name, station in self.all_stations.items():
                station.read()
                self.plc[name].heartbeat = int(time.monotonic() - began_s)
            if not self.illness:
                systemd.notify("WATCHDOG=1")

    def _follow_lab(self) -> None:
        """A sample may come before the camera has seen all of its period."""
        fault = Fault("lab")
        while not self._stop.wait(_LAB_EVERY_S):
            try:
                self.lab.refresh()
                fault.clear()
            except StorageError as error:
                fault.report(str(error))


def _plc_servers(config: Config, views: dict[str, PlcView]) -> list[ServerThread]:
    """Their libraries are slow to import, so only those in use are."""
    servers: list[ServerThread] = []
    if config.modbus:
        from ferrosight.outputs.modbus import ModbusOutput

        servers.append(ModbusOutput(config.modbus, views))
    if config.opcua:
        from ferrosight.outputs.opcua import OpcuaOutput

        servers.append(OpcuaOutput(config.opcua, views, config.server.data_dir))
    return servers
