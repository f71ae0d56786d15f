"""Scale, region and model, for those that the configuration file leaves open."""

import re
from typing import Annotated, Self

import numpy as np
from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field, model_validator

from ferrosight.api.bodies import read_body
from ferrosight.api.common import AnyStation, ThePlant, binary, problems
from ferrosight.config.source import SourceKind
from ferrosight.errors import InputError
from ferrosight.imaging.calibration import Calibration
from ferrosight.imaging.region import Polygon
from ferrosight.pellets.alarms import AlarmLimits
from ferrosight.plant import Plant
from ferrosight.scrap.loads import MAIN_CAMERA
from ferrosight.scrap.rules import ONE_LINE
from ferrosight.stations.bay import Bay
from ferrosight.stations.settings import Key, Setting
from ferrosight.stations.station import Station
from ferrosight.storage import settings as stored
from ferrosight.storage.settings import Change

MOST_MODEL_MB, MOST_CHANGES = 512, 1000

router = APIRouter(
    prefix="/v1/stations/{station_id}/settings", tags=["settings"], responses=problems(_404="No such station or camera")
)
_REFUSALS = problems(_409="The configuration file sets it", _503="It cannot be stored")
_Number = Annotated[float, Field(strict=True)]
_Point = tuple[_Number, _Number]


async def _camera(
    station: AnyStation, camera: Annotated[str, Query(description="One of a bay's cameras")] = MAIN_CAMERA
) -> str:
    if camera not in station.feeds:
        raise HTTPException(404, f"there is no such camera; there are {', '.join(station.feeds)}")
    return camera


TheCamera = Annotated[str, Depends(_camera)]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Scale(_Request):
    """Either `mm_per_px`, or two points in the last picture and the length between them."""

    mm_per_px: _Number | None = Field(None, gt=0, description="At the material's surface, mm/px")
    points_px: tuple[_Point, _Point] | None = Field(None, description="Two [x, y] in the full picture, px")
    length_mm: _Number | None = Field(None, ge=1, le=1e6, description="Between the points, mm")

    @model_validator(mode="after")
    def _is_one_way(self) -> Self:
        if (self.mm_per_px is None) == (self.points_px is None) or (self.points_px is None) != (self.length_mm is None):
            raise ValueError("give either mm_per_px, or points_px and length_mm")
        return self


class Region(_Request):
    corners_px: Polygon = Field(description="In order around it, as [x, y] in the full picture, px")


class ModelInUse(BaseModel):
    name: str = Field(description="With its hash, as in each reading")
    task: str = Field(description="pellets, scrap or grades")
    classes: list[str] = Field(description="What it tells apart")
    trained_on: str = Field(description="In its card's words")
    simulated_only: bool = Field(description="True when it has seen no real picture")
    scores: dict[str, float] = Field(description="On pictures that were kept out of training; units are in the names")


class Settings(BaseModel):
    station: str = Field(description="The station's id")
    kind: str = Field(description="pellets or scrap")
    camera: str = Field(description="Whose scale and region these are")
    cameras: list[str] = Field(description="All of the station's")
    source_kind: SourceKind = Field(description="Of that camera")
    picture_px: tuple[int, int] | None = Field(description="Width and height of its last picture, px")
    revision: int = Field(description="As settings_revision in a reading, count")
    scale: Setting[Calibration] = Field(description="From a number, two points or a calibration file")
    region: Setting[Polygon] = Field(description="Corners of the part that is measured, px")
    model: Setting[ModelInUse] = Field(description="For all of the station's cameras")
    sieves_mm: list[float] | None = Field(None, description="From the file, mm; null for a bay")
    on_size_mm: tuple[float, float] | None = Field(None, description="From the file, mm; null for a bay")
    window_s: float | None = Field(None, description="From the file, s; null for a bay")
    alarms: AlarmLimits | None = Field(None, description="From the file; null for a bay")


@router.get("")
async def read_settings(station: AnyStation, camera: TheCamera) -> Settings:
    return _settings(station, camera)


