"""Try a picture with a station's model. Nothing is stored, and the station never sees the picture."""

import base64
from collections.abc import Callable
from dataclasses import replace
from threading import BoundedSemaphore
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from ferrosight.api.common import AnyStation, ThePlant, TheStation, binary, problems, read_body
from ferrosight.arrays import Array
from ferrosight.config.bay import COARSEST_BAY_MM_PER_PX
from ferrosight.imaging.calibration import Calibration
from ferrosight.imaging.pictures import decode_picture
from ferrosight.inference.card import GradesCard, PelletCard, ScrapCard
from ferrosight.inference.device import CPU
from ferrosight.pages import data_url
from ferrosight.pellets.analyser import Analyser
from ferrosight.pellets.distribution import Distribution, distribution_of
from ferrosight.pellets.picture_quality import COARSEST_MM_PER_PX
from ferrosight.quality import Quality, Reason
from ferrosight.scrap.drawing import colour_of, draw_layer
from ferrosight.scrap.findings import Rating
from ferrosight.scrap.loads import MAIN_CAMERA
from ferrosight.stations import viewer
from ferrosight.stations.bay import Bay
from ferrosight.stations.feed import Seen
from ferrosight.stations.inbox import Busy
from ferrosight.stations.models import Models

MOST_TRIAL_MB = 64
_OVERLAY_WIDTH_PX = 1280
_turn = BoundedSemaphore(1)  # more trials at once would take the processor from the stations

router = APIRouter(
    prefix="/v1/stations/{station_id}/trial",
    tags=["try a picture"],
    responses=problems(_404="No such station", _413="Too large", _429="Another picture is being tried"),
)
_PICTURE: dict[str, Any] = {"requestBody": {"required": True, **binary("application/octet-stream")}}


class PelletTrial(BaseModel):
    quality: Quality = Field(description="Of the picture; the interval shows how few pellets there were")
    reason: Reason | None = Field(description="Why quality is not good")
    detail: str | None = Field(description="The reason in words, with what to try")
    model: str = Field(description="Name and hash of the model, or 'watershed'")
    mm_per_px: float = Field(description="As given, mm/px")
    on_size_mm: tuple[float, float] = Field(description="The station's on-size band, mm")
    distribution: Distribution | None = Field(description="With no lab correction; null when quality is bad")
    overlay: str = Field(description="The picture with its outlines, as a data URL")


class GradeTrial(BaseModel):
    rating: Rating = Field(description="As of a layer, by the bay's rules")
    colours: dict[str, str] = Field(description="Of the classes in the overlay, as #rrggbb")
    overlay: str = Field(description="The picture with its mask and hazards, as a data URL")


@router.post("/pellets", openapi_extra=_PICTURE)
async def try_pellets(
    plant: ThePlant,
    station: TheStation,
    request: Request,
    mm_per_px: Annotated[float, Query(ge=0.01, le=COARSEST_MM_PER_PX, description="Of this picture, mm/px")],
    colour: Annotated[viewer.Colour, Query(description="Outlines by class or by size")] = viewer.Colour.CLASS,
) -> PelletTrial:
    """The body is the picture. All of it is measured, with the station's model, method and sieves."""
    source, config = station.setup.model_setting.value, station.config

    def measure(picture: Array) -> PelletTrial:
        model = Models(plant.database.folder).load(source, CPU, PelletCard)
        analyser = Analyser(Calibration(mm_per_px=mm_per_px), model, config.method)
        found, style = analyser.measure(picture), viewer.Style(MAIN_CAMERA, _OVERLAY_WIDTH_PX, colour)
        drawn = viewer.draw(Seen(0, picture, found), style, None, None, config.on_size_mm)
        return PelletTrial(
            quality=found.quality,
            reason=found.reason,
            detail=found.reason.advice if found.reason else None,
            model=analyser.model_name,
            mm_per_px=mm_per_px,
            on_size_mm=config.on_size_mm,
            distribution=distribution_of(found.tally, config),
            overlay=f"data:image/jpeg;base64,{base64.b64encode(drawn.jpeg).decode()}",
        )

    return await _try(request, measure)


@router.post("/grade", openapi_extra=_PICTURE, responses=problems(_409="The bay has no model"))
async def try_grade(
    plant: ThePlant,
    station: AnyStation,
    request: Request,
    mm_per_px: Annotated[
        float | None, Query(ge=0.01, le=COARSEST_BAY_MM_PER_PX, description="Of this picture, if known, mm/px")
    ] = None,
) -> GradeTrial:
    """The body is the picture. All of it is rated as one layer, with the bay's model and rules."""
    if not isinstance(station, Bay):
        raise HTTPException(404, "only a scrap bay gives grades")
    setup = station.setup
    if (source := setup.model_setting.value) is None:
        raise HTTPException(409, "this bay has no model yet: 'ferrosight train grades' makes one from graded loads")

    def rate(picture: Array) -> GradeTrial:
        model = Models(plant.database.folder).load(source, CPU, ScrapCard, GradesCard)
        rated = replace(setup.for_yard.rater, model=model).rate(picture, None, mm_per_px)
        return GradeTrial(
            rating=rated.rating,
            colours={name: colour_of(name) for name in rated.rating.area_pct or ()},
            overlay=data_url(draw_layer(picture, rated.rating, rated.mask, _OVERLAY_WIDTH_PX)),
        )

    return await _try(request, rate)


async def _try[AnswerT](request: Request, work: Callable[[Array], AnswerT]) -> AnswerT:
    """`work` loads a model of its own on the CPU: an odd picture must not exhaust a station's GPU."""
    content = await read_body(request, MOST_TRIAL_MB)
    if not _turn.acquire(blocking=False):
        raise Busy("another picture is being tried")
    try:
        return await run_in_threadpool(lambda: work(decode_picture(content)))
    finally:
        _turn.release()
