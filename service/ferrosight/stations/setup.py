"""From a station's configuration to its parts."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ferrosight.cameras import simulated
from ferrosight.cameras.camera import Camera
from ferrosight.cameras.folder import FolderCamera
from ferrosight.cameras.gige import GigeCamera
from ferrosight.cameras.stream import StreamCamera
from ferrosight.cameras.video import VideoCamera
from ferrosight.config.schema import SourceKind, StationConfig
from ferrosight.imaging.calibration import Calibration
from ferrosight.inference.model import Model
from ferrosight.pellets.analyser import Analyser, model_for, name_of
from ferrosight.stations.process import Timing
from ferrosight.storage.database import read_setting

# Defaults for cameras that run free, and for those that send a picture now and then.
_MAX_AGE_S, _OCCASIONAL_MAX_AGE_S = 3.0, 60.0
_STILL_S, _OCCASIONAL_STILL_S = 2.5, 30.0
_PATIENCE_S = 1.0
RESOLUTION_KEY = "resolution"


@dataclass(frozen=True)
class Setup:
    """All that decides which size a pellet gets."""

    config: StationConfig
    calibration: Calibration | None
    model: Model | None

    @classmethod
    def load(cls, config: StationConfig, load_model: Callable[[Path], Model] = Model) -> "Setup":
        model = model_for(config.method, config.model, load_model)
        if config.calibration:
            return cls(config, Calibration.load(config.calibration), model)
        mm_per_px = config.mm_per_px or (simulated.MM_PER_PX if config.source_kind is SourceKind.SIMULATOR else None)
        return cls(config, Calibration(mm_per_px=mm_per_px, size_px=config.resolution) if mm_per_px else None, model)

    @property
    def is_simulated(self) -> bool:
        return self.config.source_kind is SourceKind.SIMULATOR

    @property
    def drops_frames(self) -> bool:
        return self.config.source_kind not in (SourceKind.FOLDER, SourceKind.UPLOAD)

    @property
    def model_name(self) -> str:
        return name_of(self.model)

    @property
    def view_id(self) -> str:
        return _digest(self.calibration and self.calibration.model_dump(exclude_none=True), self.config.region)

    @property
    def id(self) -> str:
        return _digest(self.view_id, self.model_name.rpartition("@")[2], self.config.method, self.is_simulated)

    def analyser(self, size_px: tuple[int, int] | None = None) -> Analyser | None:
        """`size_px` is the resolution that a bare scale has been tied to."""
        if self.calibration is None:
            return None
        calibration = self.calibration.model_copy(update={"size_px": self.calibration.size_px or size_px})
        return Analyser(calibration, self.model, self.config.method, self.config.region)

    def timing(self) -> Timing:
        config = self.config
        runs_free = self.drops_frames and not config.gige.trigger
        period_s = 1 / min(config.max_fps, config.gige.fps or config.max_fps)
        return Timing(
            window_s=config.window_s,
            max_age_s=config.max_age_s or max(_MAX_AGE_S if runs_free else _OCCASIONAL_MAX_AGE_S, 2.5 * period_s),
            hold_s=config.hold_s,
            still_s=config.still_s or (_STILL_S if runs_free else _OCCASIONAL_STILL_S),
            patience_s=_PATIENCE_S if runs_free else 0,
        )

    def camera(
        self, data_dir: Path, measured_files: set[str], forget_files: Callable[[set[str]], None]
    ) -> Camera | None:
        config = self.config
        match config.source_kind:
            case SourceKind.STREAM:
                return StreamCamera(config.url_without_login, config.login(), config.rtsp_transport, config.max_fps)
            case SourceKind.GIGE:
                return GigeCamera(config.url_without_login.removeprefix("gige://").rstrip("/"), config.gige)
            case SourceKind.VIDEO:
                return VideoCamera(Path(config.source))
            case SourceKind.FOLDER:
                return FolderCamera(Path(config.source), measured_files, forget_files, data_dir.resolve())
            case SourceKind.SIMULATOR:
                assert self.calibration is not None
                return simulated.SimulatedCamera(config.simulator, self.calibration.mm_per_px, config.max_fps)
            case SourceKind.UPLOAD:
                return None


def tied_resolution(data_dir: Path, station: str, config: StationConfig) -> tuple[int, int] | None:
    """The first resolution that was measured with the station's present bare scale."""
    tie = read_setting(data_dir, station, RESOLUTION_KEY)
    return (tie["size_px"][0], tie["size_px"][1]) if tie and tie["mm_per_px"] == config.mm_per_px else None


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:10]
