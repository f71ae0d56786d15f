"""Phase analysis of micrographs. It runs in a child process of low priority, so that stations keep their pace."""

from pathlib import Path
from tempfile import TemporaryDirectory
from threading import BoundedSemaphore
from typing import Annotated, Literal

import anyio
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from ferrosight.api.child import in_child
from ferrosight.api.common import ThePlant, binary, csv_response, html_response, problems, stream_body
from ferrosight.errors import InputError
from ferrosight.micrographs.options import Options
from ferrosight.micrographs.reports import csv_rows, html_report
from ferrosight.micrographs.results import Analysis
from ferrosight.micrographs.upload import analyse_upload
from ferrosight.stations.inbox import Busy

MOST_UPLOAD_MB = 1000  # over an uncompressed 16-bit colour mosaic of the largest size
_places = BoundedSemaphore(4)  # for requests that upload, wait or run; each holds a file on disk

router = APIRouter(prefix="/v1/phases", tags=["micrographs"])


class Question(Options):
    model: str | None = Field(None, description="The name of a configured model; without one, grey levels are split")
    name: str = Field("upload", max_length=200, description="What to call a single picture in the answer")
    overlay: bool = Field(False, description="Add each field's overlay to the JSON")
    format: Literal["json", "csv", "html"] = Field("json", description="Of the answer")


@router.get("/models")
def list_phase_models(plant: ThePlant) -> list[str]:
    """The names under `[phases.models]` in the configuration."""
    return list(plant.config.phases.models)


@router.post(
    "",
    response_model=Analysis,
    openapi_extra={"requestBody": binary("image/*", "application/zip")},
    responses={
        200: {"content": {"text/csv": {}, "text/html": {}}},
        **problems(
            _413="Too large", _415="A form, not a file", _429="Others are waiting", _503="The analysis was ended"
        ),
    },
)
async def analyse_phases(
    plant: ThePlant, question: Annotated[Question, Query()], request: Request
) -> Analysis | Response:
    """The body is a micrograph, or a ZIP of the fields of one specimen. Nothing is stored."""
    models = plant.config.phases.models
    if question.model is not None and question.model not in models:
        raise InputError(f"model: there is no such model; there are {', '.join(models) or 'none in [phases.models]'}")
    model = None if question.model is None else models[question.model]
    options = Options.model_validate(question.model_dump(include=set(Options.model_fields)))
    if not _places.acquire(blocking=False):
        raise Busy("other micrographs are being analysed")
    try:
        with TemporaryDirectory() as folder:
            file, with_overlays = Path(folder, "upload"), question.overlay or question.format == "html"
            async with await anyio.open_file(file, "wb") as spool:
                async for chunk in stream_body(request, MOST_UPLOAD_MB):
                    await spool.write(chunk)
            analysis = await in_child(analyse_upload, file, question.name, model, options, with_overlays)
    finally:
        _places.release()
    if question.format == "csv":
        return csv_response(csv_rows(analysis), "phases.csv")
    return html_response(html_report(analysis)) if question.format == "html" else analysis
