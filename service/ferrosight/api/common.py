"""What the routes share."""

from collections.abc import Iterable
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, HTTPException, Path, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field

from ferrosight.api.bodies import read_body as read_body
from ferrosight.api.bodies import stream_body as stream_body
from ferrosight.csv_text import csv_text
from ferrosight.plant import Plant
from ferrosight.stations.bay import Bay
from ferrosight.stations.station import Station


class Problem(BaseModel):
    detail: str = Field(description="What is wrong, in words")


def problems(**by_status: str) -> dict[int | str, dict[str, Any]]:
    """For OpenAPI: `problems(_404="No such station")`."""
    return {int(status[1:]): {"model": Problem, "description": text} for status, text in by_status.items()}


def binary(*media_types: str) -> dict[str, Any]:
    return {"content": {kind: {"schema": {"type": "string", "format": "binary"}} for kind in media_types}}


async def _plant(request: Request) -> Plant:
    plant: Plant = request.app.state.plant
    return plant


ThePlant = Annotated[Plant, Depends(_plant)]


async def _any_station(
    plant: ThePlant, station_id: Annotated[str, Path(description="As in the configuration")]
) -> Station | Bay:
    if station_id not in plant.all_stations:
        raise HTTPException(404, f"there is no such station; there are {', '.join(plant.all_stations)}")
    return plant.all_stations[station_id]


AnyStation = Annotated[Station | Bay, Depends(_any_station)]


async def _pellet_station(station: AnyStation) -> Station:
    if not isinstance(station, Station):
        raise HTTPException(404, "only a pellet station has this; a scrap bay's records are under /v1/loads")
    return station


TheStation = Annotated[Station, Depends(_pellet_station)]


def download(file_name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{quote(file_name, safe="")}"'}


def csv_response(rows: Iterable[Iterable[object]], file_name: str) -> Response:
    return Response(csv_text(rows), headers=download(file_name), media_type="text/csv")


def html_response(text: str) -> HTMLResponse:
    """For a report, which has no script and fetches nothing."""
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    return HTMLResponse(text, headers={"Content-Security-Policy": policy})
