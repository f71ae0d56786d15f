"""What pellet stations and scrap bays share: cameras, status, and changes of settings."""

import time
from abc import ABC, abstractmethod
from concurrent.futures import Future
from functools import partial
from threading import Lock
from typing import Any

from pydantic import BaseModel, Field

from ferrosight.cameras.camera import Camera, Frame
from ferrosight.config.bay import BayConfig
from ferrosight.config.schema import StationConfig
from ferrosight.config.source import SourceConfig, SourceKind
from ferrosight.errors import InputError
from ferrosight.faults import Fault, log
from ferrosight.imaging.calibration import Calibration
from ferrosight.imaging.pictures import MAX_SIDE_PX, check_size
from ferrosight.imaging.region import Polygon, lies_within
from ferrosight.quality import Reason
from ferrosight.scrap.loads import MAIN_CAMERA, Conflict
from ferrosight.stations.commissioning import Sign
from ferrosight.stations.feed import Feed, Seen, real_camera
from ferrosight.stations.publisher import Publisher
from ferrosight.stations.reading import BayReading, Reading
from ferrosight.stations.settings import Changes, Key
from ferrosight.stations.setup import RESOLUTION_KEY, BaseSetup
from ferrosight.stations.site import Site
from ferrosight.stations.supervisor import CameraState, Supervisor
from ferrosight.stations.viewer import Viewer
from ferrosight.storage import history, settings
from ferrosight.storage.evidence import Evidence
from ferrosight.storage.settings import Change

_FINEST_MM_PER_PX = 0.01


class StationStatus(BaseModel):
    camera: CameraState | None = Field(description="Of the first camera that is not streaming; null for uploads")
    cameras: dict[str, CameraState] = Field(description="Of each, by name")
    faults: list[str] = Field(description="Of the cameras, the analysis and the kept frames")
    device: str = Field(description="Where the model runs: cpu or cuda:N")
    provider: str = Field(description="ONNX Runtime's execution provider, or 'none' without a model")
    overloaded: bool = Field(description="Whether a frame was dropped in the last 10 s for lack of processor time")
    frames_measured: int = Field(description="Since the start, frames")
    frames_dropped: int = Field(description="Replaced by a newer one before a worker was free, frames")
    frames_damaged: int = Field(description="Never measured, frames")
    reconnections: int = Field(description="Since the start, count")


