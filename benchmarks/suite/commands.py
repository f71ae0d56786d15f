"""`ferrosight measure` from a cold process: one picture, archives of pictures and video, resuming, and a cluster."""

import os
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
from ferrosight.imaging.pictures import encode_jpeg
from ferrosight.inference.device import usable_cores
from ferrosight.pellets.method import Method
from support.cluster import DaskCluster
from support.scenes import write_video

from suite.common import DISC_B, FERROSIGHT, LARGE_PX, MM_PER_PX, SMALL_PX, USUAL_PX, Bench, Cost, command, memory_mb

MEASURE = (FERROSIGHT, "measure", "--mm-per-px", MM_PER_PX)
FEW, MANY = 20, 200
_ROUNDS = 5
_BY_API = f"import ferrosight; ferrosight.PelletMeter(mm_per_px={MM_PER_PX}).measure({str(DISC_B)!r})"


def run(bench: Bench) -> None:
    os.environ["XDG_CACHE_HOME"] = str(bench.folder / "cache")  # for journals
    _cold_start(bench)
    _methods(bench)
    few, many = _archive(bench, FEW), _archive(bench, MANY)
    _tenfold(bench, "JPEG files", few, many)
    _tenfold(bench, "frames of H.264", _video(bench, FEW), _video(bench, MANY))
    _rate(bench, "files on one core", command(*MEASURE, many, "--jobs", 1))
    outputs = ("--json", "--csv", bench.folder / "all.csv", "--overlay", bench.folder / "overlays")
    _rate(bench, "files to JSON", command(*MEASURE, many, "--json"))
    _rate(bench, "files to JSON, CSV and overlays", command(*MEASURE, many, *outputs))
    _resuming(bench, many)
    _cluster(bench, few, many)


def _cold_start(bench: Bench) -> None:
    commands = {
        "import NumPy, OpenCV, Numba and ONNX Runtime": (sys.executable, "-c", "import numpy, cv2, numba, onnxruntime"),
        "measure disc-b": (*MEASURE, DISC_B),
        "measure disc-b --json": (*MEASURE, DISC_B, "--json"),
        "PelletMeter on disc-b": (sys.executable, "-c", _BY_API),
        "measure --help": (*MEASURE, "--help"),
    }
    # In turns, after a round that fills Numba's cache.
    rounds = [[command(*words) for words in commands.values()] for _ in range(1 + _ROUNDS)][1:]
    costs = [Cost(*map(statistics.median, zip(*each, strict=True))) for each in zip(*rounds, strict=True)]
    for work, cost in zip(commands, costs, strict=True):
        bench.report(f"cold process: {work}", cost.wall_s, "s", peak_mb=cost.peak_mb)
    slower_s = max(costs[1].wall_s, costs[2].wall_s)
    bench.report("cold process: measure against those imports", slower_s / costs[0].wall_s, "×", at_most=3)
    first = command("env", f"NUMBA_CACHE_DIR={bench.folder / 'no-cache'}", *MEASURE, DISC_B)
    bench.report("cold process: the first measure after installing", first.wall_s, "s", peak_mb=first.peak_mb)


def _jpeg(bench: Bench, size_px: tuple[int, int]) -> Path:
    path = bench.folder / f"measure-{size_px[0]}.jpg"
    path.write_bytes(encode_jpeg(bench.fresh_bed(size_px), 92))
    return path


def _methods(bench: Bench) -> None:
    pictures = {size_px: _jpeg(bench, size_px) for size_px in (SMALL_PX, LARGE_PX)}
    for method in Method:
        command(*MEASURE, pictures[SMALL_PX], "--method", method)  # fills Numba's cache
        for (width_px, height_px), path in pictures.items():
            cost = command(*MEASURE, path, "--method", method)
            work = f"cold process: measure by {method}, {width_px}×{height_px}"
            bench.report(work, cost.wall_s, "s", peak_mb=cost.peak_mb)


def _moving(bench: Bench, count: int) -> list[np.ndarray]:
    """Views of one bed that wraps around, 40 pixels apart."""
    twice, width_px = np.tile(bench.fresh_bed(), (1, 2, 1)), USUAL_PX[0]
    return [twice[:, left : left + width_px] for left in 40 * np.arange(count) % width_px]


def _archive(bench: Bench, count: int) -> Path:
    (folder := bench.folder / f"archive-{count}").mkdir()
    for number, picture in enumerate(_moving(bench, count)):
        (folder / f"{number}.jpg").write_bytes(encode_jpeg(picture, 92))
    return folder


def _video(bench: Bench, count: int) -> Path:
    return write_video(bench.folder / f"archive-{count}.mp4", "h264", _moving(bench, count))


def _rate(bench: Bench, work: str, cost: Cost, count: int = MANY) -> None:
    bench.report(f"measure {count} {work}", count / cost.wall_s, "a second", peak_mb=cost.peak_mb)


def _tenfold(bench: Bench, work: str, few: Path, many: Path, *options: object) -> None:
    small, large = (command(*MEASURE, path, *options) for path in (few, many))
    _rate(bench, work, small, FEW)
    _rate(bench, work, large)
    bench.report(f"measure ten times the {work}", large.wall_s / small.wall_s, "×", at_most=12)


def _resuming(bench: Bench, folder: Path) -> None:
    with subprocess.Popen([*map(str, MEASURE), folder, "--json"], stdout=subprocess.PIPE) as process:
        assert process.stdout and all(process.stdout.readline() for _ in range(MANY - 2))
        process.kill()
    journal_kb = sum(path.stat().st_size for path in (bench.folder / "cache").rglob("*.sqlite")) / 1e3
    _rate(bench, "files to JSON, resumed near the end", command(*MEASURE, folder, "--json"))
    bench.report("measure: the journal for each picture, with JSON", journal_kb / MANY, "kB")


def _cluster(bench: Bench, few: Path, many: Path) -> None:
    with DaskCluster(bench.folder / "cluster", usable_cores()) as cluster:
        command(*MEASURE, few, "--scheduler", cluster.address)  # until the workers have started and loaded
        _tenfold(bench, f"files on a local cluster of {cluster.workers}", few, many, "--scheduler", cluster.address)
        bench.report(
            "measure: a worker's peak memory", max(memory_mb(each.pid) for each in cluster.processes[1:]), "MB"
        )
