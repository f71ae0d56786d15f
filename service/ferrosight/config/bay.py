"""A scrap bay's section of the TOML file."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from ferrosight.cameras.simulated_bay import BaySimulatorSettings
from ferrosight.config.scrap import YardConfig
from ferrosight.config.source import AnyCase, LocalPath, SourceConfig, SourceKind, StationId
from ferrosight.inference.device import AUTO, checked_device
from ferrosight.scrap.loads import MAIN_CAMERA
from ferrosight.scrap.selection import SelectionSettings

COARSEST_BAY_MM_PER_PX, MOST_FURTHER_CAMERAS = 100.0, 7


class BayCamera(SourceConfig):
    mm_per_px: float | None = Field(None, ge=0.01, le=COARSEST_BAY_MM_PER_PX, description="Scale at the cargo, mm/px")
    max_fps: float = Field(2, ge=0.01, le=200, description="Most frames to look at from a live source, 1/s")


class BayConfig(YardConfig, BayCamera):
    """Its own camera keys are those of the camera named main."""

    kind: Annotated[Literal["scrap"], AnyCase] = Field("scrap", description="What the station measures")
    cameras: dict[StationId, BayCamera] = Field({}, max_length=MOST_FURTHER_CAMERAS, description="Further ones")
    model: LocalPath | None = Field(None, description="A scrap or grades model; without one, layers are only recorded")
    device: Annotated[str, AfterValidator(checked_device)] = Field(AUTO, description="auto, cpu, cuda or cuda:N")
    allow_simulated_model: Annotated[Literal["no", "yes"], AnyCase] = Field(
        "no", description="Rate real pictures with a model that has seen only simulated ones"
    )
    selection: SelectionSettings = Field(SelectionSettings(), description="Which frames of a stream become layers")
    simulator: BaySimulatorSettings = Field(BaySimulatorSettings(), description="Settings of the simulator")

    @model_validator(mode="after")
    def _has_distinct_cameras(self) -> Self:
        if MAIN_CAMERA in self.cameras:
            raise ValueError(f"the bay's own source is the camera {MAIN_CAMERA}: give this one another name")
        kinds = {camera.source_kind for camera in self.cameras.values()}
        if kinds & {SourceKind.SIMULATOR, SourceKind.UPLOAD} or (kinds and self.source_kind is SourceKind.SIMULATOR):
            raise ValueError("further cameras are streams, GigE cameras, videos or folders, and a simulator has none")
        return self

    @property
    def all_cameras(self) -> dict[str, BayCamera]:
        return {MAIN_CAMERA: self, **self.cameras}
