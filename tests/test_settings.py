"""Settings through the API, the switch of models, and what a commissioning engineer sees."""

import json
import sqlite3
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import cv2
import ferrosight_models
import numpy as np
import pytest
from ferrosight.imaging.pictures import decode_picture
from ferrosight.inference.card import METADATA_KEY
from ferrosight.inference.model import DeviceFailure, Model
from ferrosight.stations import viewer
from ferrosight.stations.setup import Setup
from hypothesis import given
from hypothesis import strategies as st
from support.onnx_bytes import with_metadata
from support.scenes import belt_frame, png
from support.service import run, running_plant

DISC, OPEN = "/v1/stations/disc", "[stations.disc]\nsource = 'upload'\nmin_pellets = 50\n"
SCALED = OPEN + "mm_per_px = 0.4\n"
LEFT_HALF = {"corners_px": [[0, 0], [300, 0], [300, 380], [0, 380]]}


def upload(client, picture=None):
    return client.post(f"{DISC}/frames", content=png(belt_frame(0) if picture is None else picture)).json()


def put(client, key, body):
    return client.put(f"{DISC}/settings/{key}", json=body)


def put_model(client, content, name="new.onnx"):
    return client.put(f"{DISC}/settings/model", params={"name": name}, content=content)


def other_model():
    return with_metadata(ferrosight_models.PELLETS.read_bytes(), "note", "the same network in another file")


def signs(client):
    return {sign["name"]: sign for sign in client.get(f"{DISC}/commissioning").json()["signs"]}


def test_commissioning_from_no_scale_survives_a_restart(tmp_path):
    with running_plant(tmp_path, OPEN) as client:
        two_points = {"points_px": [[10, 10], [310, 360]], "length_mm": 0.4 * np.hypot(300, 350)}
        assert "no picture" in put(client, "scale", two_points).json()["detail"]
        assert (upload(client)["reason"], client.get(DISC).json()["settings_revision"]) == ("no_scale", 0)
        scale = put(client, "scale", two_points).json()["scale"]
        assert (scale["set_by"], scale["locked"], scale["value"]["mm_per_px"]) == ("api", False, pytest.approx(0.4))
        assert signs(client)["focus"]["state"] == "ok"  # the last picture is looked at again, but does not count
        assert client.get(DISC).json()["distribution"] is None
        whole = upload(client)
        settings = put(client, "region", LEFT_HALF).json()
        half = upload(client)
        assert 0.3 < half["distribution"]["count"] / whole["distribution"]["count"] < 0.65
        assert whole["settings_revision"] < half["settings_revision"] == settings["revision"]
        assert whole["setup"] != half["setup"]
    with running_plant(tmp_path, OPEN) as client:
        again = upload(client)
        assert client.get(f"{DISC}/settings").json() == settings
        assert [again[key] for key in ("setup", "distribution")] == [half[key] for key in ("setup", "distribution")]
        assert upload(client, belt_frame(0)[:, :500])["reason"] == "wrong_resolution"
        assert client.delete(f"{DISC}/settings/region").json()["region"]["set_by"] == "default"
        changes = client.get(f"{DISC}/settings/history").json()
        assert [(each["key"], each["value"] is None) for each in changes] == [
            ("region", True),
            ("region", False),
            ("scale", False),
        ]
    with running_plant(tmp_path, OPEN + "mm_per_px = 0.5\nmethod = 'watershed'") as client:
        scale = client.get(f"{DISC}/settings").json()["scale"]
        assert (scale["set_by"], scale["locked"], scale["value"]["mm_per_px"]) == ("file", True, 0.5)
        refused = [put(client, key, {"mm_per_px": 0.4}) for key in ("scale", "calibration")]
        refused += [client.delete(f"{DISC}/settings/scale"), put_model(client, other_model())]
        assert [answer.status_code for answer in refused] == [409] * 4


def test_a_change_empties_the_window_and_a_retry_does_not(plant):
    client = plant(OPEN)
    put(client, "scale", {"mm_per_px": 0.4})
    before = upload(client)
    upload(client, belt_frame(700))
    calibration = {"mm_per_px": 0.5, "size_px": belt_frame(0).shape[1::-1]}
    revision = put(client, "calibration", calibration).json()["revision"]
    emptied = client.get(DISC).json()
    assert (emptied["quality"], emptied["distribution"], client.get(f"{DISC}/histogram").json()) == ("bad", None, None)
    after = upload(client)
    assert after["distribution"]["d50_mm"] / before["distribution"]["d50_mm"] == pytest.approx(1.25, rel=0.03)
    assert after["distribution"]["count"] == pytest.approx(before["distribution"]["count"], rel=0.2)
    assert put(client, "calibration", calibration).json()["revision"] == revision
    assert client.get(DISC).json()["distribution"] == after["distribution"]

    histogram = client.get(f"{DISC}/histogram").json()
    under_pct = np.r_[0, np.cumsum(histogram["mass_pct"])]
    assert under_pct[-1] == pytest.approx(100, abs=0.05)
    assert np.interp(50, under_pct, histogram["edges_mm"]) == pytest.approx(after["distribution"]["d50_mm"], abs=0.15)


