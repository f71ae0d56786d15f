"""Scrap loads: layers, reports and lists through a running service, `ferrosight rate` and `ferrosight train grades`."""

import itertools
import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import cv2
import ferrosight_models
from ferrosight.arrays import Array
from ferrosight.imaging.pictures import encode_jpeg
from ferrosight.simulation.scrap.loads import MM_PER_PX, WIDTH_PX, Cargo, simulate_load
from ferrosight.storage import loads as stored
from support.service import Service

from suite.common import FERROSIGHT, ROOT, Bench, command, forget_peak, median_ms, memory_mb

WIDTHS_PX, LAYERS, STORED_LOADS = (960, 3840), 10, (5_000, 50_000)
GRADES, PHOTOS_OF_A_GRADE = ("heavy", "light"), (4, 40)
RULES = ROOT / "deploy" / "rules-european.toml"
BAY = f"kind = 'scrap'\nsource = 'upload'\nrules = '{RULES}'\nallow_simulated_model = 'yes'\n"


def run(bench: Bench) -> None:
    (folder := bench.folder / "loads").mkdir()
    models = {"mask": ferrosight_models.SCRAP, "grades": train(bench, folder)}
    layers = [layer.picture for layer in simulate_load(bench.seed, Cargo("mixed", LAYERS + 1, sealed=1)).layers]
    jpegs = {width_px: [as_jpeg(picture, width_px) for picture in layers] for width_px in WIDTHS_PX}
    for kind, model in models.items():
        rate(bench, folder, kind, model, jpegs)
        (own := folder / kind).mkdir()
        toml = "".join(f"[stations.{px}]\n{BAY}model = '{model}'\nmm_per_px = {scale(px)}\n" for px in WIDTHS_PX)
        with Service(own, toml) as service:
            for width_px, files in jpegs.items():
                unload(bench, service, kind, width_px, files)
            if kind == "mask":
                lists(bench, service)


def scale(width_px: int) -> float:
    return MM_PER_PX * WIDTH_PX / width_px


def as_jpeg(picture: Array, width_px: int) -> bytes:
    return encode_jpeg(cv2.resize(picture, (width_px, width_px * 9 // 16)))


def train(bench: Bench, folder: Path) -> Path:
    for count in PHOTOS_OF_A_GRADE:
        for grade, number in itertools.product(GRADES, range(count)):
            if not (path := folder / "photos" / grade / f"load-{number}" / "1.jpg").exists():
                path.parent.mkdir(parents=True)
                load = simulate_load([bench.seed, GRADES.index(grade), number], Cargo(grade, layers=1), 480)
                path.write_bytes(encode_jpeg(load.layers[0].picture))
        cost = command(FERROSIGHT, "train", "grades", folder / "photos", "--out", folder / "grades.onnx")
        bench.report(f"ferrosight train grades, {count * len(GRADES)} photos", cost.wall_s, "s", peak_mb=cost.peak_mb)
    return folder / "grades.onnx"


def rate(bench: Bench, folder: Path, kind: str, model: Path, jpegs: dict[int, list[bytes]]) -> None:
    for width_px, count in zip(WIDTHS_PX, (1, LAYERS), strict=True):
        paths = [folder / f"{width_px}-{number}.jpg" for number in range(count)]
        for path, jpeg in zip(paths, jpegs[width_px], strict=False):
            path.write_bytes(jpeg)
        options = ("--model", model, "--allow-simulated-model", "--rules", RULES, "--mm-per-px", scale(width_px))
        cost = command(FERROSIGHT, "rate", *paths, *options, rounds=3 if count == 1 else 1)
        work = f"ferrosight rate from a cold start, {kind} model, {count} × {width_px} px"
        bench.report(work, cost.wall_s, "s", peak_mb=cost.peak_mb)


def timed(bench: Bench, service: Service, work: str, request: Callable, rounds: int) -> None:
    forget_peak(service.process.pid)
    took_ms = median_ms({work: lambda: request().raise_for_status()}, rounds)[work]
    bench.report(f"REST, {work}", took_ms, "ms", peak_mb=memory_mb(service.process.pid))


def unload(bench: Bench, service: Service, kind: str, width_px: int, jpegs: list[bytes]) -> None:
    http, files, case = service.http, iter(jpegs), f"{kind} model, {width_px} px"
    url = f"/v1/loads/{http.post('/v1/loads', json={'bay': str(width_px), 'ticket': width_px}).json()['id']}"
    timed(bench, service, f"a layer, {case}", lambda: http.post(f"{url}/layers", content=next(files)), LAYERS)
    load = http.post(f"{url}/close").raise_for_status().json()
    assert load["layers"] == len(jpegs), load["verdict"]
    http.post(f"{url}/decisions", json={"inspector": "A", "grade": "E3", "reason": "timing"}).raise_for_status()
    timed(bench, service, f"the report of {len(jpegs)} layers, {case}", partial(http.get, f"{url}/report.html"), 3)


def lists(bench: Bench, service: Service) -> None:
    requests = {"a page": "", "one load": "/1", "a search that finds nothing": "?search=nobody", "CSV": "/loads.csv"}
    for before, count in itertools.pairwise((len(WIDTHS_PX), *STORED_LOADS)):
        with closing(sqlite3.connect(service.database)) as connection, connection:
            ledger = stored.load(connection, 1)
            for number in range(before + 1, count + 1):
                delivery = ledger.delivery.model_copy(update={"ticket": f"T{number}"})
                stored.save_load(connection, ledger.model_copy(update={"id": number, "delivery": delivery}))
        for work, path in requests.items():
            request = partial(service.http.get, f"/v1/loads{path}")
            timed(bench, service, f"{count:,} loads: {work}", request, 1 if work == "CSV" else 9)
