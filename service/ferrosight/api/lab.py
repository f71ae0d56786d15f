"""Sieve samples, and corrections."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from ferrosight.api.common import ThePlant, TheStation, binary, problems, read_body
from ferrosight.pellets.lab.samples import Sample
from ferrosight.pellets.lab.sheets import SheetOptions, read_sheet
from ferrosight.stations.lab_desk import LabReport

MOST_SHEET_MB = 10
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

router = APIRouter(prefix="/v1", tags=["lab"], responses=problems(_422="The cause is named, and nothing has changed"))


class StoredSample(BaseModel):
    id: int = Field(description="For deleting it")
    sample: Sample = Field(description="As it was understood: a passing curve, in UTC")


def _store(plant: ThePlant, samples: list[Sample]) -> list[StoredSample]:
    return [StoredSample(id=sample_id, sample=sample) for sample_id, sample in plant.lab.add(samples).items()]


@router.post("/lab/samples", status_code=201)
def add_sample(plant: ThePlant, sample: Sample) -> StoredSample:
    """It replaces a sample of the same stations and time."""
    return _store(plant, [sample])[0]


@router.post("/lab/sheets", status_code=201, openapi_extra={"requestBody": binary("text/csv", _XLSX)})
async def add_sheet(plant: ThePlant, options: Annotated[SheetOptions, Query()], request: Request) -> list[StoredSample]:
    """The body is the lab's CSV or xlsx file."""
    content, options.timezone = await read_body(request, MOST_SHEET_MB), options.timezone or plant.lab.timezone
    return await run_in_threadpool(lambda: _store(plant, read_sheet(content, options)))


@router.delete("/lab/samples/{sample_id}", status_code=204, responses=problems(_404="No such sample"))
def remove_sample(plant: ThePlant, sample_id: Annotated[int, Path(ge=1, lt=2**63)]) -> None:
    if not plant.lab.remove(sample_id):
        raise HTTPException(404, "there is no such sample")


@router.get("/stations/{station_id}/lab")
def camera_against_lab(plant: ThePlant, station: TheStation) -> LabReport:
    return plant.lab.report(station)


@router.put("/stations/{station_id}/lab/correction")
def switch_correction_on(plant: ThePlant, station: TheStation) -> LabReport:
    """Applies the present proposal, until it is switched off or the set-up changes."""
    return plant.lab.switch(station, on=True)


@router.delete("/stations/{station_id}/lab/correction")
def switch_correction_off(plant: ThePlant, station: TheStation) -> LabReport:
    return plant.lab.switch(station, on=False)
