"""What the routes share."""

from typing import Annotated, Any

from fastapi import Depends, HTTPException, Path, Request
from pydantic import BaseModel, Field

from ferrosight.plant import Plant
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


async def _station(plant: ThePlant, station_id: Annotated[str, Path(description="As in the configuration")]) -> Station:
    if station_id not in plant.stations:
        raise HTTPException(404, f"there is no such station; there are {', '.join(plant.stations)}")
    return plant.stations[station_id]


TheStation = Annotated[Station, Depends(_station)]


async def read_body(request: Request, limit_mb: int) -> bytes:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "send the file itself as the body, not a form: curl --data-binary @FILE")
    too_large = HTTPException(413, f"the body is over the limit of {limit_mb} MB")
    if int(request.headers.get("content-length", 0)) > limit_mb * 1e6:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit_mb * 1e6:
            raise too_large
    return bytes(body)
