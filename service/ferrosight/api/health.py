"""How the service itself is doing."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from ferrosight.api.common import ThePlant, problems
from ferrosight.api.guard import Access, access_of
from ferrosight.outputs.metrics import exposition
from ferrosight.plant import Status

router = APIRouter(tags=["service"])


@router.get("/healthz", response_class=PlainTextResponse, responses=problems(_503="Restart the service"))
async def liveness(plant: ThePlant) -> str:
    if plant.illness:
        raise HTTPException(503, plant.illness)
    return "ok"


@router.get("/readyz", response_class=PlainTextResponse, responses=problems(_503="Starting, stopping or ill"))
async def readiness(plant: ThePlant) -> str:
    """Ready once the models are warm. A camera that is down shows in its station's quality, not here."""
    if plant.illness or not plant.is_ready:
        raise HTTPException(503, plant.illness or "not running")
    return "ok"


@router.get("/v1/status")
async def status(plant: ThePlant) -> Status:
    return plant.status()


@router.get("/v1/access")
async def access(plant: ThePlant, request: Request) -> Access:
    """What the token that was sent allows. It needs none itself."""
    return access_of(request.scope, plant.config.access)


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(plant: ThePlant) -> Response:
    now = plant.status()
    service = {
        "healthy": ("0 when only a restart helps", float(plant.illness is None)),
        "history_waiting": ("Writes held in memory until the database takes them", now.history_waiting),
        "history_up": ("1 while history is being written", float(now.history_fault is None)),
        "history_lost_total": ("Writes given up because too many were waiting", now.history_lost),
    }
    if plant.config.redis:
        service["redis_up"] = ("1 while Redis is being written", now.redis_fault is None)
    return Response(exposition(plant.all_stations.values(), service), media_type=CONTENT_TYPE_PLAIN_0_0_4)