@router.get("/history")
def settings_history(
    plant: ThePlant,
    station: AnyStation,
    limit: Annotated[int, Query(ge=1, le=MOST_CHANGES, description="The newest so many, changes")] = 100,
) -> list[Change]:
    """Newest first. Nothing is ever taken out of it."""
    with plant.database.transaction() as connection:
        return stored.history(connection, station.name, limit)


@router.put("/scale", responses=_REFUSALS)
def set_scale(plant: ThePlant, station: AnyStation, camera: TheCamera, scale: Scale) -> Settings:
    """It holds for the resolution of the last picture or, if there is none, of the first that is measured."""
    station.check_unlocked(Key.SCALE, camera)
    size_px = station.picture_px(camera)
    if scale.mm_per_px:
        calibration = Calibration(mm_per_px=scale.mm_per_px, size_px=size_px)
    elif size_px is None or scale.length_mm is None:
        raise InputError("no picture has come yet, so the points cannot be placed")
    else:
        calibration = Calibration.from_two_points(np.array(scale.points_px), scale.length_mm, size_px, None)
    station.set_scale(calibration, camera)
    return _changed(plant, station, camera)


@router.put("/calibration", responses=_REFUSALS)
def set_calibration(plant: ThePlant, station: AnyStation, camera: TheCamera, calibration: Calibration) -> Settings:
    """The body is the file that `ferrosight calibrate` wrote. It takes the place of the scale."""
    station.set_scale(calibration, camera)
    return _changed(plant, station, camera)


@router.put("/region", responses=_REFUSALS)
def set_region(plant: ThePlant, station: AnyStation, camera: TheCamera, region: Region) -> Settings:
    station.set_region(region.corners_px, camera)
    return _changed(plant, station, camera)


@router.put(
    "/model",
    openapi_extra={"requestBody": {"required": True, **binary("application/octet-stream")}},
    responses=_REFUSALS | problems(_413="Too large", _422="It does not load or run, and the old model stays"),
)
async def set_model(
    plant: ThePlant,
    station: AnyStation,
    request: Request,
    name: Annotated[str, Query(max_length=100, pattern=ONE_LINE, description="For readings to call it")] = "uploaded",
) -> Settings:
    """The body is the ONNX file. The old model measures on until the new one has loaded and warmed up."""
    station.check_unlocked(Key.MODEL)
    content = await read_body(request, MOST_MODEL_MB)
    await run_in_threadpool(station.set_model, re.sub(r"(?i)\.onnx$", "", name.strip()) or "uploaded", content)
    return await run_in_threadpool(_changed, plant, station, MAIN_CAMERA)


@router.delete("/{key}", responses=_REFUSALS)
def remove_setting(
    plant: ThePlant, station: AnyStation, camera: TheCamera, key: Annotated[Key, Path(description="What to remove")]
) -> Settings:
    """Back to the default: no scale, the whole picture, and the bundled model or a bay without one."""
    station.change(key, None, camera)
    return _changed(plant, station, camera)


def _changed(plant: Plant, station: Station | Bay, camera: str) -> Settings:
    if isinstance(station, Station):
        plant.lab.report(station)  # a correction holds only for the set-up that it was fitted for
    return _settings(station, camera)


def _settings(station: Station | Bay, camera: str) -> Settings:
    setup, feed, config = station.setup, station.feeds[camera], station.config
    model = setup.model and ModelInUse(name=setup.model.name, **dict(setup.model.card))
    return Settings(
        station=station.name,
        kind=config.kind,
        camera=camera,
        cameras=list(station.feeds),
        source_kind=feed.config.source_kind,
        picture_px=station.picture_px(camera),
        revision=station.revision,
        scale=setup.views[camera].scale,
        region=setup.views[camera].region,
        model=Setting[ModelInUse](**dict(setup.model_setting) | {"value": model}),
        **config.model_dump(include={"sieves_mm", "on_size_mm", "window_s", "alarms"}),
    )
