"""Cameras, Redis, the disk and the service itself, killed and stopped for real."""

import itertools
import random
import resource
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx2
import pytest
from support.peers import until, without_raw_sockets
from support.scenes import belt_frame, png
from support.service import metrics

pytestmark = pytest.mark.long

GIGE = "gige = { area_px = [0, 0, 640, 400], fps = 10 }"


@pytest.fixture
def live(serve, rtsp_camera, gige_camera, redis_server, clips):
    def start(kind, step_px=12):
        camera = rtsp_camera(clips("h264", step_px)) if kind == "rtsp" else gige_camera(step_px)
        toml = f"[redis]\nurl = '{redis_server.url}'\n[stations.disc]\nsource = '{camera.url}'\nmm_per_px = 0.4\n"
        toml += "min_pellets = 200\nalarms.on_size_pct = 99.9\n" + (GIGE if kind == "gige" else "")
        return camera, serve(toml, prefix=without_raw_sockets())

    return start


def qualities(service, redis_server):
    gauges = metrics(service.http, "disc")
    return {
        service.reading()["quality"],
        service.http.get("/v1/stations/disc/history?limit=1").json()[-1]["quality"],
        (redis_server.latest("disc") or {}).get("quality"),
        *(each["quality"] for each in redis_server.stream("disc")[-1:]),
        *(name for name in ("good", "uncertain", "bad") if gauges[f"quality {name}"]),
    }


@pytest.mark.parametrize("kind", ["rtsp", "gige"])
def test_a_camera_is_killed_or_stopped_and_comes_back(live, redis_server, kind):
    camera, service = live(kind)
    service.wait_for(30, quality="good")
    for fail, recover in ((camera.kill, camera.start), (camera.pause, camera.resume)):
        until(lambda: qualities(service, redis_server) == {"good"}, 5)
        fail()
        until(lambda: "good" not in qualities(service, redis_server), 5, lambda: qualities(service, redis_server))
        until(lambda: service.status()["camera"] in ("crashed", "silent"), 1)
        service.wait_for(15, quality="bad", reason="camera_lost", distribution=None)
        recover()
        assert service.wait_for(10, quality="good")["age_s"] < 3

    camera.pause()
    time.sleep(1)
    service.process.terminate()
    assert service.process.wait(5) == 0


@pytest.mark.parametrize("kind", ["rtsp", "gige"])
def test_an_unchanging_scene_is_not_good(live, redis_server, kind):
    _, service = live(kind, step_px=0)
    until(lambda: service.status()["frames_measured"], 30)
    service.wait_for(5, quality="bad", reason="not_moving", alarms=[], distribution=None)
    time.sleep(1)
    for _ in range(60):  # past the end of the loop
        assert qualities(service, redis_server) == {"bad"}
        time.sleep(0.2)
    assert service.status()["camera"] == "frozen"


def frame_rate(service, over_s):
    before, began_s = service.status()["frames_measured"], time.monotonic()
    time.sleep(over_s)
    return (service.status()["frames_measured"] - before) / (time.monotonic() - began_s)


def assert_no_gap(service, redis_server):
    last = service.reading()["sequence"]
    until(lambda: [each for each in redis_server.stream("disc") if each["sequence"] >= last], 10)
    sequences = [each["sequence"] for each in redis_server.stream("disc")]
    assert sequences == list(range(1, len(sequences) + 1))


@pytest.mark.parametrize("how", ["kill", "pause"])
def test_redis_is_away_for_a_minute(live, redis_server, how):
    _, service = live("rtsp")
    service.wait_for(30, quality="good")
    usual_fps = frame_rate(service, 15)
    getattr(redis_server, how)()
    assert frame_rate(service, 60) == pytest.approx(usual_fps, rel=0.1)
    assert service.http.get("/v1/status").json()["redis_fault"]
    assert "ferrosight_redis_up 0.0" in service.http.get("/metrics").text
    (redis_server.start if how == "kill" else redis_server.resume)()
    assert_no_gap(service, redis_server)
    until(lambda: service.http.get("/v1/status").json()["redis_fault"] is None, 5)


def test_the_stream_catches_up_from_sqlite_after_a_restart(live, redis_server):
    _, service = live("rtsp")
    service.wait_for(30, quality="good")
    redis_server.pause()
    time.sleep(5)
    service.process.terminate()
    assert service.process.wait(5) == 0
    redis_server.resume()
    service.start()
    assert_no_gap(service, redis_server)


