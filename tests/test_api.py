import re
import time
from threading import Event

import cv2
import numpy as np
import pytest
from ferrosight.errors import InputError
from ferrosight.stations import knock, workers
from support.peers import until
from support.scenes import bed_picture, belt_frame, d50_mm, machinery_view, measure, picture, png
from support.service import metrics, running_plant

UPLOAD = "[stations.disc]\nsource = 'upload'\nmm_per_px = 0.4\nmin_pellets = 100\n"


def post(client, image):
    return client.post("/v1/stations/disc/frames", content=image if isinstance(image, bytes) else png(image))


def history(client, query=""):
    return client.get(f"/v1/stations/disc/history{query}").json()


def test_an_upload_comes_out_everywhere(plant, model):
    client = plant(UPLOAD)
    first = client.get("/v1/stations/disc").json()
    assert (first["quality"], first["reason"], first["distribution"], first["age_s"]) == ("bad", "starting", None, None)
    assert "d50_mm" not in metrics(client, "disc")
    assert client.get("/v1/stations/disc/overlay.jpg").status_code == 204

    reading, expected_mm = post(client, picture()).json(), d50_mm(measure(model, picture()))
    assert (reading["quality"], reading["simulated"], reading["sequence"]) == ("good", False, first["sequence"] + 1)
    assert reading["distribution"]["d50_mm"] == metrics(client, "disc")["d50_mm"] == expected_mm
    assert client.get("/v1/stations").json()[0] | {"age_s": 0} == reading | {"age_s": 0}
    overlay = client.get("/v1/stations/disc/overlay.jpg")
    assert cv2.imdecode(np.frombuffer(overlay.content, np.uint8), 1).shape == (400, 640, 3)
    assert overlay.headers["cache-control"] == "no-store"
    assert [client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]


def test_the_window_pools_and_history_keeps_each_frame_alone(plant, model):
    client, pictures = plant(UPLOAD), [bed_picture(median_mm=10), bed_picture(median_mm=14)]
    pooled = [post(client, each).json() for each in pictures][-1]["distribution"]
    alone = [measure(model, each) for each in pictures]
    assert pooled["count"] == sum(each.tally.count for each in alone)
    assert d50_mm(alone[0]) < pooled["d50_mm"] < d50_mm(alone[1])
    until(lambda: sum(bool(entry["distribution"]) for entry in history(client)) == 2, 5)
    assert [entry["distribution"]["d50_mm"] for entry in history(client) if entry["distribution"]] == [
        *map(d50_mm, alone)
    ]
    assert history(client, "?limit=1") == history(client)[-1:]
    assert len(history(client, f"?end={history(client)[1]['time'][:4]}-01-01T00:00:00Z")) == 0


def test_a_quiet_station_goes_stale_on_every_interface(plant):
    client = plant(UPLOAD + "max_age_s = 1.5\nhold_s = 1.5\nalarms.on_size_pct = 99.9")
    assert post(client, picture()).json()["alarms"] == ["on_size_low"]
    seen = {}
    while "camera_lost" not in seen:
        reading = client.get("/v1/stations/disc").json()
        seen.setdefault(reading["reason"], (reading, metrics(client, "disc")))
        assert reading["age_s"] < 10
    late, lost = seen["camera_late"], seen["camera_lost"]
    assert (late[0]["quality"], "d50_mm" in late[1]) == ("uncertain", False)
    assert 1.5 <= late[0]["age_s"] < 3 <= lost[0]["age_s"]
    assert late[0]["distribution"] is not None
    assert (lost[0]["distribution"], lost[0]["alarms"], lost[1]["quality bad"]) == (None, [], 1)
    until(
        lambda: (
            [entry["reason"] for entry in history(client) if entry["reason"] != "starting"]
            == [None, "camera_late", "camera_lost"]
        ),
        5,
    )


def test_the_wall_clock_steps_back_an_hour(plant, monkeypatch):
    client, real_time = plant(UPLOAD + "window_s = 3"), time.time
    first = post(client, belt_frame(0)).json()
    monkeypatch.setattr(time, "time", lambda: real_time() - 3600)
    second = post(client, belt_frame(700)).json()
    assert second["time"] < first["time"]
    assert second["distribution"]["count"] > 1.8 * first["distribution"]["count"]
    time.sleep(3.2)
    assert 3.2 <= client.get("/v1/stations/disc").json()["age_s"] < 30
    assert post(client, belt_frame(0)).json()["distribution"]["count"] == first["distribution"]["count"]


def test_bad_requests_get_a_cause_and_change_nothing(plant):
    client = plant(UPLOAD + "[stations.other]\nsource = '.'")
    before = post(client, picture()).json()["sequence"]
    frames, nan = (
        "/v1/stations/disc/frames",
        {"content": '{"delay_s": NaN}', "headers": {"content-type": "application/json"}},
    )
    for answer, status, cause in [
        (post(client, b""), 422, "empty"),
        (post(client, png(picture())[:5000]), 422, "truncated"),
        (client.post(frames, files={"file": png(picture())}), 415, "--data-binary"),
        (client.post(frames, content=b"x", headers={"content-length": "999999999"}), 413, "256 MB"),
        (client.post("/v1/stations/other/frames", content=png(picture())), 409, "upload"),
        (client.get("/v1/stations/nope"), 404, "disc, other"),
        (client.get("/v1/stations/disc/history?start=2027-01-01T00:00"), 422, "timezone"),
        (client.get("/v1/stations/disc/evidence/..%5Cferrosight.sqlite"), 404, "no such frame"),
        (client.post("/v1/lab/samples", **nan), 422, "delay_s"),
        (client.post(frames, content=png(picture()), headers={"origin": "http://other.example"}), 403, "other web"),
        (client.get("/v1/stations/disc", headers={"host": "other.example"}), 403, "localhost"),
    ]:
        assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text
    assert client.get("/v1/stations/disc").json()["sequence"] == before


