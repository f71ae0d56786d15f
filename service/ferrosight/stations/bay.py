"""A scrap bay: its cameras' frames go through the selection, and the layers to the yard."""

import time
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial

from ferrosight.arrays import Array
from ferrosight.cameras.camera import Camera, Frame
from ferrosight.cameras.simulated_bay import SimulatedBay
from ferrosight.config.bay import COARSEST_BAY_MM_PER_PX, BayConfig
from ferrosight.config.source import SourceConfig
from ferrosight.errors import InputError
from ferrosight.imaging.region import Polygon
from ferrosight.quality import Reason
from ferrosight.scrap.loads import MAIN_CAMERA
from ferrosight.stations.base import BaseStation
from ferrosight.stations.bay_publisher import BayFeed, BayPublisher, Outcome, max_age_s
from ferrosight.stations.bay_setup import ScrapSetup
from ferrosight.stations.commissioning import Sign, bay_signs
from ferrosight.stations.feed import Seen
from ferrosight.stations.gap_watch import GapWatch
from ferrosight.stations.inbox import Busy, Inbox
from ferrosight.stations.lookout import Lookout
from ferrosight.stations.reading import BayReading
from ferrosight.stations.settings import Changes
from ferrosight.stations.simulated_gate import SimulatedGate
from ferrosight.stations.site import Site
from ferrosight.stations.yard import Yard
from ferrosight.storage import history
from ferrosight.storage.database import StorageError

_LONGEST_RATING_S = 30.0


