"""Scrap loads, their layers and their papers."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from ferrosight.api.common import ThePlant, binary, download, html_response, problems, read_body
from ferrosight.imaging.pictures import encode_jpeg
from ferrosight.scrap.drawing import colour_of, shrunk
from ferrosight.scrap.loads import (
    MAIN_CAMERA,
    MOST_LAYERS,
    Amendment,
    Delivery,
    Layer,
    Load,
    LoadStatus,
    LoadSummary,
    Missing,
    Ruling,
)
from ferrosight.scrap.report import loads_csv
from ferrosight.scrap.rules import Name
from ferrosight.scrap_classes import CLASS_NAMES, NOT_CARGO
from ferrosight.stations.yard import Yard
from ferrosight.stations.yard_exports import fit_for_training, load_report, training_zip
from ferrosight.storage.loads import Id, Search

MOST_LAYER_MB, MOST_LISTED, MOST_EXPORTED = 64, 1000, 50_000

router = APIRouter(
    prefix="/v1/loads",
    tags=["loads"],
    responses=problems(_404="No such load or layer", _409="Not in the load's present state", _503="Nothing was stored"),
)


async def _yard(plant: ThePlant) -> Yard:
    return plant.yard


TheYard = Annotated[Yard, Depends(_yard)]
LoadId = Annotated[Id, Path(description="The load's id")]
LayerId = Annotated[Id, Path(description="The layer's id")]
Width = Annotated[int | None, Query(ge=16, le=65_000, description="Shrink it to this width, px")]


class Page(Search):
    limit: int = Field(100, ge=1, le=MOST_LISTED, description="The newest so many, loads")


class TrainingSearch(Search):
    simulated: bool = Field(False, description="Also take simulated loads")


class Assignment(BaseModel):
    model_config = ConfigDict(extra="forbid")

    layer_ids: list[Id] = Field(min_length=1, max_length=MOST_LAYERS, description="Unassigned frames of the load's bay")


class Exclusion(BaseModel):
    model_config = ConfigDict(extra="forbid")

    excluded: bool = Field(strict=True, description="True for a picture that is no layer, such as one of the floor")


def _file(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: binary(media_type)}}


@router.post("", status_code=201)
def open_load(yard: TheYard, delivery: Delivery) -> Load:
    """A bay has one open load. The same request again gives the same load, whatever its state by then."""
    return yard.open(delivery)


@router.get("")
def list_loads(yard: TheYard, page: Annotated[Page, Query()]) -> list[LoadSummary]:
    """Newest first. The inspector's queue is `status=review&status=proposed`."""
    return yard.search(page, page.limit)


@router.get("/loads.csv", **_file("text/csv"))
def loads_as_csv(yard: TheYard, search: Annotated[Search, Query()]) -> Response:
    """Oldest first."""
    return Response(loads_csv(yard.export(search, MOST_EXPORTED)), headers=download("loads.csv"), media_type="text/csv")


@router.get("/training.zip", **_file("application/zip"))
def training_data(yard: TheYard, search: Annotated[TrainingSearch, Query()]) -> Response:
    """The layers of confirmed loads, in a folder for each grade. Unpack it for `ferrosight train grades`."""
    if not (loads := fit_for_training(yard.export(search, MOST_EXPORTED), search.simulated)):
        raise Missing(
            f"no {'' if search.simulated else 'real '}load that fits the search is {LoadStatus.CONFIRMED} yet"
        )
    return StreamingResponse(training_zip(yard, loads), headers=download("training.zip"), media_type="application/zip")


@router.get("/colours")
def class_colours(yard: TheYard) -> dict[str, str]:
    """Of each class in masks and overlays, as #rrggbb."""
    return {name: colour_of(name) for name in (*CLASS_NAMES, *yard.classes()) if name not in NOT_CARGO}


@router.get("/unassigned")
def unassigned_frames(
    yard: TheYard, bay: Annotated[str | None, Query(description="A scrap station's id")] = None
) -> list[Layer]:
    """Frames that came while their bay had no open load, oldest first."""
    return list(yard.unassigned(bay))


