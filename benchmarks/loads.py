"""Time scrap loads through REST: python benchmarks/loads.py [MODEL.onnx]. With no model, layers are only recorded."""

import sys
import tempfile
import time
from pathlib import Path

import cv2
from fastapi.testclient import TestClient
from ferrosight.api.app import create_app
from ferrosight.config.schema import Config
from ferrosight.imaging.pictures import encode_jpeg
from ferrosight.plant import Plant
from ferrosight.simulation.scrap.loads import Cargo, simulate_load
from ferrosight.storage import loads as stored

LAYERS, STORED_LOADS = 20, 50_000


def timed(label, request, *arguments, **options):
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    answer = request(*arguments, **options).raise_for_status()
    wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
    if label:
        print(f"{label:40} {1000 * wall_s:7.0f} ms {1000 * cpu_s:7.0f} ms of CPU {len(answer.content) / 1e6:6.1f} MB")
    return answer


def main(folder):
    load, widths_px = simulate_load(0, Cargo("mixed", layers=4, sealed=1)), (960, 3840)
    bay = {"kind": "scrap", "source": "upload", "rules": str(Path(__file__).parents[1] / "deploy/rules-european.toml")}
    bay |= {"model": sys.argv[1], "allow_simulated_model": "yes"} if sys.argv[1:] else {}
    stations = {str(width): bay | {"mm_per_px": load.mm_per_px * 960 / width} for width in widths_px}
    plant = Plant(Config.model_validate({"server": {"data_dir": folder}, "stations": stations}))
    plant.start()
    client = TestClient(create_app(plant), "http://localhost")
    for width in widths_px:
        url = f"/v1/loads/{client.post('/v1/loads', json={'bay': str(width), 'ticket': str(width)}).json()['id']}"
        for number in range(LAYERS):
            picture = cv2.resize(load.layers[number % 4].picture, (width, width * 9 // 16))
            picture[:8, : 8 * number] = 0  # or it would be a repeat
            label = f"{width} px: layer {LAYERS}" * (number == LAYERS - 1)
            layer = timed(label, client.post, f"{url}/layers", content=encode_jpeg(picture)).json()
        timed(f"{width} px: close", client.post, f"{url}/close")
        timed(f"{width} px: thumbnail", client.get, f"/v1/loads/layers/{layer['id']}/overlay.jpg?width_px=320")
        timed(f"{width} px: report of {LAYERS} layers", client.get, f"{url}/report.html")
        timed("", client.post, f"{url}/decisions", json={"inspector": "A", "grade": "E3", "reason": "timing"})
    with plant.database.transaction(writing=True) as connection:
        ledger = stored.load(connection, 1)
        for number in range(STORED_LOADS - len(widths_px)):
            delivery = ledger.delivery.model_copy(update={"ticket": f"T{number}"})
            stored.save_load(connection, ledger.model_copy(update={"id": 0, "delivery": delivery}))
    for path in ("", "/1", "?status=review", "?search=nobody", "/loads.csv"):
        timed(f"{STORED_LOADS} loads: /v1/loads{path}", client.get, f"/v1/loads{path}")
    plant.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(temporary)