class Bay(BaseStation[ScrapSetup, BayReading, Outcome]):
    config: BayConfig
    _coarsest_mm_per_px = COARSEST_BAY_MM_PER_PX

    def __init__(self, name: str, config: BayConfig, site: Site, yard: Yard) -> None:
        self.config, self.yard = config, yard
        super().__init__(name, site)
        self._adopt()
        self._lookouts: dict[str, Lookout] = {}
        # Rating takes seconds, in which the stream must still be watched: so layers have a queue of their own.
        self._layers: dict[str, Inbox[None]] = {}
        self._last_layers: dict[str, Future[None]] = {}
        self._shown_layer: tuple[int, Seen[Outcome]] | None = None
        self._gaps = GapWatch(yard, site.workers, config.hold_s)
        self.feeds = {}
        for camera, source in config.all_cameras.items():
            label = self._label(camera)
            if source.runs_free:
                self._lookouts[camera] = Lookout(
                    config.selection, site.database.folder / "last-layers" / f"{label}.npy"
                )
                self._layers[camera] = Inbox(site.workers, partial(self._record_selected, camera))
            work = partial(self._watch if source.runs_free else self._take, camera)
            self.feeds[camera] = BayFeed(label, source, self._camera(camera, source), site.workers, work)
        feeds = list(self.feeds.values())
        self.publisher = BayPublisher(name, self.setup, self.revision, site, feeds, self._analysis_fault, yard)

    def start(self) -> None:
        if self._lookouts:  # the crane did not wait while the service was down
            self._gaps.note(self.yard.summary(self.name).load)
        super().start()

    def read(self) -> BayReading:
        reading = super().read()
        if self._supervisors:  # an upload's sender is told of its failure
            self._gaps.see(reading)
        return reading

    def region_px(self, camera: str) -> Polygon | None:
        """The open load's own, or else the camera's."""
        return self.yard.region(self.name, camera) or super().region_px(camera)

    def shown(self, camera: str) -> Seen[Outcome] | None:
        """Of a bay that takes uploads, the last layer: most of its pictures come straight to a load."""
        summary, last = self.yard.summary(self.name), self.feeds[camera].last
        if not (self.takes_uploads and camera == MAIN_CAMERA and summary.last_layer_id and summary.last_layer_at):
            return last
        if self._shown_layer is None or self._shown_layer[0] != summary.last_layer_id:
            taken_s = time.monotonic() - (time.time() - summary.last_layer_at.timestamp())
            try:
                picture = self.yard.pictures.read(summary.last_layer_id)
            except InputError:  # deleted for its age
                return last
            self._shown_layer = (summary.last_layer_id, Seen[Outcome](taken_s, picture, None))
        layer = self._shown_layer[1]
        return last if last and last.taken_s > layer.taken_s else layer  # one that was refused

    def signs(self, camera: str) -> list[Sign]:
        seen = self.shown(camera)
        return bay_signs(seen.picture, self.region_px(camera), self.config.selection) if seen else []

    def wait_for_layers(self) -> None:
        """Until the last that was selected has been recorded."""
        wait(list(self._last_layers.values()), _LONGEST_RATING_S)

    def _load(self, changes: Changes) -> ScrapSetup:
        return ScrapSetup.load(self.config, changes, self._site.models)

    def _adopt(self) -> None:
        # Reading is what publishes, so an alarm goes out at once.
        self.yard.set_bay(
            self.name,
            replace(
                self.setup.for_yard,
                on_change=self.read,
                wait_for_layers=self.wait_for_layers,
                saw_all_of=self._saw_all_of,
            ),
        )

    def _saw_all_of(self, load_id: int) -> bool:
        is_rated = all(layer.done() for layer in list(self._last_layers.values()))
        return is_rated and all(lookout.saw_all_of(load_id) for lookout in self._lookouts.values())

    def _max_age_s(self, source: SourceConfig) -> float:
        return max_age_s(source)

    def _camera(self, camera: str, source: SourceConfig) -> Camera | None:
        if not self.setup.is_simulated:
            return self._real_camera(camera, source)
        gate, last = SimulatedGate(self.name, self.yard), self.yard.summary(self.name).load
        return SimulatedBay(self.config.simulator, source.max_fps, last.id if last else 0, gate.arrive, gate.depart)

    def _watch(self, camera: str, frame: Frame) -> BayReading:
        """A frame of a stream, which is a layer only if the selection says so."""
        picture, lookout, region_px = frame.load(), self._lookouts[camera], self.region_px(camera)
        outcome: Outcome = Reason.WRONG_RESOLUTION
        layers, load = list[Array](), self.yard.summary(self.name).load
        if self.setup.views[camera].fits(picture, region_px):
            outcome, layers = lookout.see(frame.taken_s, picture, region_px, load)
            self._gaps.note(load if lookout.has_gap else None)
        self.feeds[camera].note(frame, picture, outcome)
        for layer in layers:
            try:
                self._last_layers[camera] = self._layers[camera].queue(Frame(layer.view, frame.taken_s))
            except Busy:
                self._analysis_fault.report("layers come faster than they can be rated")
                lookout.take_again()
        return self.read()

    def _take(self, camera: str, frame: Frame) -> BayReading:
        """An upload, a file or a triggered frame: someone chose it, so it is a layer."""
        picture, view = frame.load(), self.setup.views[camera]
        fits = view.fits(picture, self.region_px(camera))
        self.feeds[camera].note(frame, picture, None if fits or self.takes_uploads else Reason.WRONG_RESOLUTION)
        if not fits:
            raise InputError(Reason.WRONG_RESOLUTION.advice)
        try:
            self._record(camera, picture)
        except StorageError:
            if frame.file_key:  # the next scan finds it again
                self._measured_files[camera].discard(frame.file_key)
            raise
        if frame.file_key:
            self._site.writer.put(partial(history.remember_file, station=self._label(camera), key=frame.file_key))
        return self.read()

    def _record_selected(self, camera: str, frame: Frame) -> None:
        lookout = self._lookouts[camera]
        try:
            self._record(camera, frame.load())
        except Exception:  # reported; while the view lasts, it gets another chance
            lookout.take_again()
        else:
            lookout.save()

    def _record(self, camera: str, picture: Array) -> None:
        try:
            self.yard.add_frame(self.name, picture, camera)
        except Exception as error:
            is_ours = isinstance(error, InputError | StorageError | Busy)
            self._analysis_fault.report(str(error) if is_ours else f"rating failed with {error!r}")
            raise
        self._analysis_fault.clear()
