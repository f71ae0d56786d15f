"""Our whole measurement beside other programs' networks, on the same cores. `make bench` installs them."""

import statistics
import subprocess
import time
from functools import partial

import cv2
import numpy as np
from ferrosight.arrays import Array
from ferrosight.imaging.calibration import Calibration
from ferrosight.imaging.luminance import to_grey
from ferrosight.pellets.analyser import Analyser, model_for
from ferrosight.pellets.method import Method
from ferrosight.pellets.overlap import shown_parts

from suite.common import MM_PER_PX, ROOT, Bench, median_ms, memory_mb
from suite.pellets import measurer, usual_frames

PYTHON, SERVE = ROOT / ".venv-peers" / "bin" / "python", ROOT / "benchmarks" / "peers" / "serve.py"
PEERS = {  # its arguments, and how many times faster we aim to be
    "YOLO26n-seg's network alone": (["yolo"], 3),
    "StarDist at half size": (["stardist", "1"], 30),
    "StarDist at half size, on every second pixel": (["stardist", "2"], None),
}
TURNS, ROUNDS, SETTLING_S = 5, 15, 0.3  # a peer's threads spin for a while after its work


def write_frame(bench: Bench, picture: Array) -> None:
    half = cv2.resize(to_grey(picture), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    outlines = Analyser(Calibration(mm_per_px=MM_PER_PX), model_for(Method.STAR)).measure(picture).outlines
    labels = shown_parts(outlines.moved(np.full(2, 0.5)), half.shape).astype(np.uint16)
    np.savez(bench.folder / "frame.npz", half=half, labels=labels)


def run_ms(peer: subprocess.Popen[str]) -> float:
    print(file=peer.stdin, flush=True)
    return 1000 * float(peer.stdout.readline())


def run(bench: Bench) -> None:
    ours, log = measurer(), bench.folder / "peer.log"
    for frame, picture in usual_frames(bench).items():
        write_frame(bench, picture)
        for name, (words, aim) in PEERS.items():
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log.open("w")}
            with subprocess.Popen([PYTHON, SERVE, *words], cwd=bench.folder, text=True, **pipes) as peer:
                try:
                    run_ms(peer)
                except (ValueError, OSError) as error:
                    raise RuntimeError(log.read_text()) from error
                theirs_ms, ours_ms = [], []
                for _ in range(TURNS):
                    runs_ms = [run_ms(peer) for _ in range(2 if words[0] == "stardist" else 1 + ROUNDS)]
                    theirs_ms.append(statistics.median(runs_ms[1:]))
                    time.sleep(SETTLING_S)
                    ours_ms.append(median_ms({"ours": partial(ours, picture)}, ROUNDS)["ours"])
                theirs, own = statistics.median(theirs_ms), statistics.median(ours_ms)
                bench.report(f"{name}, {frame}", theirs, "ms", peak_mb=memory_mb(peer.pid))
                bench.report(f"  against ours ({own:.1f} ms)", theirs / own, "×", at_least=aim)
