"""From a bay's configuration and settings to its parts."""

from dataclasses import dataclass
from typing import Self

import cv2
import ferrosight_models
import numpy as np

from ferrosight.arrays import Array
from ferrosight.config.bay import BayConfig
from ferrosight.config.source import SourceKind
from ferrosight.imaging.calibration import Calibration
from ferrosight.inference.card import GradesCard, ScrapCard
from ferrosight.scrap.loads import MAIN_CAMERA
from ferrosight.scrap.rating import check_rules, refuse_simulated
from ferrosight.simulation.scrap.loads import MM_PER_PX
from ferrosight.stations.models import Models
from ferrosight.stations.settings import Changes, Key, ModelSetting, View
from ferrosight.stations.setup import BaseSetup, digest
from ferrosight.stations.yard_bay import BaySetup

_SMALL_PX, _NOISE_CELLS = (480, 270), (90, 160)


@dataclass(frozen=True)
class ScrapSetup(BaseSetup[ScrapCard | GradesCard]):
    config: BayConfig

    @classmethod
    def load(cls, config: BayConfig, changes: Changes, models: Models) -> Self:
        is_simulated = config.source_kind is SourceKind.SIMULATOR
        default, views = Calibration(mm_per_px=MM_PER_PX) if is_simulated else None, {}
        for name, camera in config.all_cameras.items():
            scale = Calibration(mm_per_px=camera.mm_per_px) if camera.mm_per_px else None
            views[name] = View.choose(name, changes, scale, camera.region, default)
        bundled = ferrosight_models.SCRAP if is_simulated else None
        setting = ModelSetting.choose(config.model, changes.get(Key.MODEL), bundled)
        model = models.load(setting.value, config.device, ScrapCard, GradesCard)
        if model and not is_simulated and config.allow_simulated_model == "no":
            refuse_simulated(model)
        check_rules(config.rules, model)
        return cls(views, setting, model, is_simulated, config)

    @property
    def model_name(self) -> str:
        return self.model.name if self.model else "none"

    @property
    def id(self) -> str:
        views = {name: (view.mm_per_px, view.region_px) for name, view in self.views.items()}
        return digest(views, self.model_hash, self.is_simulated)

    @property
    def for_yard(self) -> BaySetup:
        views = {name: (view.region_px, view.mm_per_px) for name, view in self.views.items()}
        sizes_px = {name: view.size_px for name, view in self.views.items()}
        main = views.pop(MAIN_CAMERA)
        return BaySetup(self.config, self.model, *main, self.is_simulated, cameras=views, sizes_px=sizes_px)

    def warm_up(self, size_px: tuple[int, int] | None) -> None:
        """First with no region or scale, since an odd one could keep the model from being tried at all."""
        view, rater = self.views[MAIN_CAMERA], self.for_yard.rater
        if self.model:
            rater.rate(_noise(_SMALL_PX))
            if size_px := view.size_px or size_px:
                rater.rate(_noise(size_px), view.region_px, view.mm_per_px)


def _noise(size_px: tuple[int, int]) -> Array:
    """Coarse, or it would look flat, and the model would not be run on it."""
    cells = np.random.default_rng(0).integers(0, 256, _NOISE_CELLS, np.uint8)
    return cv2.cvtColor(cv2.resize(cells, size_px, interpolation=cv2.INTER_NEAREST), cv2.COLOR_GRAY2RGB)
