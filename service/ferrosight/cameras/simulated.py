"""A camera over a simulated belt."""

import time
from dataclasses import dataclass
from threading import Event
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from ferrosight.cameras.camera import Frame, Frames
from ferrosight.simulation.pellets.beds import Bed
from ferrosight.simulation.pellets.belt import Belt
from ferrosight.simulation.pellets.shapes import Material

MM_PER_PX = 0.4
SIZE_PX = (1024, 640)
_LAYERS = {"deep": 2.6, "sparse": 0.4, "empty": 0.0}


class SimulatorSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    bed: Literal["deep", "sparse", "empty"] = Field("deep", description="How much is on the belt")
    median_mm: float = Field(12, ge=6, le=20, description="Median size by number, mm")
    speed_mm_s: float = Field(80, ge=0, le=1000, description="Belt speed, mm/s; 0 is a stopped belt")
    seed: int = Field(0, ge=0, description="The same seed gives the same pellets")


@dataclass(frozen=True)
class SimulatedCamera:
    settings: SimulatorSettings
    mm_per_px: float
    fps: float

    def frames(self, stop: Event) -> Frames:
        bed = Bed(Material(median_mm=self.settings.median_mm), layers=_LAYERS[self.settings.bed])
        belt = Belt(bed, SIZE_PX, self.mm_per_px, self.settings.seed)
        # Travel is counted in frames: by the clock, one slow drawing would skip to another that is not ready either.
        due_s, travel_mm = time.monotonic(), 0.0
        while not stop.wait(due_s - time.monotonic()):
            yield Frame(belt.picture_at(travel_mm).view)
            travel_mm += self.settings.speed_mm_s / self.fps
            due_s = max(due_s + 1 / self.fps, time.monotonic())
