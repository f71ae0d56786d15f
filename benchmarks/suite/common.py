"""What the parts share: inputs from the run's seed, clocks, and the table of figures."""

import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from ferrosight.arrays import Array
from ferrosight.simulation.optics import Optics, photograph
from ferrosight.simulation.pellets.beds import Bed, render
from ferrosight.simulation.pellets.belt import in_colour

ROOT = Path(__file__).parents[2]
DISC_B, MM_PER_PX = ROOT / "tests" / "data" / "disc-b.jpg", 0.29831
SMALL_PX, USUAL_PX, LARGE_PX = (608, 380), (1920, 1200), (4096, 3000)  # the first has a tenth of the second's pixels
FERROSIGHT = Path(sys.executable).with_name("ferrosight")
FIGURES = "figures.jsonl"

# A child's peak memory starts from its parent's, so a small process stands between.
_RUN_AND_MEASURE = """
import resource, subprocess, sys, time
began_s = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - began_s, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


class Cost(NamedTuple):
    wall_s: float
    peak_mb: float  # of the largest process


@dataclass(frozen=True)
class Bench:
    seed: int
    folder: Path  # scratch, which the run's parts share

    def report(
        self,
        work: str,
        value: float,
        unit: str,
        *,
        peak_mb: float | None = None,
        at_most: float | None = None,
        at_least: float | None = None,
    ) -> None:
        met = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
        aim = "".join(f"{sign} {limit:g}" for sign, limit in (("≤", at_most), ("≥", at_least)) if limit is not None)
        shown = f"{value:.0f}" if value >= 100 else f"{value:.3g}"
        memory = f"{peak_mb:.0f} MB" if peak_mb else ""
        line = f"{work:76} {shown:>7} {unit:8} {memory:>8}  {aim} {'' if met else 'MISSED'}".rstrip()
        print(line, flush=True)
        with (self.folder / FIGURES).open("a") as figures:
            print(json.dumps({"line": line, "aim": aim, "met": bool(met)}), file=figures)

    def fresh_bed(self, size_px: tuple[int, int] = USUAL_PX, number: int = 0) -> Array:
        """A deep simulated bed in RGB, at `MM_PER_PX`. Each is rendered once a run."""
        path = self.folder / f"bed-{size_px[0]}-{size_px[1]}-{number}.npy"
        if not path.exists():
            rng = np.random.default_rng([self.seed, number])
            scene = render(Bed(), size_px, MM_PER_PX, rng)
            np.save(path, in_colour(photograph(scene.radiance, Optics(), rng), scene.covered))
        return np.load(path)


def median_ms(jobs: dict[str, Callable[[], object]], rounds: int = 15) -> dict[str, float]:
    """In turns, so that a busy moment of the machine falls on all alike. A first round warms up, and is not counted."""
    times_s: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(1 + rounds):
        for name, job in jobs.items():
            began_s = time.perf_counter()
            job()
            times_s[name].append(time.perf_counter() - began_s)
    return {name: 1000 * statistics.median(each[1:]) for name, each in times_s.items()}


def command(*words: object, rounds: int = 1) -> Cost:
    """The median over cold processes. The command must succeed."""
    costs = []
    for _ in range(rounds):
        done = subprocess.run(
            [sys.executable, "-Sc", _RUN_AND_MEASURE, *map(str, words)], capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(done.stderr)
        costs.append([float(number) for number in done.stdout.split()])
    return Cost(*np.median(costs, axis=0).tolist())


def memory_mb(pid: int | str = "self", field: str = "VmHWM") -> float:
    """A process's peak resident memory; with `VmRSS`, its present."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def forget_peak(pid: int | str = "self") -> None:
    Path(f"/proc/{pid}/clear_refs").write_text("5")
