"""Readings, history and pictures."""

import asyncio
import math
import time
from datetime import UTC, datetime
from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import AwareDatetime, BaseModel, Field

from ferrosight.api.common import ThePlant, TheStation, binary, problems, read_body
from ferrosight.cameras.camera import Frame
from ferrosight.config.schema import SourceKind
from ferrosight.imaging.pictures import decode_picture, encode_jpeg
from ferrosight.pellets.distribution import Distribution, distribution_of
from ferrosight.pellets.drawing import draw_overlay
from ferrosight.quality import Quality, Reason
from ferrosight.stations.reading import Reading
from ferrosight.storage import history

MOST_PICTURE_MB, MOST_HISTORY_ENTRIES = 256, 5000

router = APIRouter(prefix="/v1/stations", tags=["stations"], responses=problems(_404="No such station"))
_JPEG = {200: binary("image/jpeg")}


class HistoryEntry(BaseModel):
    """The frames of one tick, minute or hour alone: never the rolling window, and never lab-corrected."""

    time: datetime = Field(description="Of a tick's newest frame, or the start of a minute or hour, UTC")
    span_s: int = Field(description="60 or 3600, and 0 for a tick, s")
    sequence: int | None = Field(description="Of a tick's reading, count")
    quality: Quality = Field(description="Of the frames; for a tick without any, of its reading")
    reason: Reason | None = Field(description="Why a tick's quality is not good")
    simulated: bool = Field(description="True when the pictures came from the simulator")
    setup: str = Field(description="As in a reading")
    distribution: Distribution | None = Field(description="Null when nothing was measured")


@router.get("")
async def all_readings(plant: ThePlant) -> list[Reading]:
    return [station.read() for station in plant.stations.values()]


@router.get("/{station_id}")
async def latest_reading(station: TheStation) -> Reading:
    return station.read()


@router.post(
    "/{station_id}/frames",
    openapi_extra={"requestBody": {"required": True, **binary("application/octet-stream")}},
    responses=problems(_409="Not an upload station", _413="Too large", _422="Not a whole picture", _429="Queue full"),
)
async def upload_frame(station: TheStation, request: Request) -> Reading:
    """The body is the picture file. The answer is the reading that includes it."""
    if station.setup.config.source_kind is not SourceKind.UPLOAD:
        raise HTTPException(409, 'this station has a source of its own; uploads need source = "upload"')
    content = await read_body(request, MOST_PICTURE_MB)
    return await asyncio.wrap_future(station.inbox.queue(Frame(partial(decode_picture, content))))


@router.get("/{station_id}/history")
def read_history(
    plant: ThePlant,
    station: TheStation,
    start: Annotated[AwareDatetime | None, Query(description="From this time on, with its offset")] = None,
    end: Annotated[AwareDatetime | None, Query(description="Before this time")] = None,
    limit: Annotated[int, Query(ge=1, le=MOST_HISTORY_ENTRIES, description="The newest so many, entries")] = 300,
) -> list[HistoryEntry]:
    """Oldest first."""
    period_s = (start.timestamp() if start else -math.inf, end.timestamp() if end else math.inf)
    with plant.database.transaction() as connection:
        entries = history.entries(connection, station.name, *period_s, limit)
    return [
        HistoryEntry(
            **vars(entry),
            time=datetime.fromtimestamp(entry.time_s, UTC),
            distribution=distribution_of(entry.tally, station.setup.config) if entry.tally else None,
        )
        for entry in entries
    ]


@router.get("/{station_id}/overlay.jpg", response_class=Response, responses=_JPEG)  # type: ignore[arg-type]
def overlay(station: TheStation) -> Response:
    """The last measured frame with its outlines. Its caption gives quality and age."""
    reading, frame = station.read(), station.last_frame
    if frame is None:
        raise HTTPException(404, "the station has had no picture yet")
    words = ["SIMULATED" * reading.simulated, station.name, reading.quality, reading.reason]
    caption = f"{'  '.join(word for word in words if word)}  {time.monotonic() - frame.taken_s:.0f} s old"
    drawn = draw_overlay(frame.picture, frame.measurement, caption, station.setup.config.region)
    return Response(encode_jpeg(drawn), media_type="image/jpeg")


@router.get("/{station_id}/evidence")
def list_evidence(station: TheStation) -> list[str]:
    """Names of kept frames, oldest first: the reading's sequence, its time, `alarm` or `doubtful`, and the cause."""
    return list(station.evidence.files())


@router.get("/{station_id}/evidence/{name}", response_class=Response, responses=_JPEG)  # type: ignore[arg-type]
def read_evidence(station: TheStation, name: str) -> Response:
    try:
        return Response(station.evidence.files()[name].read_bytes(), media_type="image/jpeg")
    except (KeyError, FileNotFoundError):
        raise HTTPException(404, "no such frame is kept") from None


@router.delete("/{station_id}/scenery", status_code=204)
def accept_view(station: TheStation) -> None:
    """Ends `camera_moved`: says that the scale and region still hold, and learns the scenery anew."""
    if station.knock_watch:
        station.knock_watch.forget()
