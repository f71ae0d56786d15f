"""Phases in a field and in a mosaic, by grey level and by a network, through Python, the command line and REST."""

from pathlib import Path

import cv2
import numpy as np
from ferrosight import analyse_phases
from support.service import Service

from suite.common import FERROSIGHT, Bench, command, forget_peak, median_ms, memory_mb

FIELD_PX, MOSAIC_PX = 1400, 4427  # a side; the mosaic has ten times the pixels
LARGEST_PX = 10_000


def section(side_px: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Three phases in grains of some 50 pixels, with noise, in 12 bits; and their map."""
    rng = np.random.default_rng(seed)
    height = cv2.resize(
        rng.standard_normal((side_px // 40,) * 2, np.float32), (side_px,) * 2, interpolation=cv2.INTER_CUBIC
    )
    phases = (height > 0).astype(np.uint8) + (height > 0.8)
    return rng.integers(700, 900, height.shape, np.uint16) + phases * np.uint16(1200), phases


def run(bench: Bench) -> None:
    (folder := bench.folder / "phases").mkdir()
    files = {side_px: folder / f"{side_px}.tif" for side_px in (FIELD_PX, MOSAIC_PX, LARGEST_PX)}
    for side_px, path in files.items():
        cv2.imwrite(str(path), section(side_px, bench.seed)[0], [cv2.IMWRITE_TIFF_COMPRESSION, 1])
    largest, model = files.pop(LARGEST_PX), _trained(bench, folder)
    outputs = ("--overlay", folder / "out", "--report", folder / "out.html")
    with Service(
        folder, f"[phases.models]\nlight = '{model}'\n[stations.disc]\nkind = 'pellets'\nsource = 'upload'"
    ) as service:
        for method, option, value, name in (("grey level", "phases", 3, 3), ("light", "model", model, "light")):
            times_ms = []
            for side_px, path in files.items():
                work = f"phases by {method}, {side_px**2 / 1e6:.0f} megapixels"
                forget_peak()
                jobs = {
                    "Python": lambda: analyse_phases([path], **{option: value}),  # noqa: B023
                    "REST": lambda: _post(service, path, {option: name}),  # noqa: B023
                }
                python_ms, rest_ms = median_ms(
                    jobs, rounds=1 if (option, side_px) == ("model", MOSAIC_PX) else 5
                ).values()
                times_ms.append(python_ms)
                bench.report(f"{work}: Python", python_ms / 1000, "s", peak_mb=memory_mb())
                bench.report(f"{work}: REST", rest_ms / 1000, "s", peak_mb=_peak_of_children_mb(service))
                cost = command(FERROSIGHT, "phases", path, f"--{option}", value, *outputs)
                bench.report(f"{work}: cold command with map and report", cost.wall_s, "s", peak_mb=cost.peak_mb)
            bench.report(f"phases by {method}, ten times the pixels", times_ms[1] / times_ms[0], "×", at_most=12)
    cost = command(FERROSIGHT, "phases", largest, "--phases", 3, *outputs)
    work = f"phases by grey level, {LARGEST_PX**2 / 1e6:.0f} megapixels: cold command with map and report"
    bench.report(work, cost.wall_s, "s", peak_mb=cost.peak_mb)


def _trained(bench: Bench, folder: Path) -> Path:
    """Just long enough for maps of whole grains: speckled ones would take longer to survey."""
    for number in range(2):
        picture, phases = section(480, bench.seed + 1 + number)
        for kind, image in (("pictures", picture), ("masks", phases)):
            (folder / kind).mkdir(exist_ok=True)
            cv2.imwrite(str(folder / kind / f"{number}.png"), image)
    options = ("--labels", folder / "masks", "--shrink", 2, "--steps", 20, "--validation", 0, "--seed", bench.seed)
    cost = command(FERROSIGHT, "train", "phases", folder / "pictures", *options, "--out", folder / "light.onnx")
    bench.report("train phases, light at --shrink 2, 20 steps", cost.wall_s, "s", peak_mb=cost.peak_mb)
    return folder / "light.onnx"


def _post(service: Service, path: Path, query: dict[str, object]) -> None:
    with path.open("rb") as file:
        service.http.post("/v1/phases", params=query, content=file, timeout=600).raise_for_status()


def _peak_of_children_mb(service: Service) -> float:
    listed = Path(f"/proc/{service.process.pid}/task").glob("*/children")
    peaks_mb = {pid: memory_mb(pid) for path in listed for pid in path.read_text().split()}
    for pid in peaks_mb:
        forget_peak(pid)
    return max(peaks_mb.values())
