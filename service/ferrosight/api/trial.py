"""Try a picture with a station's model, apart from the station."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1/stations", tags=["try a picture"])
