"""Readings, uploads and kept frames."""

import asyncio
from concurrent.futures import Future
from functools import partial
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response

from ferrosight.api.common import AnyStation, ThePlant, TheStation, binary, problems, read_body
from ferrosight.cameras.camera import Frame
from ferrosight.imaging.pictures import decode_picture
from ferrosight.stations.reading import AnyReading

MOST_PICTURE_MB = 256

router = APIRouter(prefix="/v1/stations", tags=["stations"], responses=problems(_404="No such station"))
_JPEG = {200: binary("image/jpeg")}


class JsonText(Response):
    media_type = "application/json"


@router.get("")
async def all_readings(plant: ThePlant) -> list[AnyReading]:
    return [station.read() for station in plant.all_stations.values()]


@router.get("/{station_id}")
async def latest_reading(station: AnyStation) -> AnyReading:
    return station.read()


@router.get("/{station_id}/plc", response_class=JsonText)
async def flat_reading(plant: ThePlant, station: AnyStation) -> Response:
    """Numbers only, in a fixed order and under 254 characters. `ferrosight registers` explains each."""
    return JsonText(plant.plc[station.name].text())


@router.post(
    "/{station_id}/frames",
    openapi_extra={"requestBody": {"required": True, **binary("application/octet-stream")}},
    responses=problems(_409="Not an upload station", _413="Too large", _422="Not a whole picture", _429="Queue full"),
)
async def upload_frame(station: AnyStation, request: Request) -> AnyReading:
    """The body is the picture file. The answer is the reading that includes it."""
    if not station.takes_uploads:
        raise HTTPException(409, 'this station has a source of its own; uploads need source = "upload"')
    content = await read_body(request, MOST_PICTURE_MB)
    measured: Future[Any] = station.upload(Frame(partial(decode_picture, content)))
    reading: AnyReading = await asyncio.wrap_future(measured)
    return reading


@router.get("/{station_id}/evidence")
def list_evidence(station: AnyStation) -> list[str]:
    """Names of kept frames, oldest first: the reading's sequence, its time, `alarm` or `doubtful`, and the cause."""
    return list(station.evidence.files())


@router.get("/{station_id}/evidence/{name}", response_class=Response, responses=_JPEG)  # type: ignore[arg-type]
def read_evidence(station: AnyStation, name: str) -> Response:
    try:
        return Response(station.evidence.files()[name].read_bytes(), media_type="image/jpeg")
    except KeyError, FileNotFoundError:
        raise HTTPException(404, "no such frame is kept") from None


@router.delete("/{station_id}/scenery", status_code=204)
def accept_view(station: TheStation) -> None:
    """Ends `camera_moved`: says that the scale and region still hold, and learns the scenery anew."""
    if station.knock_watch:
        station.knock_watch.forget()