def test_no_scale_gives_a_picture_but_no_millimetres(plant):
    client = plant("[stations.disc]\nsource = 'upload'")
    reading = post(client, picture()).json()
    assert (reading["quality"], reading["reason"], reading["distribution"]) == ("bad", "no_scale", None)
    assert client.get("/v1/stations/disc/overlay.jpg").status_code == 200


def test_a_scale_stays_tied_to_its_resolution_and_the_sequence_goes_on(tmp_path):
    larger = cv2.resize(picture(), (800, 500))
    with running_plant(tmp_path, UPLOAD) as client:
        assert post(client, picture()).json()["quality"] == "good"
        last = post(client, larger).json()
        assert (last["reason"], last["distribution"]) == ("wrong_resolution", None)
    with running_plant(tmp_path, UPLOAD) as client:
        again = post(client, larger).json()
        assert (again["reason"], again["sequence"] - last["sequence"] in (1, 2)) == ("wrong_resolution", True)
    with running_plant(tmp_path, UPLOAD.replace("0.4", "0.32")) as client:
        assert post(client, larger).json()["quality"] == "good"


def test_the_frames_behind_an_alarm_and_a_doubt_are_kept(plant):
    client, lumpy = plant(UPLOAD), bed_picture(big_share=0.01, big_mm=(35, 36))
    alarmed = post(client, lumpy).json()
    assert "oversize_lump" in alarmed["alarms"]
    assert metrics(client, "disc")["alarm oversize_lump"] == 1
    post(client, picture() // 8)

    def kept(ending):
        return [name for name in client.get("/v1/stations/disc/evidence").json() if name.endswith(ending)]

    until(lambda: kept("doubtful_dark.jpg"), 5)
    (name,) = kept("alarm_oversize_lump.jpg")
    assert int(name[:12]) == alarmed["sequence"]
    saved = cv2.imdecode(np.frombuffer(client.get(f"/v1/stations/disc/evidence/{name}").content, np.uint8), 0)
    assert np.abs(saved.astype(int) - lumpy).mean() < 2


def test_a_knocked_camera_is_uncertain_until_its_view_is_accepted(plant, monkeypatch):
    monkeypatch.setattr(knock, "_LOOK_EVERY_S", 0)
    client = plant(UPLOAD + "region = [[100, 130], [540, 130], [540, 280], [100, 280]]")
    assert [post(client, machinery_view(step)).json()["reason"] for step in range(12)][-3:] == [None] * 3
    knocked = [post(client, machinery_view(step, knock_px=9)).json() for step in range(12, 16)][-1]
    assert (knocked["quality"], knocked["reason"]) == ("uncertain", "camera_moved")
    assert client.delete("/v1/stations/disc/scenery").status_code == 204
    assert post(client, machinery_view(16, knock_px=9)).json()["quality"] == "good"


def test_a_hung_worker_fails_liveness(plant, monkeypatch):
    client, release = plant(UPLOAD), Event()
    monkeypatch.setattr(workers, "HUNG_AFTER_S", 0.2)
    client.plant._workers.submit(release.wait)
    until(lambda: client.get("/healthz").status_code == 503, 5)
    release.set()
    until(lambda: client.get("/healthz").status_code == 200, 5)


def test_a_failed_gpu_gives_bad_quality_and_fails_liveness(plant):
    client = plant(UPLOAD)
    assert post(client, picture()).json()["quality"] == "good"
    assert client.get("/v1/status").json()["stations"]["disc"]["provider"] == "CPUExecutionProvider"
    client.plant.stations["disc"].setup.model.failure = "cuda:0 failed: it fell off the bus"
    assert client.get("/v1/stations/disc").json()["reason"] == "device_failed"
    assert (client.get("/healthz").status_code, "off the bus" in client.get("/readyz").text) == (503, True)


def test_a_gpu_that_does_not_start_is_an_error(plant):
    with pytest.raises(InputError, match="cuda:63 does not start"):
        plant(UPLOAD + "device = 'cuda:63'")


def test_openapi_describes_every_field_with_its_unit(plant):
    units = {"_mm": "mm", "_pct": "%|points", "_s": "s", "_g": "g", "_kg": "kg"}
    lacking = []
    for title, schema in plant(UPLOAD).get("/openapi.json").json()["components"]["schemas"].items():
        for name, field in schema.get("properties", {}).items():
            unit = next((unit for suffix, unit in units.items() if name.endswith(suffix)), None)
            if not re.search(f"(^|, )({unit})( of |;|$)" if unit else ".", field.get("description", "")):
                lacking.append(f"{title}.{name}")
    assert not lacking, ", ".join(lacking)


@pytest.mark.parametrize("method", ["watershed", "hybrid"])
def test_the_other_methods_serve_too(plant, model, method):
    reading = post(plant(f"{UPLOAD}method = '{method}'"), picture()).json()
    assert reading["distribution"]["d50_mm"] == pytest.approx(d50_mm(measure(model, picture())), rel=0.06)
    assert (reading["model"] == "watershed") == (reading["distribution"]["class_pct"] == {}) == (method == "watershed")
