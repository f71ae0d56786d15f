"""Trying a picture, and the page's own files."""

import base64

import pytest
from ferrosight.api import trial
from ferrosight.imaging.pictures import decode_picture
from support import scenes
from support.service import running_plant

TOML = '[stations.disc]\nsource = "upload"\nsieves_mm = [9, 11]\n[stations.bay]\nkind = "scrap"\nsource = "upload"'


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with running_plant(tmp_path_factory.mktemp("trial"), TOML) as running:
        yield running


def test_a_trial_measures_like_the_command_and_leaves_the_station_alone(client, model):
    picture, before = scenes.bed_picture(), client.get("/v1/stations/disc").json()
    answer = client.post("/v1/stations/disc/trial/pellets?mm_per_px=0.4", content=scenes.png(picture)).json()
    assert answer["distribution"]["d50_mm"] == pytest.approx(scenes.d50_mm(scenes.measure(model, picture)), abs=0.002)
    assert [each["sieve_mm"] for each in answer["distribution"]["passing"]] == [9, 11]
    assert decode_picture(base64.b64decode(answer["overlay"].partition(",")[2])).shape[1::-1] == scenes.FRAME_PX
    assert client.get("/v1/stations/disc").json() == before
    assert client.get("/v1/stations/disc/frame.jpg").status_code == 204


def test_a_black_picture_gives_no_sizes(client):
    answer = client.post("/v1/stations/disc/trial/pellets?mm_per_px=0.4", content=scenes.png(0 * scenes.bed_picture()))
    assert [answer.json()[key] for key in ("quality", "reason", "distribution")] == ["bad", "black", None]


@pytest.mark.parametrize(
    ("route", "status", "words"),
    [
        ("disc/trial/pellets?mm_per_px=0.4", 422, "not a readable picture"),
        ("disc/trial/pellets", 422, "mm_per_px"),
        ("disc/trial/pellets?mm_per_px=nan", 422, "mm_per_px"),
        ("disc/trial/grade", 404, "only a scrap bay"),
        ("bay/trial/pellets?mm_per_px=0.4", 404, "only a pellet station"),
        ("bay/trial/grade", 409, "train grades"),
    ],
)
def test_a_refusal_names_its_cause(client, route, status, words):
    answer = client.post(f"/v1/stations/{route}", content=b"words")
    assert (answer.status_code, words in answer.json()["detail"]) == (status, True)


def test_one_picture_is_tried_at_a_time(client):
    with trial._turn:
        assert client.post("/v1/stations/disc/trial/pellets?mm_per_px=0.4", content=b"words").status_code == 429


def test_only_the_pages_own_files_are_served_and_with_its_policy(client):
    for address in ("/", "/docs", "/static/js/main.js"):
        assert "default-src 'none'; script-src 'self';" in client.get(address).headers["content-security-policy"]
    for name in ("..%2Fpage.py", "js", "missing.js"):
        assert client.get(f"/static/{name}").status_code == 404
