"""The FastAPI application."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from ferrosight.api import health, history, lab, loads, phases, pictures, settings, stations, trial
from ferrosight.api.bodies import BodyLimits
from ferrosight.api.common import problems
from ferrosight.api.guard import Guard, is_public
from ferrosight.errors import InputError, describe_problem
from ferrosight.inference.model import DeviceFailure
from ferrosight.plant import Plant
from ferrosight.scrap.loads import Conflict, Missing
from ferrosight.stations.inbox import Busy
from ferrosight.storage.database import StorageError
from ferrosight.web import page

_ROUTERS = (
    stations.router,
    history.router,
    lab.router,
    loads.router,
    phases.router,
    trial.router,
    settings.router,
    pictures.router,
    health.router,
    page.router,
)
_STATUS_OF: dict[type[Exception], int] = {
    ClientDisconnect: 400,
    Missing: 404,
    Conflict: 409,
    InputError: 422,
    RequestValidationError: 422,
    Busy: 429,
    StorageError: 503,
    DeviceFailure: 503,
}


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Tokens are checked before any route, so FastAPI cannot know of them."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for path, operations in schema["paths"].items():
            for method, operation in operations.items():
                operation["security"] = [] if is_public(method.upper(), path) else [{"token": []}]
        return schema


def create_app(plant: Plant) -> FastAPI:
    """The caller starts and stops the plant."""
    app = _Api(
        title="Ferrosight",
        version=version("ferrosight"),
        summary="Pellet sizes and scrap loads, live from cameras.",
        docs_url=None,  # the page has a reference that needs no internet
        redoc_url=None,
        redirect_slashes=False,
        responses=problems(_401="No valid token", _403="Not with this token, or from there", _422="The cause is named"),
    )
    app.state.plant = plant
    app.add_middleware(BodyLimits)
    app.add_middleware(Guard, config=plant.config.access)
    for router in _ROUTERS:
        app.include_router(router)
    for kind in _STATUS_OF:
        app.add_exception_handler(kind, _explain)
    return app


async def _explain(_: Request, error: Exception) -> JSONResponse:
    """FastAPI's own answer echoes the input, and fails on a NaN in it."""
    status = next(_STATUS_OF[kind] for kind in type(error).__mro__ if kind in _STATUS_OF)
    is_invalid = isinstance(error, RequestValidationError)
    detail = "; ".join(map(describe_problem, error.errors())) if is_invalid else str(error)  # type: ignore[attr-defined]
    detail = detail.encode(errors="replace").decode()  # JSON may bring in half a surrogate pair
    return JSONResponse({"detail": detail}, status, {"Retry-After": "1"} if status in (429, 503) else None)
