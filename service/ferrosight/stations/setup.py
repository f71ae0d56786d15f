"""From a station's configuration and settings to its parts."""

import hashlib
import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import ferrosight_models

from ferrosight.cameras import simulated
from ferrosight.cameras.camera import Camera
from ferrosight.config.schema import StationConfig
from ferrosight.config.source import SourceKind
from ferrosight.imaging.calibration import Calibration
from ferrosight.imaging.region import Polygon
from ferrosight.inference.card import Card, PelletCard
from ferrosight.inference.model import Model
from ferrosight.pellets.analyser import Analyser, name_of
from ferrosight.pellets.method import Method
from ferrosight.scrap.loads import MAIN_CAMERA
from ferrosight.stations.models import Models
from ferrosight.stations.process import Timing
from ferrosight.stations.settings import Changes, Key, ModelSetting, SetBy, View
from ferrosight.stations.warm_up import warm_up

# Defaults for cameras that run free, and for those that send a picture now and then.
_OCCASIONAL_MAX_AGE_S = 60.0
_STILL_S, _OCCASIONAL_STILL_S = 2.5, 30.0
_PATIENCE_S = 1.0
RESOLUTION_KEY = "resolution"


@dataclass(frozen=True)
class BaseSetup[CardT: Card](ABC):
    """All that decides what is made of a picture. A change of settings makes a new one."""

    views: dict[str, View]  # by camera
    model_setting: ModelSetting
    model: Model[CardT] | None
    is_simulated: bool

    @property
    @abstractmethod
    def model_name(self) -> str: ...

    @property
    @abstractmethod
    def id(self) -> str: ...

    @abstractmethod
    def warm_up(self, size_px: tuple[int, int] | None) -> None:
        """`size_px` is the camera's resolution, where a picture has come."""

    @property
    def device(self) -> str:
        return self.model.device if self.model else "cpu"

    @property
    def model_hash(self) -> str:
        return self.model_name.rpartition("@")[2]


@dataclass(frozen=True)
class Setup(BaseSetup[PelletCard]):
    config: StationConfig  # the file's: the scale, region and model that hold are in the other fields
    tied_px: tuple[int, int] | None  # the first resolution that was measured with the present bare scale

    @classmethod
    def load(cls, config: StationConfig, changes: Changes, models: Models) -> Self:
        is_simulated = config.source_kind is SourceKind.SIMULATOR
        scale = Calibration.load(config.calibration) if config.calibration else None
        scale = Calibration(mm_per_px=config.mm_per_px, size_px=config.resolution) if config.mm_per_px else scale
        default = Calibration(mm_per_px=simulated.MM_PER_PX, size_px=config.resolution) if is_simulated else None
        view = View.choose(MAIN_CAMERA, changes, scale, config.region, default)
        model = ModelSetting.choose(config.model, changes.get(Key.MODEL), ferrosight_models.PELLETS)
        if config.method is Method.WATERSHED:
            model = ModelSetting(value=None, set_by=SetBy.FILE, locked=True)
        tie = changes[RESOLUTION_KEY].value if RESOLUTION_KEY in changes else None
        tied_px = (tie["size_px"][0], tie["size_px"][1]) if tie and tie["mm_per_px"] == view.mm_per_px else None
        loaded = models.load(model.value, config.device, PelletCard)
        return cls({MAIN_CAMERA: view}, model, loaded, is_simulated, config, tied_px)

    @property
    def calibration(self) -> Calibration | None:
        return self.views[MAIN_CAMERA].scale.value

    @property
    def region_px(self) -> Polygon | None:
        return self.views[MAIN_CAMERA].region_px

    @property
    def size_px(self) -> tuple[int, int] | None:
        """The resolution that the scale holds for."""
        return self.views[MAIN_CAMERA].size_px or self.tied_px

    @property
    def model_name(self) -> str:
        return name_of(self.model)

    @property
    def view_id(self) -> str:
        return digest(self.calibration and self.calibration.model_dump(exclude_none=True), self.region_px)

    @property
    def id(self) -> str:
        return digest(self.view_id, self.model_hash, self.config.method, self.is_simulated)

    def analyser(self, size_px: tuple[int, int] | None = None) -> Analyser | None:
        """`size_px` is the resolution that a bare scale has been tied to."""
        if self.calibration is None:
            return None
        calibration = self.calibration.model_copy(update={"size_px": self.calibration.size_px or size_px})
        return Analyser(calibration, self.model, self.config.method, self.region_px)

    def warm_up(self, size_px: tuple[int, int] | None) -> None:
        area_px = self.config.gige.area_px
        known_px = simulated.SIZE_PX if self.is_simulated else area_px and area_px[2:]
        warm_up(self.model, self.config.method, self.analyser(), self.size_px or size_px or known_px)

    def timing(self) -> Timing:
        config = self.config
        return Timing(
            window_s=config.window_s,
            max_age_s=config.longest_silence_s(_OCCASIONAL_MAX_AGE_S),
            hold_s=config.hold_s,
            still_s=config.still_s or (_STILL_S if config.runs_free else _OCCASIONAL_STILL_S),
            patience_s=_PATIENCE_S if config.runs_free else 0,
        )

    def simulator(self) -> Camera:
        """It draws at the file's scale, so a wrong scale from the API gives wrong sizes, as with a real camera."""
        scale = self.views[MAIN_CAMERA].scale
        mm_per_px = scale.value.mm_per_px if scale.value and scale.locked else simulated.MM_PER_PX
        return simulated.SimulatedCamera(self.config.simulator, mm_per_px, self.config.max_fps)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:10]
