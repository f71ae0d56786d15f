"""What a station's camera sees."""

import time
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from ferrosight.api.common import AnyStation, TheStation, binary, problems
from ferrosight.api.settings import TheCamera
from ferrosight.stations import viewer
from ferrosight.stations.bay import Bay
from ferrosight.stations.commissioning import Sign
from ferrosight.stations.pellet_publisher import Histogram
from ferrosight.stations.station import Station
from ferrosight.stations.viewer import Colour, Style, next_width_px

router = APIRouter(prefix="/v1/stations/{station_id}", tags=["pictures"], responses=problems(_404="No such station"))
_JPEG: dict[int | str, dict[str, Any]] = {200: binary("image/jpeg"), 204: {"description": "No picture has come yet"}}

Width = Annotated[
    int | None,
    Query(ge=1, le=65_000, description=f"Rounded up to one of {viewer.WIDTHS_PX} or the full width, px"),
]


class Commissioning(BaseModel):
    camera: str = Field(description="Whose picture is judged")
    picture_px: tuple[int, int] | None = Field(description="Width and height, px; null before any picture")
    age_s: float | None = Field(description="Of the picture, s")
    signs: list[Sign] = Field(description="Empty before any picture")


@router.get("/frame.jpg", response_class=Response, responses=_JPEG)
def frame(station: AnyStation, camera: TheCamera, width_px: Width = None) -> Response:
    """The last frame, bare. The headers X-Picture-Width-Px, X-Picture-Height-Px and X-Frame-Age-S describe it."""
    return _picture(station, Style(camera, next_width_px(width_px)))


@router.get("/overlay.jpg", response_class=Response, responses=_JPEG)
def overlay(
    station: AnyStation,
    camera: TheCamera,
    width_px: Width = None,
    colour: Annotated[Colour, Query(description="Outlines by class, or by the on-size band")] = Colour.CLASS,
    caption: Annotated[bool, Query(description="Write quality, age and the legend on it")] = True,
) -> Response:
    """The last frame with its region and outlines. A bay's caption says why the frame is no layer."""
    return _picture(station, Style(camera, next_width_px(width_px), colour, caption))


@router.get("/commissioning")
def commissioning(station: AnyStation, camera: TheCamera) -> Commissioning:
    """Focus, exposure and pixels per pellet of the last frame, with advice. It needs no scale."""
    if (seen := station.shown(camera)) is None:
        return Commissioning(camera=camera, picture_px=None, age_s=None, signs=[])
    return Commissioning(camera=camera, picture_px=seen.size_px, age_s=seen.age_s, signs=station.signs(camera))


@router.get("/histogram")
async def histogram(station: TheStation) -> Histogram | None:
    """Null whenever the reading has no distribution."""
    return station.publisher.histogram()


def _picture(station: Station | Bay, style: Style) -> Response:
    reading, feed = station.read(), station.feeds[style.camera]
    if (seen := station.shown(style.camera)) is None:
        return Response(status_code=204)
    region_px, is_bay = station.region_px(style.camera), isinstance(station, Bay)
    words = ["SIMULATED" * reading.simulated, station.name, reading.quality, reading.reason]
    words += [str(seen.result)] if is_bay and seen.result not in (None, reading.reason) else []
    caption = f"{'  '.join(word for word in words if word)}  {seen.age_s:.0f} s old" if style.has_caption else None
    on_size_mm = station.config.on_size_mm if isinstance(station, Station) else None
    # An upload must show at once; a live camera's frames come faster than anyone looks.
    urgent = (reading.setup, reading.quality, region_px, None if feed.config.is_live else seen.taken_s)
    drawn = station.viewer.show(
        style, urgent, (seen.taken_s, caption), lambda: viewer.draw(seen, style, caption, region_px, on_size_mm)
    )
    facts = {"Picture-Width-Px": drawn.size_px[0], "Picture-Height-Px": drawn.size_px[1]}
    headers = {f"X-{name}": str(value) for name, value in facts.items()}
    return Response(
        drawn.jpeg,
        headers=headers | {"X-Frame-Age-S": f"{time.monotonic() - drawn.taken_s:.3f}"},
        media_type="image/jpeg",
    )