class BaseStation[SetupT: BaseSetup[Any], ReadingT: Reading | BayReading, ResultT](ABC):
    """Building one loads and checks all that can be wrong, and starts no camera."""

    config: StationConfig | BayConfig
    feeds: dict[str, Feed[ResultT, ReadingT]]  # by camera
    publisher: Publisher[SetupT, ReadingT]
    _coarsest_mm_per_px: float

    def __init__(self, name: str, site: Site) -> None:
        self.name, self._site, self.viewer = name, site, Viewer()
        self._analysis_fault = Fault(f"{name} analysis")
        self._measured_files: dict[str, set[str]] = {}  # by camera, and shared with it
        self._analysing = Lock()  # held over a frame, so that none is measured by one set-up and named by another
        with site.database.transaction() as connection:
            self._changes = settings.latest(connection, name)
        try:
            self.setup = self._load(self._changes)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        self._use_model()
        self.evidence = Evidence(site.database.folder / "evidence" / name, site.evidence_bytes)

    def read(self) -> ReadingT:
        return self.publisher.read()

    def warm_up(self) -> None:
        self.setup.warm_up(None)

    def start(self) -> None:
        for supervisor in self._supervisors:
            supervisor.start()

    def stop(self) -> None:
        for supervisor in self._supervisors:
            supervisor.stop()

    def join(self, timeout_s: float) -> None:
        deadline_s = time.monotonic() + timeout_s
        for supervisor in self._supervisors:
            supervisor.join(max(0, deadline_s - time.monotonic()))

    @property
    def takes_uploads(self) -> bool:
        return self.config.source_kind is SourceKind.UPLOAD

    def upload(self, frame: Frame) -> Future[ReadingT]:
        return self.feeds[MAIN_CAMERA].inbox.queue(frame)

    def status(self) -> StationStatus:
        feeds, model, is_frozen = self.feeds.values(), self.setup.model, self.read().reason is Reason.NOT_MOVING
        cameras = {
            name: feed.supervisor.state(self._max_age_s(feed.config))
            for name, feed in self.feeds.items()
            if feed.supervisor
        }
        if is_frozen and cameras.get(MAIN_CAMERA) is CameraState.STREAMING:
            cameras[MAIN_CAMERA] = CameraState.FROZEN
        return StationStatus(
            camera=min(cameras.values(), key=lambda state: state is CameraState.STREAMING, default=None),
            cameras=cameras,
            faults=[fault.message for fault in (*self._faults, self.evidence.fault) if fault.message],
            device=self.setup.device,
            provider=model.provider if model else "none",
            overloaded=any(feed.is_overloaded for feed in feeds),
            frames_measured=sum(feed.measured for feed in feeds),
            frames_dropped=sum(feed.inbox.dropped for feed in feeds),
            frames_damaged=sum(supervisor.damaged for supervisor in self._supervisors),
            reconnections=sum(supervisor.reconnections for supervisor in self._supervisors),
        )

    def shown(self, camera: str) -> Seen[ResultT] | None:
        return self.feeds[camera].last

    def picture_px(self, camera: str) -> tuple[int, int] | None:
        return last.size_px if (last := self.shown(camera)) else None

    def region_px(self, camera: str) -> Polygon | None:
        return self.setup.views[camera].region_px

    @abstractmethod
    def signs(self, camera: str) -> list[Sign]:
        """Of the last picture."""

    @property
    def revision(self) -> int:
        """Of the last change that a user made, and 0 before any."""
        changes = self._changes.copy()  # a worker may add the resolution
        return max((change.revision for key, change in changes.items() if key != RESOLUTION_KEY), default=0)

    def stored(self, key: str) -> Any:
        return self._changes[key].value if key in self._changes else None

    def store(self, change: Change) -> None:
        """Returns once it would survive a restart."""
        with self._site.changing:
            with self._site.database.transaction(writing=True) as connection:
                stored = settings.append(connection, self.name, change)
            self._changes[change.key] = stored

    def check_unlocked(self, key: Key, camera: str = MAIN_CAMERA) -> None:
        view = self.setup.views[camera]
        if (view.scale if key is Key.SCALE else view.region if key is Key.REGION else self.setup.model_setting).locked:
            raise Conflict(f"the configuration file sets the {key}: change it there, or leave it out and restart")

    def change(self, key: Key, value: object, camera: str = MAIN_CAMERA) -> None:
        """None removes the setting. Frames are measured as before until the new set-up has loaded and warmed up,
        and any failure leaves the old one in place."""
        with self._site.changing:
            self.check_unlocked(key, camera)
            change = Change.now(key.stored(camera), value)
            if change.value == self.stored(change.key):  # a retried request must not empty the window again
                return
            setup = self._load(self._changes | {change.key: change})
            try:
                setup.warm_up(self.picture_px(MAIN_CAMERA))
            except Exception as error:  # a foreign network can fail in any way
                cause = (
                    error if isinstance(error, InputError) else f"with this, {setup.model_name} does not run ({error})"
                )
                raise InputError(f"{cause}. Nothing was changed.") from error
            self.store(change)
            with self._analysing:
                self.setup = setup
                self._use_model()
                self._adopt()
                self.publisher.switch(setup, self.revision)
        log.info("%s: %s changed, revision %d", self.name, change.key, self.revision)

    def set_scale(self, calibration: Calibration, camera: str = MAIN_CAMERA) -> None:
        self.check_unlocked(Key.SCALE, camera)
        if not _FINEST_MM_PER_PX <= calibration.mm_per_px <= self._coarsest_mm_per_px:
            raise InputError(
                f"that is {calibration.mm_per_px:.3g} mm/px, and this station takes {_FINEST_MM_PER_PX:g} to "
                f"{self._coarsest_mm_per_px:g}: check that the length is in millimetres"
            )
        if calibration.size_px:
            check_size(*calibration.size_px)
        if (size_px := self.picture_px(camera)) and not calibration.fits(size_px):
            raise InputError(f"it is for another resolution than the camera's {size_px[0]}×{size_px[1]} pixels")
        self.change(Key.SCALE, calibration, camera)

    def set_region(self, region_px: Polygon, camera: str = MAIN_CAMERA) -> None:
        self.check_unlocked(Key.REGION, camera)
        width_px, height_px = self.picture_px(camera) or self.setup.views[camera].size_px or (MAX_SIDE_PX, MAX_SIDE_PX)
        if not lies_within(region_px, (width_px, height_px)):
            raise InputError(f"a corner lies outside the picture, of {width_px}×{height_px} pixels at most")
        self.change(Key.REGION, region_px, camera)

    def set_model(self, name: str, content: bytes) -> None:
        with self._site.changing:
            self.check_unlocked(Key.MODEL)
            uploaded, is_new = self._site.models.keep(name, content)
            try:
                self.change(Key.MODEL, uploaded)
            except InputError:
                if is_new:
                    uploaded.path(self._site.database.folder).unlink()
                raise

    @abstractmethod
    def _load(self, changes: Changes) -> SetupT: ...

    @abstractmethod
    def _adopt(self) -> None:
        """Bring the parts up to date with `setup`."""

    @abstractmethod
    def _max_age_s(self, source: SourceConfig) -> float: ...

    def _use_model(self) -> None:
        self._site.models.use(self.name, self.setup.model_setting.value, self.config.device, self.setup.model)

    def _real_camera(self, camera: str, source: SourceConfig) -> Camera | None:
        owner, site = self._label(camera), self._site
        with site.database.transaction() as connection:
            self._measured_files[camera] = files = history.measured_files(connection, owner)

        def forget(keys: set[str]) -> None:
            site.writer.put(partial(history.forget_files, station=owner, keys=keys))

        return real_camera(source, site.database.folder, files, forget)

    def _label(self, camera: str) -> str:
        return self.name if camera == MAIN_CAMERA else f"{self.name}.{camera}"

    @property
    def _faults(self) -> list[Fault]:
        return [*(feed.fault for feed in self.feeds.values()), self._analysis_fault]

    @property
    def _supervisors(self) -> list[Supervisor]:
        return [feed.supervisor for feed in self.feeds.values() if feed.supervisor]
