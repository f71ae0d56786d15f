"""The web page in Chromium, against a running service. Linux only; it needs the dev extra.

python benchmarks/web.py cost      the processor time that five open pages add to the service
python benchmarks/web.py stale     how soon numbers are marked when the service or an RTSP camera goes away
python benchmarks/web.py memory    a station's page, left open; it first takes ten minutes to fill the trend
"""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event, Thread

from ferrosight.imaging.pictures import encode_jpeg
from playwright.sync_api import Browser, Page

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.browser import QUIET_FLAGS, chromium, memory, watched_page
from support.peers import RtspCamera, program
from support.scenes import FRAME_PX, picture, scene, write_clip
from support.service import Service
from viewers import processor_s

STATIONS = ("disc-1", "disc-2")
VIEWS = ("", "", "stations/disc-1", "stations/disc-2", "stations/disc-2/commissioning")
ROUNDS, PHASE_S, MINUTES = 3, 10, 8
TREND_S = 600  # until then the trend gains points, and with them elements


@contextmanager
def fed_service(
    folder: Path, stations: tuple[str, ...], size_px: tuple[int, int], every_s: int = 1
) -> Iterator[Service]:
    """Each station gets another simulated picture at each interval."""
    toml = "".join(f"[stations.{name}]\nsource = 'upload'\nmm_per_px = 0.4\n" for name in stations)
    frames, stop = [encode_jpeg(picture(scene(size_px=size_px, seed=seed))) for seed in range(3)], Event()

    def feed() -> None:
        for frame in itertools.cycle(frames):
            for name in stations:
                service.http.post(f"/v1/stations/{name}/frames", content=frame).raise_for_status()
            if stop.wait(every_s - time.monotonic() % every_s):
                return

    with Service(folder, toml) as service:
        (feeder := Thread(target=feed)).start()
        try:
            yield service
        finally:
            stop.set()
            feeder.join()


def open_page(stack: ExitStack, browser: Browser, service: Service, view: str) -> Page:
    page: Page = stack.enter_context(watched_page(browser, f"http://127.0.0.1:{service.port}"))
    page.goto(f"/#/{view}")
    page.locator("canvas").first.wait_for()
    return page


def cost(folder: Path, browser: Browser) -> None:
    """Phases with and without pages take turns, since measuring costs the service more than the pages do."""

    def phase(views: tuple[str, ...]) -> tuple[float, float, float]:
        with ExitStack() as stack:
            pages = [open_page(stack, browser, service, view) for view in views]
            asked = sum(".jpg" in url for page in pages for url in page.requested)
            before_s, frames = processor_s(service), service.status("disc-1")["frames_measured"]
            pages[0].wait_for_timeout(1000 * PHASE_S) if pages else time.sleep(PHASE_S)
            spent_s, frames = processor_s(service) - before_s, service.status("disc-1")["frames_measured"] - frames
            asked = sum(".jpg" in url for page in pages for url in page.requested) - asked
            return 100 * spent_s / PHASE_S, frames / PHASE_S, asked / PHASE_S

    with fed_service(folder, STATIONS, (1920, 1200)) as service:
        added_pct = []
        for _ in range(ROUNDS):
            (watched_pct, watched_fps, pictures), (alone_pct, alone_fps, _) = phase(VIEWS), phase(())
            added_pct.append(watched_pct - alone_pct)
            print(f"alone {alone_pct:.1f}% at {alone_fps} fps; ", end="")
            print(f"with pages {watched_pct:.1f}% at {watched_fps} fps, serving {pictures} pictures a second")
        print(f"five pages add {statistics.median(added_pct):.1f}% of one core (median)")


def stale(folder: Path, browser: Browser) -> None:
    with ExitStack() as stack:
        camera = stack.enter_context(RtspCamera(folder, write_clip(folder / "clip.mkv", "h264", 12)))
        toml = f"[stations.disc]\nsource = '{camera.url}'\nmm_per_px = 0.4\nmin_pellets = 100"
        service = stack.enter_context(Service(folder, toml))
        page = open_page(stack, browser, service, "stations/disc")
        live, marked = page.get_by_text("Good reading"), page.locator(".stale .figure").first
        for label, fail, cure in (
            ("service hangs", service.pause, service.resume),
            ("service dies", service.kill, service.start),
            ("camera hangs", camera.pause, camera.resume),
            ("camera dies", camera.kill, camera.start),
        ):
            times_s = []
            for attempt in range(ROUNDS):
                live.wait_for(timeout=60_000)
                page.wait_for_timeout(2000 + 1000 * attempt / ROUNDS)  # at another point between two polls
                began_s = time.monotonic()
                fail()
                while not marked.count():
                    page.wait_for_timeout(30)
                times_s.append(time.monotonic() - began_s)
                cure()
            print(f"{label}: marked after {min(times_s):.1f} to {max(times_s):.1f} s")


def resident_mb(session: int) -> int:
    processes = subprocess.check_output(["ps", "-o", "pid=", "-s", str(session)], text=True).split()
    lines = (line for each in processes for line in Path(f"/proc/{each}/status").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) // 1000


def memory_over_time(folder: Path, browser: Browser) -> None:
    """Playwright makes a browser keep a log of its requests, so resident memory is read from a second, plain one."""
    with fed_service(folder, STATIONS[:1], FRAME_PX, every_s=2) as service, ExitStack() as stack:
        time.sleep(TREND_S)
        page = open_page(stack, browser, service, "stations/disc-1")
        flags = [
            "--headless",
            "--remote-debugging-port=0",
            "--window-size=1920,1080",
            f"--user-data-dir={folder}/plain",
        ]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        command = [program("chromium"), *QUIET_FLAGS, *flags, page.url]
        plain = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True))
        stack.callback(plain.terminate)
        for minute in range(1, MINUTES + 1):
            page.wait_for_timeout(60_000)
            print(f"{minute} min: {memory(page)}, plain browser {resident_mb(plain.pid)} MB", flush=True)


if __name__ == "__main__":
    run = {"cost": cost, "stale": stale, "memory": memory_over_time}[sys.argv[1]]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary, chromium() as running:
        run(Path(temporary), running)