def test_bad_settings_are_refused_by_cause_and_change_nothing(plant):
    client = plant(OPEN)
    upload(client)
    for key, body, cause in (
        ("scale", {}, "either"),
        ("scale", {"mm_per_px": 0.4, "length_mm": 100}, "either"),
        ("scale", {"mm_per_px": True}, "number"),
        ("scale", {"mm_per_px": 40}, "millimetres"),
        ("scale", {"points_px": [[0, 0], [10, 0]], "length_mm": 4}, "apart"),
        ("scale", {"points_px": [[0, 0], [9000, 0]], "length_mm": 3600}, "outside"),
        ("calibration", {"mm_per_px": 0.4, "size_px": [99, 99]}, "another resolution"),
        ("calibration", {"mm_per_px": 0.4, "size_px": [60000, 60000]}, "megapixels"),
        ("region", {"corners_px": [[0, 0], [9000, 0], [0, 300]]}, "outside"),
        ("region", {"corners_px": [[0, 0], [5, 5], [9, 9]]}, "next to nothing"),
    ):
        answer = put(client, key, body)
        assert (answer.status_code, cause in answer.json()["detail"]) == (422, True), answer.text
    assert client.get(f"{DISC}/settings?camera=rear").status_code == 404
    with closing(sqlite3.connect(client.plant.database.folder / "ferrosight.sqlite", timeout=30)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert put(client, "scale", {"mm_per_px": 0.4}).status_code == 503
    assert (client.get(f"{DISC}/settings/history").json(), upload(client)["reason"]) == ([], "no_scale")


def test_a_model_takes_over_only_once_it_is_warm(tmp_path, monkeypatch):
    warming, go_on, warm_up = Event(), Event(), Setup.warm_up
    with running_plant(tmp_path, SCALED) as client, ThreadPoolExecutor() as pool, monkeypatch.context() as patch:
        old = upload(client)
        patch.setattr(Setup, "warm_up", lambda *arguments: (warming.set(), go_on.wait(60), warm_up(*arguments)))
        switching = pool.submit(put_model, client, other_model(), "../Ore B.ONNX")
        assert warming.wait(60)
        meanwhile = upload(client, belt_frame(700))
        go_on.set()
        name = switching.result().json()["model"]["value"]["name"]
        new = upload(client)
    assert (meanwhile["quality"], meanwhile["model"]) == ("good", old["model"])
    assert name.startswith("../Ore B@")
    assert (new["model"], new["distribution"]) == (name, old["distribution"])
    assert [len(path.stem) for path in tmp_path.rglob("*.onnx")] == [64]
    with closing(sqlite3.connect(tmp_path / "ferrosight-data" / "ferrosight.sqlite")) as connection:
        rows = connection.execute("SELECT reading FROM ticks WHERE tally NOT NULL ORDER BY sequence")
        assert [json.loads(zlib.decompress(row[0]))["model"] for row in rows] == [old["model"], old["model"], name]
    assert f"{name} (uploaded) loads" in run("check", tmp_path / "plant.toml").stdout
    with running_plant(tmp_path, SCALED) as client:
        assert upload(client)["model"] == name
        assert client.delete(f"{DISC}/settings/model").json()["model"]["value"]["name"] == old["model"]


def test_a_model_that_fails_leaves_the_old_one(plant, model, tmp_path):
    client = plant(SCALED)
    before, scrap = upload(client), ferrosight_models.SCRAP.read_bytes()
    for content, cause in (
        (b"", "not an ONNX model"),
        (other_model()[:100_000], "not an ONNX model"),
        (scrap, "a model for scrap"),
        (with_metadata(scrap, METADATA_KEY, model.card.model_dump_json()), "does not run"),
    ):
        answer = put_model(client, content)
        assert (answer.status_code, cause in answer.text, str(tmp_path) in answer.text) == (422, True, False), (
            answer.text
        )
    after = client.get(DISC).json()
    assert (after["sequence"], after["model"], after["quality"]) == (before["sequence"], before["model"], "good")
    assert not list(tmp_path.rglob("*.onnx"))


def test_the_network_has_met_the_known_resolution_before_the_first_frame(plant, monkeypatch):
    shapes, run_model = [], Model.run
    monkeypatch.setattr(Model, "run", lambda self, *feed: shapes.append(feed[0].shape) or run_model(self, *feed))
    client = plant(SCALED + f"resolution = {list(belt_frame(0).shape[1::-1])}")
    warmed, shapes[:] = set(shapes), []
    upload(client)
    assert shapes[0] in warmed


def test_a_failed_gpu_is_bad_at_once_on_every_station_that_shares_it(plant):
    client = plant(SCALED + SCALED.replace("disc", "other"))
    assert upload(client)["quality"] == "good"
    shared = client.plant.stations["disc"].setup.model

    def fail(*_):
        shared.failure = "cuda:0 failed: an illegal memory access"
        raise DeviceFailure(shared.failure)

    shared.run = fail
    reading = upload(client, belt_frame(700))
    assert (reading["quality"], reading["reason"], reading["distribution"]) == ("bad", "device_failed", None)
    assert "illegal memory access" in reading["detail"]
    assert client.get("/v1/stations/other").json()["reason"] == "device_failed"
    assert client.get("/healthz").status_code == 503


def test_signs_name_what_is_wrong(plant):
    client, frame = plant(OPEN), belt_frame(0)
    assert signs(client) == {}

    def judged(picture):
        upload(client, picture)
        return signs(client)

    sharp, soft = judged(frame), judged(cv2.GaussianBlur(frame, (0, 0), 3))
    assert sharp["focus"]["value"] > 1.1 * soft["focus"]["value"]
    assert [sign["state"] for sign in sharp.values()] == ["unknown", "ok", "unknown"]
    assert "Too dark" in judged(frame // 8)["exposure"]["advice"]

    put(client, "scale", {"mm_per_px": 0.4})
    assert [sign["state"] for sign in judged(frame).values()] == ["ok"] * 3
    assert signs(client)["pixels_per_pellet"]["value"] == pytest.approx(31, abs=3)
    assert judged(cv2.GaussianBlur(frame, (0, 0), 3))["focus"]["state"] == "poor"
    assert "Too dark" in judged(frame // 8)["exposure"]["advice"]
    assert "Burnt out" in judged(cv2.convertScaleAbs(frame, alpha=4))["exposure"]["advice"]
    judged(cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    put(client, "scale", {"mm_per_px": 0.8})
    assert "closer" in signs(client)["pixels_per_pellet"]["advice"]


def test_pictures_are_drawn_on_request_and_once(plant, monkeypatch):
    client, drawn, draw = plant(SCALED + "on_size_mm = [3, 30]"), [], viewer.draw
    monkeypatch.setattr(viewer, "draw", lambda *arguments: drawn.append(1) or draw(*arguments))
    assert client.get(f"{DISC}/overlay.jpg").status_code == 204
    upload(client)
    assert not drawn
    answers = [client.get(f"{DISC}/overlay.jpg?caption=false&width_px={width}") for width in (200, 300, 320)]
    assert (len(drawn), len({answer.content for answer in answers})) == (1, 1)
    assert decode_picture(answers[0].content).shape[1] == 320
    assert int(answers[0].headers["x-picture-width-px"]) == belt_frame(0).shape[1]

    def changed(url):
        picture = decode_picture(client.get(f"{DISC}/{url}").content).astype(int)
        return np.atleast_3d(picture) - np.atleast_3d(belt_frame(0))

    assert np.abs(changed("frame.jpg?width_px=5000")).mean() < 4
    by_class, by_size = (changed(f"overlay.jpg?caption=false&colour={colour}") for colour in ("class", "size"))
    assert (by_class[..., 1] - by_class[..., 0] > 40).mean() > 0.02  # green
    assert (by_size.min(axis=2) > 60).mean() > 0.02  # all are on size, so white
    assert np.ptp(by_size, axis=2).max() < 40
    upload(client, belt_frame(700))
    assert client.get(f"{DISC}/overlay.jpg?caption=false&width_px=320").content != answers[0].content


@given(st.integers(1, 65_000))
def test_a_thumbnail_is_never_narrower_than_asked(wanted_px):
    assert (viewer.next_width_px(wanted_px) or 65_000) >= wanted_px
