"""A station: frames from its source go to a worker, and results to its publisher."""

import time
from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel, Field

from ferrosight.arrays import Array
from ferrosight.cameras.camera import Frame
from ferrosight.errors import InputError
from ferrosight.faults import Fault
from ferrosight.pellets.analyser import Measurement
from ferrosight.quality import Quality, Reason
from ferrosight.stations.inbox import Inbox
from ferrosight.stations.knock import KnockWatch
from ferrosight.stations.publisher import Publisher
from ferrosight.stations.reading import Reading
from ferrosight.stations.setup import RESOLUTION_KEY, Setup, tied_resolution
from ferrosight.stations.supervisor import CameraState, Supervisor
from ferrosight.stations.workers import Workers
from ferrosight.storage import history
from ferrosight.storage.database import Database, append_setting
from ferrosight.storage.evidence import Evidence
from ferrosight.storage.writer import Writer

_OVERLOAD_MEMORY_S = 10.0


class StationStatus(BaseModel):
    camera: CameraState | None = Field(description="Null for an upload station")
    faults: list[str] = Field(description="Of the camera, the analysis and the kept frames")
    device: str = Field(description="Where the model runs: cpu or cuda")
    overloaded: bool = Field(description="Whether a frame was dropped in the last 10 s for lack of processor time")
    frames_measured: int = Field(description="Since the start, frames")
    frames_dropped: int = Field(description="Replaced by a newer one before a worker was free, frames")
    frames_damaged: int = Field(description="Never measured, frames")
    reconnections: int = Field(description="Since the start, count")


@dataclass(frozen=True)
class LastFrame:
    taken_s: float
    picture: Array
    measurement: Measurement


class Station:
    def __init__(
        self, name: str, setup: Setup, database: Database, writer: Writer, workers: Workers, evidence_bytes: float
    ) -> None:
        self.name, self.setup, self._writer = name, setup, writer
        with database.transaction() as connection:
            last_sequence, files = history.last_sequence(connection, name), history.measured_files(connection, name)
        self._analyser = setup.analyser(tied_resolution(database.folder, name, setup.config))
        self._camera_fault, self._analysis_fault = Fault(f"{name} camera"), Fault(f"{name} analysis")
        self.evidence = Evidence(database.folder / "evidence" / name, evidence_bytes)
        faults = [self._camera_fault, self._analysis_fault]
        self.publisher = Publisher(name, setup, last_sequence, writer, self.evidence, faults)
        self.inbox = Inbox(workers, self._measure)
        scenery = database.folder / "scenery" / f"{name}.{setup.view_id}.npy"
        self.knock_watch = KnockWatch(scenery, setup.config.region) if setup.config.region else None
        camera = setup.camera(
            database.folder, files, lambda keys: writer.put(partial(history.forget_files, station=name, keys=keys))
        )
        self.supervisor = Supervisor(name, camera, self._deliver, self._camera_fault) if camera else None
        self.last_frame: LastFrame | None = None
        self._measured, self._due_s, self._dropped_s = 0, 0.0, -_OVERLOAD_MEMORY_S

    def read(self) -> Reading:
        return self.publisher.read()

    def status(self) -> StationStatus:
        supervisor, model = self.supervisor, self.setup.model
        camera = supervisor.state(self.setup.timing().max_age_s) if supervisor else None
        if camera is CameraState.STREAMING and self.read().reason is Reason.NOT_MOVING:
            camera = CameraState.FROZEN
        return StationStatus(
            camera=camera,
            faults=[f.message for f in (self._camera_fault, self._analysis_fault, self.evidence.fault) if f.message],
            device=model.device if model else "cpu",
            overloaded=time.monotonic() - self._dropped_s < _OVERLOAD_MEMORY_S,
            frames_measured=self._measured,
            frames_dropped=self.inbox.dropped,
            frames_damaged=supervisor.damaged if supervisor else 0,
            reconnections=supervisor.reconnections if supervisor else 0,
        )

    def _deliver(self, frame: Frame) -> None:
        if not self.setup.drops_frames:
            self.inbox.queue(frame).exception()  # waits; a failure has been reported
            return
        now_s, period_s, dropped = time.monotonic(), 1 / self.setup.config.max_fps, self.inbox.dropped
        if now_s >= self._due_s - period_s / 4:  # a camera at just this rate must not lose frames to jitter
            self._due_s = max(self._due_s, now_s - period_s / 2) + period_s
            self.inbox.offer(frame)
            self._dropped_s = now_s if self.inbox.dropped > dropped else self._dropped_s

    def _measure(self, frame: Frame) -> Reading:
        try:
            picture = frame.load()
            measurement = self._analyser.measure(picture) if self._analyser else Measurement(Reason.NO_SCALE)
            if measurement.quality is not Quality.BAD:
                self._tie_scale_to((picture.shape[1], picture.shape[0]))
            is_knocked = False
            if self.knock_watch and measurement.quality is Quality.GOOD:
                is_knocked = self.knock_watch.look(frame.taken_s, picture, self.publisher.is_moving)
            self.last_frame, self._measured = LastFrame(frame.taken_s, picture, measurement), self._measured + 1
            reading = self.publisher.add(frame.taken_s, picture, measurement, is_knocked, frame.file_key)
        except InputError:  # an upload's own fault, which its sender is told
            raise
        except Exception as error:
            self._analysis_fault.report(f"measuring failed with {error!r}")
            raise
        self._analysis_fault.clear()
        return reading

    def _tie_scale_to(self, size_px: tuple[int, int]) -> None:
        """A bare mm_per_px holds for the first resolution that is measured with it, across restarts too."""
        assert self._analyser is not None
        if self._analyser.calibration.size_px is None:
            tie = {"mm_per_px": self.setup.config.mm_per_px, "size_px": size_px}
            self._writer.put(partial(append_setting, station=self.name, key=RESOLUTION_KEY, value=tie))
            self._analyser = self.setup.analyser(size_px)
