"""Those who hand pictures over, and note each that was accepted."""

import hashlib
import itertools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event, Lock

import httpx2
import numpy as np
from ferrosight.arrays import Array
from ferrosight.imaging.pictures import encode_jpeg

from soaking.chaos import Fault
from soaking.record import Record

_BURST_EVERY, _BURST = 40, 14  # more at once than a station queues
_KEPT_FILES, _LAYERS_IN_A_LOAD = 120, 5


class Sender:
    """Takes a step each period, except while it is held."""

    def __init__(self, step: Callable[[int], None], period_s: float) -> None:
        self._step, self._period_s, self._turn = step, period_s, Lock()
        self.silence = Fault("silent", self._turn.acquire, self._turn.release)

    def __call__(self, stop: Event) -> None:
        for number in itertools.count(1):
            with self._turn:
                self._step(number)
            if stop.wait(self._period_s):
                return


def uploads(http: httpx2.Client, pictures: dict[int, bytes], record: Record) -> Sender:
    """`pictures` are by their number of pellets."""
    coming = itertools.cycle(pictures)

    def post(pellets: int) -> int:
        return http.post("/v1/stations/upload/frames", content=pictures[pellets]).status_code

    def step(number: int) -> None:
        batch = list(itertools.islice(coming, 1 if number % _BURST_EVERY else _BURST))
        with ThreadPoolExecutor(len(batch)) as pool:
            for pellets, status in zip(batch, pool.map(post, batch), strict=True):
                if status == 200:
                    record.sent["upload"][pellets] += 1
                elif status == 429:
                    record.refused += 1
                else:
                    record.errors.append(f"an upload got {status}")

    return Sender(step, 1)


def files(folder: Path, pictures: dict[int, bytes], record: Record) -> Sender:
    """Some are written slowly, under their final name. Old ones are cleared away."""
    coming = itertools.cycle(pictures)

    def step(number: int) -> None:
        content = pictures[pellets := next(coming)]
        with (folder / f"{number}.jpg").open("wb", buffering=0) as file:
            file.write(content[: len(content) // 2])
            time.sleep(0 if number % 7 else 1)
            file.write(content[len(content) // 2 :])
        record.sent["folder"][pellets] += 1
        (folder / f"{number - _KEPT_FILES}.jpg").unlink(missing_ok=True)

    return Sender(step, 1)


def layers(http: httpx2.Client, pictures: list[Array], record: Record) -> Sender:
    """Loads are opened, filled and closed. Every third layer is sent twice, as after a lost answer."""

    def step(number: int) -> None:
        ticket, place = divmod(number, _LAYERS_IN_A_LOAD)
        load = http.post("/v1/loads", json={"bay": "bay", "ticket": f"T{ticket}"}).raise_for_status().json()["id"]
        picture = pictures[number % len(pictures)].copy()
        picture[:16, :16] = np.random.default_rng(number).integers(0, 256, (16, 16, 1))
        content = encode_jpeg(picture)
        for _ in range(1 if number % 3 else 2):
            http.post(f"/v1/loads/{load}/layers", content=content).raise_for_status()
        record.sent["bay"][load, hashlib.sha256(content).hexdigest()] += 1
        if place == _LAYERS_IN_A_LOAD - 1:
            http.post(f"/v1/loads/{load}/close").raise_for_status()

    return Sender(step, 5)