@pytest.mark.parametrize("fault", ["full", "locked"])
def test_history_cannot_be_written_for_a_while(live, redis_server, fault):
    _, service = live("rtsp")
    first = service.wait_for(30, quality="good")["sequence"]
    with closing(sqlite3.connect(service.database, timeout=10)) as other:
        if fault == "full":  # no file of the service's can take another byte
            resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        else:
            other.execute("BEGIN EXCLUSIVE")
        until(lambda: service.http.get("/v1/status").json()["history_fault"], 5)
        assert frame_rate(service, 8) > 4
        assert service.reading()["quality"] == redis_server.latest("disc")["quality"] == "good"
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    last = service.reading()["sequence"]
    until(lambda: service.http.get("/v1/status").json()["history_waiting"] == 0, 5)
    assert set(range(first, last + 1)) <= {
        each["sequence"] for each in service.http.get("/v1/stations/disc/history").json()
    }
    assert "history: working again" in service.log


def test_the_service_starts_on_a_locked_database(serve):
    service = serve("[stations.disc]\nsource = 'upload'\nmm_per_px = 0.4\nmin_pellets = 9")
    service.kill()
    with closing(sqlite3.connect(service.database)) as other:
        other.execute("BEGIN EXCLUSIVE")
        service.start()
        assert service.http.post("/v1/stations/disc/frames", content=png(belt_frame(0))).json()["quality"] == "good"


def footprint(service):
    process = Path(f"/proc/{service.process.pid}")
    samples = []
    for _ in range(10):  # the least, since connections come and go
        status = dict(line.split(":") for line in (process / "status").read_text().splitlines())
        samples.append(
            (int(status["Threads"]), len([*(process / "fd").iterdir()]), int(status["VmRSS"].split()[0]) / 1024)
        )
        time.sleep(0.05)
    return [min(column) for column in zip(*samples, strict=True)]


def test_100_reconnections_leak_nothing(live):
    camera, service = live("rtsp")

    def reconnect(times):
        for _ in range(times):
            camera.kill()
            camera.start()
            measured = service.status()["frames_measured"]
            until(lambda: service.status()["frames_measured"] > measured + 1, 15, lambda: service.log)  # noqa: B023

    reconnect(10)
    threads, descriptors, memory_mb = footprint(service)
    reconnect(100)
    assert service.status()["reconnections"] >= 100
    after = footprint(service)
    assert (after[0] <= threads, after[1] <= descriptors, after[2] < memory_mb + 15) == (True,) * 3, (memory_mb, after)


def test_kill_9_during_writes_loses_nothing_that_history_had_shown(serve):
    service = serve("[stations.disc]\nsource = 'upload'\nmm_per_px = 0.4")
    frames, shown, published, rng = [png(belt_frame(left)) for left in (0, 700, 1400)], {}, [], random.Random(0)

    def upload():
        with httpx2.Client(base_url=service.http.base_url, trust_env=False) as http, suppress(httpx2.TransportError):
            for frame in itertools.cycle(frames):
                published.append(http.post("/v1/stations/disc/frames", content=frame).json()["sequence"])

    def history():
        return {each["sequence"]: each for each in service.http.get("/v1/stations/disc/history?limit=5000").json()}

    for _ in range(20):
        with ThreadPoolExecutor() as pool:
            uploading = pool.submit(upload)
            time.sleep(rng.uniform(0.3, 0.8))
            shown |= history()
            service.kill()
            uploading.result()
        service.start()
        assert shown.items() <= history().items()
    assert len(shown) > 100
    assert published == sorted(set(published))
    with closing(sqlite3.connect(service.database)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_overload_is_shared_fairly_and_reported(serve, rtsp_camera, clips):
    names, url = [f"disc-{n}" for n in range(6)], rtsp_camera(clips()).url
    service = serve(
        "".join(f"[stations.{name}]\nsource = '{url}'\nmm_per_px = 1.2\nmax_fps = 10\n" for name in names),
        prefix=["taskset", "-c", "0"],
    )
    until(lambda: all(service.status(name)["frames_measured"] for name in names), 60)
    before = [service.status(name)["frames_measured"] for name in names]
    time.sleep(10)
    after = [service.status(name) for name in names]
    measured = [status["frames_measured"] - count for status, count in zip(after, before, strict=True)]
    assert all(status["overloaded"] and status["frames_dropped"] for status in after)
    assert min(measured) > 0.8 * max(measured)
    assert all(service.reading(name)["age_s"] < 3 for name in names)
