"""The settings of a run, and the work on one picture. Threads, a cluster's workers and the Python API all do this."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ferrosight.archive.result import PelletResult
from ferrosight.arrays import Array
from ferrosight.imaging.calibration import Calibration
from ferrosight.imaging.pictures import encode_jpeg
from ferrosight.imaging.region import Polygon
from ferrosight.inference.device import AUTO
from ferrosight.pellets.analyser import Analyser, model_for
from ferrosight.pellets.distribution import Sieving
from ferrosight.pellets.drawing import draw_overlay
from ferrosight.pellets.method import Method

Load = Callable[[], Array]


class Done(NamedTuple):
    result: PelletResult
    overlay_jpeg: bytes | None = None


@dataclass(frozen=True)
class Job:
    calibration: Calibration
    sieving: Sieving
    method: Method = Method.STAR
    model: Path | None = None
    region_px: Polygon | None = None
    device: str = AUTO
    lists_pellets: bool = True
    draws: bool = False


class Meter:
    """A job with its model loaded. Threads may share one."""

    def __init__(self, job: Job, threads: int | None = None) -> None:
        model = model_for(job.method, job.model, threads, job.device)
        self.job, self.analyser = job, Analyser(job.calibration, model, job.method, job.region_px)

    def measure(self, load: Load) -> Done:
        job, picture = self.job, load()
        measurement = self.analyser.measure(picture)
        result = PelletResult.of(measurement, self.analyser, job.sieving, job.lists_pellets)
        if not job.draws:
            return Done(result)
        caption, found = f"{result.quality} {result.reason or ''}".strip(), result.distribution
        caption += f"   D50 {found.d50_mm:.1f} mm   on size {found.on_size_pct:.0f}%" if found else ""
        return Done(result, encode_jpeg(draw_overlay(picture, measurement, caption, job.region_px)))


def program_digest() -> str:
    """Of the source, since two installs from git may differ under one version number."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    return hashlib.sha256("".join(path.read_text("utf-8") for path in sources).encode()).hexdigest()
