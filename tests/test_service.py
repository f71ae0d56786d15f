"""`ferrosight serve`, `demo` and `check` as processes, with real servers."""

import json
import os
import signal
import subprocess
import time

import httpx2
import pytest
from support.peers import Peer, free_port, is_listening, until, without_raw_sockets
from support.scenes import belt_frame, png, write_clip
from support.service import FERROSIGHT, metrics, run, write_config


def station(source, more=""):
    return f"[stations.disc]\nsource = '{source}'\nmm_per_px = 0.4\n{more}\n"


def test_rtsp_to_rest_redis_and_metrics_with_the_d50_of_measure(serve, rtsp_camera, redis_server, clips, tmp_path):
    (tmp_path / "still.png").write_bytes(png(belt_frame(100)))
    expected_mm = json.loads(run("measure", tmp_path / "still.png", "--mm-per-px", 0.4, "--json").stdout)[
        "distribution"
    ]["d50_mm"]
    service = serve(
        f"[redis]\nurl = '{redis_server.url}'\n" + station(rtsp_camera(clips("h264", 2)).url, "min_pellets = 200")
    )
    service.wait_for(20, quality="good")
    until(lambda: service.status()["frames_measured"] > 25, 30)
    readings = [service.reading(), redis_server.latest("disc"), redis_server.stream("disc")[-1]]
    everywhere_mm = [each["distribution"]["d50_mm"] for each in readings] + [metrics(service.http, "disc")["d50_mm"]]
    assert everywhere_mm == pytest.approx([expected_mm] * 4, rel=0.02)
    same = until(lambda: [r for r in redis_server.stream("disc") if r["sequence"] == readings[0]["sequence"]], 5)
    assert same[0] | {"age_s": 0} == readings[0] | {"age_s": 0}

    service.kill()
    until(lambda: redis_server.latest("disc") is None, 3.5, "the latest reading expiring")


def test_gige_without_raw_sockets(serve, gige_camera):
    settings = "gige = { area_px = [0, 0, 1920, 1200], fps = 10 }"
    service = serve(station(gige_camera().url, settings), prefix=without_raw_sockets())
    assert service.wait_for(30, quality="good")["distribution"]["d50_mm"] == pytest.approx(13, rel=0.05)
    assert service.status()["camera"] == "streaming"


def test_the_demo_says_everywhere_that_it_is_simulated(cleanup):
    demo, port = Peer(), free_port()
    cleanup.callback(demo.kill)
    process = demo.spawn(*FERROSIGHT, "demo", "--port", port, stderr=subprocess.PIPE, text=True)
    until(lambda: is_listening(port), 180)
    http = httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False)
    until(lambda: {each["quality"] for each in http.get("/v1/stations").json()} == {"good"}, 120)
    assert all(
        each["simulated"] for each in http.get("/v1/stations").json() + http.get("/v1/stations/disc-1/history").json()
    )
    assert 'ferrosight_d50_mm{simulated="true",station="disc-1"}' in http.get("/metrics").text
    process.send_signal(signal.SIGINT)
    log = process.communicate(timeout=5)[1]
    assert (process.returncode, "Traceback" in log, "on cpu" in log) == (0, False, True)


def test_a_folder_measures_no_file_twice_across_restarts(serve, tmp_path):
    def sizes():
        entries = service.http.get("/v1/stations/disc/history").json()
        return [entry["distribution"]["d50_mm"] for entry in entries if entry["distribution"]]

    (drop := tmp_path / "drop").mkdir()
    (drop / "a.png").write_bytes(png(belt_frame(0)))
    service = serve(station("drop"))
    (drop / "b.png").write_bytes(png(belt_frame(700)))
    until(lambda: len(sizes()) == 2, 15)
    service.kill()
    (drop / "a.png").write_bytes(png(belt_frame(1400)))  # the same name, but a new picture
    service.start()
    until(lambda: len(sizes()) == 3, 15)
    time.sleep(1.5)
    assert (len(set(sizes())), service.status()["frames_measured"]) == (3, 1)


def test_a_video_plays_once_and_a_dead_camera_stops_nothing(serve, tmp_path):
    write_clip(tmp_path / "belt.mp4", "h264", step_px=40, frames=40)
    dead = f"[stations.dead]\nsource = 'rtsp://me:hunter2@127.0.0.1:{free_port()}/main'\nmm_per_px = 0.4\n"
    service = serve(dead + station("belt.mp4"))
    service.wait_for(10, quality="good")
    assert "the video has ended" in service.wait_for(15, reason="camera_late")["detail"]
    assert "Connection refused" in service.reading("dead")["detail"]
    assert (service.status("dead")["camera"], service.status()["camera"]) == ("crashed", "ended")

    second = run("serve", service.config)
    assert (second.returncode, "another service is using this data folder" in second.stderr) == (2, True)
    service.process.terminate()
    assert service.process.wait(5) == 0


def test_a_wrong_password_is_named_and_shown_nowhere(serve, rtsp_camera, clips):
    camera = rtsp_camera(clips(), login=("me", "right"))
    login = "username = 'me'\npassword_env = 'CAMERA'"
    service = serve(station(camera.url, login), env=os.environ | {"CAMERA": "hunter2"})
    until(lambda: "wrong username or password" in service.reading()["detail"], 20)
    paths = ("/v1/stations", "/v1/status", "/metrics", "/openapi.json", "/v1/stations/disc/history")
    checked = run("check", service.config, env=service.env)
    assert "wrong username or password" in checked.stdout
    assert "hunter2" not in "".join(
        [service.log, checked.stdout, checked.stderr, *(service.http.get(p).text for p in paths)]
    )


def test_check_says_what_works_and_what_to_try(tmp_path, rtsp_camera, redis_server, clips):
    toml = f"[redis]\nurl = '{redis_server.url}'\n" + station(rtsp_camera(clips()).url)
    fine = run("check", write_config(tmp_path, toml))
    assert (fine.returncode, "FAIL" in fine.stdout, "640×400" in fine.stdout) == (0, False, True), fine.stdout
    assert (tmp_path / "ferrosight-data" / "snapshots" / "disc.jpg").stat().st_size > 10_000

    redis_server.kill()
    toml += "resolution = [1920, 1200]\n[stations.bare]\nsource = 'upload'\n"
    toml += "[stations.odd]\nsource = 'upload'\nmodel = 'no.onnx'"
    broken = run("check", write_config(tmp_path, toml))
    failures = [line for line in broken.stdout.splitlines() if line.startswith("FAIL")]
    causes = ["another resolution", "no scale", "no.onnx: No such file", "Check that it runs"]
    assert broken.returncode == 1
    assert all(cause in line for cause, line in zip(causes, failures, strict=True))


def test_a_wrong_key_stops_the_service_before_anything_starts(tmp_path):
    done = run("serve", write_config(tmp_path, station("simulator", "windows_s = 5")))
    assert (done.returncode, "Did you mean window_s?" in done.stderr) == (2, True)
    assert not (tmp_path / "ferrosight-data").exists()
