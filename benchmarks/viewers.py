"""The processor time that five open pages add to a service with two 1920×1200 pellet stations. Linux only.

    python benchmarks/viewers.py

Each station gets a new simulated picture every second, so that every picture has to be drawn again.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from ferrosight.imaging.pictures import encode_jpeg

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.scenes import picture, scene
from support.service import Service

SECONDS, STATIONS = 10, ("disc-1", "disc-2")
OVERVIEW = ["", *(f"/{name}/overlay.jpg?width_px=640&caption=false" for name in STATIONS)]
PAGES = [  # each on another view, which shares least
    OVERVIEW,
    ["", "/disc-1/overlay.jpg?width_px=1280&caption=false", "/disc-1/histogram"],
    ["", "/disc-1/overlay.jpg?width_px=1280&caption=false&colour=size", "/disc-1/histogram"],
    ["", "/disc-2/overlay.jpg?width_px=1280&caption=false", "/disc-2/histogram"],
    ["", "/disc-2/frame.jpg?width_px=1280", "/disc-2/commissioning"],
]


def processor_s(service: Service) -> float:
    user, system = Path(f"/proc/{service.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def cost_pct(service: Service, frame: bytes, pages: list[list[str]]) -> float:
    """Only the time during the pages' requests counts: the service is idle between uploads."""
    spent_s = 0.0
    for _ in range(SECONDS):
        began_s = time.monotonic()
        for name in STATIONS:
            service.http.post(f"/v1/stations/{name}/frames", content=frame).raise_for_status()
        before_s = processor_s(service)
        for path in (path for page in pages for path in page):
            service.http.get(f"/v1/stations{path}").raise_for_status()
        time.sleep(max(0.1, began_s + 1 - time.monotonic()))
        spent_s += processor_s(service) - before_s
    return 100 * spent_s / SECONDS


if __name__ == "__main__":
    toml = "".join(f"[stations.{name}]\nsource = 'upload'\nmm_per_px = 0.4\nstill_s = 3600\n" for name in STATIONS)
    frame = encode_jpeg(picture(scene(size_px=(1920, 1200))))
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder), toml) as service:
        for label, pages in (("no page", []), ("five overviews", [OVERVIEW] * 5), ("five different pages", PAGES)):
            print(f"{label}: {cost_pct(service, frame, pages):.1f}% of one core")
        print(f"{service.reading(STATIONS[0])['distribution']['count']} pellets in each picture")
