"""The FastAPI application."""

from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse

from ferrosight.api import health, lab, stations
from ferrosight.api.common import problems
from ferrosight.api.guard import Guard
from ferrosight.errors import InputError, describe_problem
from ferrosight.plant import Plant
from ferrosight.stations.inbox import Busy
from ferrosight.storage.database import StorageError

_STATUS_OF: dict[type[Exception], int] = {InputError: 422, RequestValidationError: 422, Busy: 429, StorageError: 503}


def create_app(plant: Plant) -> FastAPI:
    """The caller starts and stops the plant."""
    app = FastAPI(
        title="Ferrosight",
        version=version("ferrosight"),
        summary="Pellet size distributions by mass, live from cameras.",
        redoc_url=None,
        responses=problems(_422="The cause is named"),
    )
    app.state.plant = plant
    app.add_middleware(Guard, listens_on=plant.config.server.host)
    for module in (stations, lab, health):
        app.include_router(module.router)
    app.add_api_route("/", lambda: RedirectResponse("/docs"), include_in_schema=False)
    for kind in _STATUS_OF:
        app.add_exception_handler(kind, _explain)
    return app


async def _explain(_: Request, error: Exception) -> JSONResponse:
    """FastAPI's own answer echoes the input, and fails on a NaN in it."""
    status = next(status for kind, status in _STATUS_OF.items() if isinstance(error, kind))
    is_invalid = isinstance(error, RequestValidationError)
    detail = "; ".join(map(describe_problem, error.errors())) if is_invalid else str(error)  # type: ignore[attr-defined]
    return JSONResponse({"detail": detail}, status, {"Retry-After": "1"} if status in (429, 503) else None)
