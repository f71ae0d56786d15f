"""A pellet station: frames from its source go to a worker, and results to its publisher."""

import sqlite3
from contextlib import suppress
from dataclasses import replace

from ferrosight.arrays import Array
from ferrosight.cameras.camera import Frame
from ferrosight.config.schema import StationConfig
from ferrosight.config.source import SourceConfig
from ferrosight.errors import InputError
from ferrosight.inference.model import DeviceFailure
from ferrosight.pellets.analyser import Measurement
from ferrosight.pellets.picture_quality import COARSEST_MM_PER_PX
from ferrosight.quality import Quality, Reason
from ferrosight.scrap.loads import MAIN_CAMERA
from ferrosight.stations.base import BaseStation
from ferrosight.stations.commissioning import Sign, pellet_signs
from ferrosight.stations.feed import Feed
from ferrosight.stations.knock import KnockWatch
from ferrosight.stations.pellet_publisher import PelletPublisher
from ferrosight.stations.reading import Reading
from ferrosight.stations.settings import Changes
from ferrosight.stations.setup import RESOLUTION_KEY, Setup
from ferrosight.stations.site import Site
from ferrosight.storage import settings
from ferrosight.storage.settings import Change


class Station(BaseStation[Setup, Reading, Measurement]):
    config: StationConfig
    publisher: PelletPublisher
    _coarsest_mm_per_px = COARSEST_MM_PER_PX

    def __init__(self, name: str, config: StationConfig, site: Site) -> None:
        self.config = config
        super().__init__(name, site)
        camera = self.setup.simulator() if self.setup.is_simulated else self._real_camera(MAIN_CAMERA, config)
        self._feed = Feed[Measurement, Reading](name, config, camera, site.workers, self._measure)
        self.feeds = {MAIN_CAMERA: self._feed}
        self.publisher = PelletPublisher(name, self.setup, self.revision, site, self._faults, self.evidence)
        self._adopt()

    def signs(self, camera: str) -> list[Sign]:
        seen, view = self._feed.last, self.setup.views[camera]
        return pellet_signs(seen.picture, seen.result, view.mm_per_px, view.region_px) if seen else []

    def _load(self, changes: Changes) -> Setup:
        return Setup.load(self.config, changes, self._site.models)

    def _adopt(self) -> None:
        setup = self.setup
        self._analyser = setup.analyser(setup.tied_px)
        scenery = self._site.database.folder / "scenery" / f"{self.name}.{setup.view_id}.npy"
        self.knock_watch = KnockWatch(scenery, setup.region_px) if setup.region_px else None
        if last := self._feed.last:  # only to be shown: the next picture may be long in coming
            self._feed.last = replace(last, result=Measurement(Reason.STARTING))
            with suppress(Exception):  # the next frame will report it
                self._feed.last = replace(last, result=self._analyse(last.picture))

    def _max_age_s(self, source: SourceConfig) -> float:
        return self.setup.timing().max_age_s

    def _analyse(self, picture: Array) -> Measurement:
        return self._analyser.measure(picture) if self._analyser else Measurement(Reason.NO_SCALE)

    def _measure(self, frame: Frame) -> Reading:
        try:
            picture = frame.load()
            with self._analysing:
                reading = self._add(frame, picture)
        except InputError:  # an upload's own fault, which its sender is told
            raise
        except DeviceFailure as error:
            self._analysis_fault.report(str(error))
            return self.read()
        except Exception as error:
            self._analysis_fault.report(f"measuring failed with {error!r}")
            raise
        self._analysis_fault.clear()
        return reading

    def _add(self, frame: Frame, picture: Array) -> Reading:
        measurement = self._analyse(picture)
        if measurement.quality is not Quality.BAD:
            self._tie_scale_to((picture.shape[1], picture.shape[0]))
        is_knocked = False
        if self.knock_watch and measurement.quality is Quality.GOOD:
            is_knocked = self.knock_watch.look(frame.taken_s, picture, self.publisher.is_moving)
        self._feed.note(frame, picture, measurement)
        return self.publisher.add(frame.taken_s, picture, measurement, is_knocked, frame.file_key)

    def _tie_scale_to(self, size_px: tuple[int, int]) -> None:
        """A bare mm_per_px holds for the first resolution that is measured with it, across restarts too."""
        assert self._analyser is not None
        if self._analyser.calibration.size_px is None:
            tie = Change.now(RESOLUTION_KEY, {"mm_per_px": self._analyser.calibration.mm_per_px, "size_px": size_px})
            self._changes[RESOLUTION_KEY] = tie

            def write(connection: sqlite3.Connection) -> None:
                settings.append(connection, self.name, tie)

            self._site.writer.put(write)
            self._analyser = self.setup.analyser(size_px)