@router.delete("/unassigned/{layer_id}", status_code=204)
def discard_frame(yard: TheYard, layer_id: LayerId) -> None:
    yard.discard(layer_id)


@router.patch("/layers/{layer_id}")
def exclude_layer(yard: TheYard, layer_id: LayerId, exclusion: Exclusion) -> Layer:
    """While its load is open. The picture stays in the report, and its alarms stand."""
    return yard.exclude(layer_id, exclusion.excluded)


@router.get("/layers/{layer_id}/picture.jpg", **_file("image/jpeg"))
def layer_picture(yard: TheYard, layer_id: LayerId, width_px: Width = None) -> Response:
    """With no width, an uploaded JPEG file comes back byte for byte."""
    pictures, layer = yard.pictures, yard.layer(layer_id)
    jpeg = encode_jpeg(shrunk(pictures.preview(layer, width_px), width_px)) if width_px else pictures.jpeg(layer_id)
    return Response(jpeg, media_type="image/jpeg")


@router.get("/layers/{layer_id}/overlay.jpg", **_file("image/jpeg"))
def layer_overlay(yard: TheYard, layer_id: LayerId, width_px: Width = None) -> Response:
    """With its classes, its region and its hazards."""
    return Response(encode_jpeg(yard.overlay(layer_id, width_px)), media_type="image/jpeg")


@router.get("/layers/{layer_id}/mask.png", **_file("image/png"))
def layer_mask(yard: TheYard, layer_id: LayerId) -> Response:
    """Stretch it over the picture. Its values are the model's class numbers, and 255 beyond the region."""
    if (mask := yard.mask(layer_id)) is None:
        raise Missing(f"layer {layer_id} has no mask")
    return Response(mask, media_type="image/png")


@router.get("/{load_id}")
def read_load(yard: TheYard, load_id: LoadId) -> Load:
    return yard.load(load_id)


@router.patch("/{load_id}")
def amend_load(yard: TheYard, load_id: LoadId, amendment: Amendment) -> Load:
    """Weights and particulars at any time, and regions while it is open. A new region rates its layers again."""
    return yard.amend(load_id, amendment)


@router.post(
    "/{load_id}/layers",
    status_code=201,
    openapi_extra={"requestBody": {"required": True, **binary("application/octet-stream")}},
    responses=problems(_413="Too large", _422="Not a whole picture; the load is unchanged", _429="Queue full"),
)
async def add_layer(
    yard: TheYard,
    load_id: LoadId,
    request: Request,
    name: Annotated[str, Query(max_length=255, description="The file's, to name it if it is refused")] = "the upload",
    camera: Annotated[Name, Query(description="Whose region and scale apply")] = MAIN_CAMERA,
) -> Layer:
    """The body is the picture file. Send layers from the top down. The same picture again gives the same layer."""
    return await run_in_threadpool(yard.add_layer, load_id, await read_body(request, MOST_LAYER_MB), name, camera)


@router.post("/{load_id}/assignments")
def assign_frames(yard: TheYard, load_id: LoadId, assignment: Assignment) -> Load:
    """While it is open. Frames take their places by the time that they arrived."""
    return yard.assign(load_id, assignment.layer_ids)


@router.post("/{load_id}/close")
def close_load(yard: TheYard, load_id: LoadId) -> Load:
    """Fixes the verdict. Closing again changes nothing."""
    return yard.close(load_id)


@router.post("/{load_id}/decisions", status_code=201)
def decide(yard: TheYard, load_id: LoadId, ruling: Ruling) -> Load:
    """Confirms, grades, overrides or rejects a closed load. The verdict and earlier decisions are kept."""
    return yard.decide(load_id, ruling)


@router.get("/{load_id}/report.html", response_class=HTMLResponse)
def report(plant: ThePlant, load_id: LoadId) -> HTMLResponse:
    """One printable file, with its pictures."""
    return html_response(load_report(plant.yard, load_id, plant.config.server.timezone))
