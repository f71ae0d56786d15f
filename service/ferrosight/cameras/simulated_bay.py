"""A camera over a simulated bay, where one wagon after another is unloaded."""

import itertools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ferrosight.cameras.camera import Frame, Frames
from ferrosight.simulation.scrap.crane import unloading
from ferrosight.simulation.scrap.loads import Cargo, Load, random_cargo, simulate_load


class BaySimulatorSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    seed: int = Field(0, ge=0, description="The same seed gives the same loads")
    lift_s: float = Field(8, ge=0.2, le=600, description="From one magnet lift to the next, s")


@dataclass(frozen=True)
class SimulatedBay:
    settings: BaySimulatorSettings
    fps: float
    first_load: int = 0  # so that a restart does not deliver the same pictures again
    on_arrival: Callable[[Cargo], None] = lambda _: None
    on_departure: Callable[[], None] = lambda: None

    def frames(self, stop: Event) -> Frames:
        # Drawing a load takes about a second, for which the camera must not fall silent.
        with ThreadPoolExecutor(1, "simulator") as painter:
            coming = painter.submit(self._load, self.first_load)
            for number in itertools.count(self.first_load + 1):
                cargo, load = coming.result()
                coming, due_s = painter.submit(self._load, number), time.monotonic()
                if stop.is_set():
                    return
                self.on_arrival(cargo)
                for shot in unloading(load, self.fps, self.settings.lift_s):
                    yield Frame(shot.picture.view)
                    due_s = max(due_s + 1 / self.fps, time.monotonic())
                    if stop.wait(due_s - time.monotonic()):
                        return
                self.on_departure()

    def _load(self, number: int) -> tuple[Cargo, Load]:
        rng = np.random.default_rng([self.settings.seed, number])
        cargo = random_cargo(rng)
        return cargo, simulate_load(int(rng.integers(2**31)), cargo)
