"""Scrap bays: which frames become layers, and what a bay's reading says."""

import threading
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import av
import cv2
import ferrosight_models
import numpy as np
import pytest
from ferrosight.cameras.camera import Frame
from ferrosight.config.loading import load_config
from ferrosight.errors import InputError
from ferrosight.plant import Plant
from ferrosight.scrap.clear_view import Skip
from ferrosight.scrap.loads import LoadStatus
from ferrosight.scrap.selection import Selection, SelectionSettings, judge_picture
from ferrosight.simulation.scrap.crane import make_magnet, under_magnet, unloading
from ferrosight.simulation.scrap.loads import Cargo, simulate_load
from ferrosight.stations.lookout import Lookout
from ferrosight.storage.database import StorageError
from hypothesis import given, settings
from hypothesis import strategies as st
from support.peers import until
from support.service import run, running_plant, write_config

BAY, UPLOADS = "/v1/stations/bay", "[stations.bay]\nkind = 'scrap'\nsource = 'upload'\n"


@cache
def load():
    return simulate_load(500, Cargo("mixed", layers=3))


def layer(number):
    return load().layers[number].picture


def png(picture):
    return cv2.imencode(".png", picture[..., ::-1])[1].tobytes()


def noisy(picture, seed=0):
    return cv2.add(picture, np.random.default_rng(seed).integers(0, 7, picture.shape, np.uint8))


def at_rest(selection, picture, region_px=None):
    """What a selection that needs no rest says of a picture."""
    return selection.see(0, picture, region_px)[0]


def quick():
    return Selection(SelectionSettings(still_s=0))


def full_disk(*_):
    raise StorageError("the disk is full")


def open_load(client, ticket="T1"):
    return client.post("/v1/loads", json={"bay": "bay", "ticket": ticket}).json()["id"]


@pytest.mark.parametrize(("fps", "grey"), [(1, False), (5, False), (2, True)])
def test_one_frame_is_taken_for_each_lift(fps, grey):
    selection, taken = Selection(SelectionSettings()), []
    for number, shot in enumerate(unloading(load(), fps)):
        picture = cv2.cvtColor(shot.picture, cv2.COLOR_RGB2GRAY) if grey else shot.picture
        taken += [shot.layer for _ in selection.see(number / fps, picture)[1]]
    assert taken == [0, 1, 2]


def test_each_kind_of_useless_frame_is_named():
    magnet = make_magnet(np.random.default_rng(0), load().mm_per_px)
    for picture, why in (
        (under_magnet(load().layers[0], magnet, 480, 270).picture, Skip.MAGNET),
        (load().floor.picture, Skip.EMPTY),
        (cv2.GaussianBlur(layer(0), (0, 0), 2.5), Skip.BLURRED),
        (cv2.blur(layer(0), (13, 1)), Skip.BLURRED),
        (layer(0) // 40, Skip.BLACK),
        (np.full_like(layer(0), 255), Skip.WHITE),
        (layer(0), None),
    ):
        assert at_rest(quick(), picture) is why


@settings(max_examples=15)
@given(st.integers(-12, 12), st.integers(-12, 12), st.floats(0.6, 1.2))
def test_a_rocking_wagon_or_another_lamp_is_a_repeat(x_px, y_px, gain):
    selection = quick()
    assert at_rest(selection, layer(0)) is None
    moved = cv2.warpAffine(
        layer(0), np.float32([[1, 0, x_px], [0, 1, y_px]]), (960, 540), borderMode=cv2.BORDER_REPLICATE
    )
    assert at_rest(selection, noisy(cv2.convertScaleAbs(moved, alpha=gain))) is Skip.REPEAT


def test_a_lift_counts_only_within_the_region_and_a_view_that_returns_is_a_repeat():
    lifted = layer(0).copy()
    lifted[180:360, 600:800] = layer(1)[180:360, 600:800]
    whole, left, left_px = quick(), quick(), ((100, 120), (500, 120), (500, 420), (100, 420))
    assert [at_rest(whole, each) for each in (layer(0), lifted, noisy(layer(0)))] == [None, None, Skip.REPEAT]
    assert [at_rest(left, each, left_px) for each in (layer(0), lifted)] == [None, Skip.REPEAT]


def with_magnet(picture, x_px=480, y_px=270, heading=0):
    """In cargo, it is the worst kind of yellow piece."""
    magnet = make_magnet(np.random.default_rng(0), load().mm_per_px)
    return under_magnet(replace(load().floor, picture=picture), magnet, x_px, y_px, heading).picture


def swing(picture, x_px=720):
    return [with_magnet(picture, x_px, y_px, y_px) for y_px in (130, 200, 270)]


def layers_of(*views):
    """The places of the views that become layers. A pair is a picture, and the half seconds for which it rests."""
    selection, taken, time_s = Selection(SelectionSettings(magnet_s=5)), [], 0
    pictures = [view[0] if isinstance(view, tuple) else view for view in views]
    for picture, view in zip(pictures, views, strict=True):
        for _ in range(view[1] if isinstance(view, tuple) else 1):
            taken += selection.see(time_s := time_s + 0.5, picture)[1]
    return [[each is picture for each in pictures].index(True) for picture in taken]


def test_a_resting_magnet_is_no_layer_whether_it_comes_or_goes():
    rests = [(with_magnet(layer(number), 400 + 99 * number), 5) for number in (0, 1)]
    assert layers_of((layer(0), 4), *rests, (layer(1), 4), (with_magnet(load().floor.picture), 15)) == [0, 3]


def test_a_piece_that_looks_like_the_magnet_costs_no_layer():
    uncovered = with_magnet(layer(0), 300)  # nothing else has changed
    assert layers_of((layer(0), 4), (uncovered, 4), *swing(uncovered), (layer(1), 4)) == [0, 1, 5]
    assert layers_of((layer(0), 4), (uncovered, 14)) == [0, 1]
    assert layers_of((layer(0), 4), (with_magnet(layer(1)), 4), (layer(2), 4)) == [0, 1, 2]


def test_a_blurred_view_is_kept_only_if_its_layer_is_seen_no_better():
    blurred = [cv2.blur(layer(number), (9, 1)) for number in range(2)]
    assert at_rest(quick(), blurred[0]) is Skip.BLURRED
    assert layers_of((blurred[0], 4), (layer(0), 4), (blurred[1], 4), (layer(2), 4)) == [1, 2, 3]


def watched(tmp_path, frames, load_id=1, **limits):
    """Of frames a second apart: the last one's outcome, and whether the load may then close with no flag."""
    lookout = Lookout(SelectionSettings(**limits), tmp_path / str(len(list(tmp_path.iterdir()))) / "last.npy")
    open_one = load_id and SimpleNamespace(id=load_id, status=LoadStatus.OPEN)
    outcomes = [lookout.see(time_s, frame, None, open_one)[0] for time_s, frame in enumerate(frames)]
    return outcomes[-1], lookout.saw_all_of(load_id)


def test_a_frozen_camera_is_told_from_a_bay_at_rest(tmp_path):
    live, floor = [noisy(layer(0), seed) for seed in range(2)] * 6, [load().floor.picture] * 3
    assert watched(tmp_path, [*live, *swing(layer(0)), *floor]) == ("empty", True)
    assert watched(tmp_path, live) == ("repeat", False)  # it never saw its last layer go
    assert watched(tmp_path, floor) == ("empty", False)
    assert watched(tmp_path, live + floor) == ("empty", False)  # it thawed, and the lifts are missing
    assert watched(tmp_path, live, longest_rest_s=9)[0] == "not_moving"
    assert watched(tmp_path, live * 8, None, longest_rest_s=9)[0] == "repeat"
    assert watched(tmp_path, live[:1] * 96, None)[0] == "not_moving"


def test_a_load_is_not_seen_whole_with_a_view_held_back_or_no_rest_between_lifts(tmp_path):
    start, floor = [layer(0)] * 3, [load().floor.picture] * 3
    assert watched(tmp_path, start + [with_magnet(layer(1))] * 3) == ("magnet", False)
    assert watched(tmp_path, start + swing(layer(0)) * 2 + floor, longest_lift_s=5) == ("empty", False)


def test_a_crawling_wagon_is_not_still():
    selection = Selection(SelectionSettings())
    assert {selection.see(step / 5, np.roll(layer(0), 2 * step, axis=1))[0] for step in range(15)} == {Skip.MOVING}


@settings(max_examples=25)
@given(st.integers(16, 3000), st.integers(16, 70), st.booleans(), st.booleans(), st.integers(-50, 3000))
def test_any_shape_of_picture_and_region_is_judged(long_px, short_px, is_upright, is_grey, corner_px):
    shape = (long_px, short_px)[:: 1 if is_upright else -1] + (() if is_grey else (3,))
    picture, selection = np.random.default_rng(0).integers(0, 256, shape, np.uint8), quick()
    region_px = ((corner_px, 0), (corner_px + 30, 0), (corner_px, 30))
    first, second = (at_rest(selection, picture, region_px) for _ in range(2))
    assert second is (first or Skip.REPEAT)
    assert judge_picture(picture, region_px) in (None, Skip.EMPTY, Skip.BLURRED)


def test_a_bay_with_no_model_and_no_load_is_no_fault(plant):
    client = plant(UPLOADS)
    idle = client.get(BAY).json()
    assert (idle["quality"], idle["model"], idle["hazards"], idle["load"]) == ("good", "none", "not_checked", None)
    assert client.post(f"{BAY}/frames", content=png(layer(0))).json()["unassigned"] == 1
    load_id = open_load(client)
    assert client.post(f"{BAY}/frames", content=png(layer(1))[:9000]).status_code == 422
    first, retried = (client.post(f"{BAY}/frames", content=png(layer(1))).json() for _ in range(2))
    assert (first["load"]["id"], first["load"]["layers"], first["hazards"]) == (load_id, 1, "not_checked")
    assert (retried["sequence"], retried["quality"]) == (first["sequence"], "good")
    assert [sign["state"] for sign in client.get(f"{BAY}/commissioning").json()["signs"]] == ["ok", "ok"]
    assert client.get(f"{BAY}/overlay.jpg").headers["x-picture-width-px"] == "960"

    client.put(f"{BAY}/settings/scale", json={"points_px": [[0, 0], [500, 0]], "length_mm": 4000})
    refused = client.post(f"{BAY}/frames", content=png(layer(2)[:400]))
    assert (refused.status_code, "another resolution" in refused.text) == (422, True)


def test_real_pictures_are_not_rated_by_the_simulated_model_unless_asked(tmp_path):
    scrap, in_file = ferrosight_models.SCRAP.read_bytes(), UPLOADS + f"model = '{ferrosight_models.SCRAP}'"
    with pytest.raises(InputError, match="ferrosight train grades"):
        Plant(load_config(write_config(tmp_path, in_file)))
    with running_plant(tmp_path, UPLOADS) as client:
        assert "ferrosight train grades" in client.put(f"{BAY}/settings/model", content=scrap).json()["detail"]
        assert "for pellets" in client.put(f"{BAY}/settings/model", content=ferrosight_models.PELLETS.read_bytes()).text
        assert client.get(BAY).json()["model"] == "none"
    with running_plant(tmp_path, UPLOADS + "allow_simulated_model = 'yes'\nmm_per_px = 8") as client:
        name = client.put(f"{BAY}/settings/model?name=first", content=scrap).json()["model"]["value"]["name"]
        open_load(client)
        reading = client.post(f"{BAY}/frames", content=png(layer(0))).json()
        assert (reading["model"], reading["load"]["model"], reading["load"]["rated_layers"]) == (name, name, 1)
        assert reading["hazards"] != "not_checked"


def test_a_file_that_could_not_be_stored_is_tried_again(plant, tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    client = plant("[stations.bay]\nkind = 'scrap'\nsource = 'in'")
    with monkeypatch.context() as patch:
        patch.setattr(client.plant.yard.pictures, "save", full_disk)
        (tmp_path / "in" / "1.png").write_bytes(png(layer(0)))
        until(lambda: client.get(BAY).json()["reason"] == "not_recording", 30)
    until(lambda: client.get(BAY).json()["quality"] == "good", 30)
    assert client.get(BAY).json()["unassigned"] == 1


def test_two_folders_feed_one_load_and_no_file_counts_twice(tmp_path):
    toml = "[stations.bay]\nkind = 'scrap'\nsource = 'front'\ncameras.rear.source = 'rear'\n"
    for name in ("front", "rear"):
        (tmp_path / name).mkdir()
    with running_plant(tmp_path, toml) as client:
        load_id = open_load(client)
        region = {"corners_px": [[100, 120], [800, 120], [800, 420], [100, 420]]}
        client.put(f"{BAY}/settings/region?camera=rear", json=region)
        assert client.get(f"{BAY}/settings").json()["region"]["value"] is None
        for number, name in enumerate(("front", "rear")):
            (tmp_path / name / "1.png").write_bytes(png(layer(number)))
        until(lambda: client.get(BAY).json()["load"]["layers"] == 2, 30)
        regions = {each.camera: each.rating.region for each in client.plant.yard._layers(load_id)}
        assert (regions["main"], len(regions["rear"])) == (None, 4)
        until(lambda: client.plant.status().history_waiting == 0, 10)
    checked = run("check", tmp_path / "plant.toml")
    assert (checked.returncode, "camera rear gives 960×540" in checked.stdout) == (0, True), checked.stdout
    assert "hazards are not checked" in checked.stdout
    with running_plant(tmp_path, toml) as client:
        (tmp_path / "rear" / "2.png").write_bytes(png(layer(2)))
        until(lambda: client.get(BAY).json()["load"]["layers"] == 3, 30)
        assert client.plant.status().stations["bay"].frames_measured == 1
        (tmp_path / "front").rename(tmp_path / "gone")
        until(lambda: client.get(BAY).json()["reason"] == "camera_lost", 30)
        assert client.plant.status().stations["bay"].cameras["main"] == "crashed"


class Stream:
    """A bay with a stream as its source, to which the test itself hands each frame."""

    def __init__(self, folder, cleanup, keys="", hold_s=60):
        (folder / "camera.mkv").touch()
        toml = "[stations.bay]\nkind = 'scrap'\nsource = 'camera.mkv'\nselection.still_s = 0\n"
        toml += f"max_age_s = 60\nhold_s = {hold_s}\n{keys}"
        self.client = cleanup.enter_context(running_plant(folder, toml))
        self.bay, self.shown = self.client.plant.bays["bay"], 0

    def show(self, picture, **frame):
        self.shown += 1
        self.bay.upload(Frame(lambda: noisy(picture, self.shown), **frame)).result(30)
        self.bay.wait_for_layers()
        return self.bay.read()


def test_a_stream_s_layers_across_an_opening_a_restart_and_a_full_disk(tmp_path, cleanup, monkeypatch):
    stream = Stream(tmp_path, cleanup)
    assert stream.bay.read().reason == "starting"
    assert [stream.show(layer(0)).unassigned for _ in range(2)] == [1, 1]
    open_load(stream.client)
    assert [stream.show(layer(0)).load.layers for _ in range(2)] == [1, 1]  # the truck stood there before its ticket
    assert stream.bay.read().load.flags == []
    cleanup.close()

    stream = Stream(tmp_path, cleanup)
    until(lambda: stream.bay.read().load.flags == ["camera_gap"], 30)
    assert stream.show(layer(0)).load.layers == 1

    with monkeypatch.context() as patch:
        patch.setattr(stream.bay.yard.pictures, "save", full_disk)
        failed = stream.show(layer(1))
    assert (failed.quality, failed.reason, "the disk is full" in failed.detail) == ("bad", "not_recording", True)
    mended = stream.show(layer(1))
    assert (mended.quality, mended.load.layers) == ("good", 2)
    assert (stream.show(load().floor.picture).quality, stream.bay.read().load.layers) == ("good", 2)


def test_a_stream_that_cannot_give_layers_is_not_good(tmp_path, cleanup):
    stream = Stream(tmp_path, cleanup, "region = [[100, 120], [800, 120], [800, 420], [100, 420]]")
    now_s = Frame(str).taken_s
    assert [stream.show(layer(0), taken_s=now_s - age_s).reason for age_s in (0, 61, 121)] == [
        None,
        "camera_late",
        "camera_lost",
    ]
    spoilt = (layer(1) // 40, cv2.GaussianBlur(layer(1), (0, 0), 2.5), layer(1)[:300])
    assert [stream.show(picture).reason for picture in spoilt] == ["black", "blurred", "wrong_resolution"]
    assert stream.bay.read().unassigned == 1


def test_a_load_is_flagged_when_the_bay_was_blind_for_part_of_it(tmp_path, cleanup):
    stream = Stream(tmp_path, cleanup, hold_s=0)
    stream.show(layer(0))
    load_id = open_load(stream.client)
    assert stream.show(layer(1)).load.flags == []
    stream.show(layer(1) // 40)
    until(lambda: stream.bay.read().load.flags == ["camera_gap"], 30)
    stream.show(layer(2))
    stream.client.post(f"/v1/loads/{load_id}/close").raise_for_status()
    open_load(stream.client, "T2")
    assert stream.show(layer(0)[::-1]).load.flags == []


@pytest.mark.parametrize(("views", "flags"), [("-01-", []), ("0-0-", []), ("0-1-", ["camera_gap"])])
def test_a_load_is_flagged_when_cargo_follows_what_passed_for_its_floor(tmp_path, cleanup, views, flags):
    stream = Stream(tmp_path, cleanup)
    load_id = open_load(stream.client)
    for view in views:
        stream.show(load().floor.picture if view == "-" else layer(int(view)))
    assert stream.client.post(f"/v1/loads/{load_id}/close").json()["flags"] == flags


@pytest.mark.parametrize(("patience_s", "layers", "flagged"), [(30, 1, False), (0, 0, True)])
def test_closing_waits_for_a_layer_that_is_being_rated(tmp_path, cleanup, monkeypatch, patience_s, layers, flagged):
    stream, may_rate = Stream(tmp_path, cleanup), threading.Event()
    load_id, record = open_load(stream.client), stream.bay._record
    monkeypatch.setattr("ferrosight.stations.bay._LONGEST_RATING_S", 0)
    monkeypatch.setattr("ferrosight.stations.lookout.Lookout.saw_all_of", lambda *_: True)
    monkeypatch.setattr(stream.bay, "_record", lambda *given: may_rate.wait(30) and record(*given))
    while not stream.bay._last_layers:
        stream.show(layer(0))
    monkeypatch.setattr("ferrosight.stations.bay._LONGEST_RATING_S", patience_s)
    if patience_s:
        threading.Timer(0.3, may_rate.set).start()
    closed = stream.client.post(f"/v1/loads/{load_id}/close").json()
    may_rate.set()
    assert (closed["layers"], "camera_gap" in closed["flags"]) == (layers, flagged)


def test_a_frozen_stream_is_bad_and_its_load_goes_to_review(tmp_path, cleanup):
    stream = Stream(tmp_path, cleanup, "selection.longest_rest_s = 20")
    now_s, closed = Frame(str).taken_s, []
    for ticket, pictures in (("T1", (layer(0), load().floor.picture)), ("T2", (layer(1), layer(1)))):
        load_id = open_load(stream.client, ticket)
        reading = [stream.show(picture, taken_s=(now_s := now_s + 21) - 75) for picture in pictures][-1]
        closed.append((reading.reason, stream.client.post(f"/v1/loads/{load_id}/close").json()["flags"]))
    assert closed == [(None, []), ("not_moving", ["camera_gap"])]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("source = 'upload'\ncameras.main.source = '.'", "another name"),
        ("source = 'upload'\ncameras.rear.source = 'simulator'", "further cameras"),
        ("source = 'upload'\nsimulator.seed = 1", "do not apply"),
        ("source = 'upload'\ncameras.rear = {source = '.', regoin = 1}", "Did you mean region"),
    ],
)
def test_a_bay_s_configuration_is_checked(tmp_path, keys, cause):
    with pytest.raises(InputError, match=cause):
        load_config(write_config(tmp_path, f"[stations.bay]\nkind = 'scrap'\n{keys}"))


@pytest.mark.long
def test_the_simulated_bay_opens_rates_and_closes_its_own_loads(plant):
    client = plant("[stations.bay]\nkind = 'scrap'\nsource = 'simulator'\nsimulator.lift_s = 4\nmax_fps = 4")
    until(lambda: (client.get(BAY).json()["load"] or {}).get("id") == 2, 120)
    first = client.get("/v1/loads/1").json()
    assert (first["simulated"], first["status"] != "open", first["net_kg"] > 0) == (True, True, True)
    assert first["rated_layers"] == first["layers"] >= 2


@pytest.mark.long
def test_an_h264_recording_gives_one_layer_for_each_lift(plant, tmp_path):
    with av.open(str(tmp_path / "bay.mkv"), "w") as container:
        video = container.add_stream("libx264", 5, {"crf": "26", "preset": "veryfast", "g": "5"})
        video.codec_context.width, video.codec_context.height = layer(0).shape[1::-1]
        for shot in unloading(load(), 5, lift_s=8):
            container.mux(video.encode(av.VideoFrame.from_ndarray(shot.picture, "rgb24")))
        container.mux(video.encode(None))
    client = plant("[stations.bay]\nkind = 'scrap'\nsource = 'bay.mkv'")
    until(lambda: client.plant.status().stations["bay"].camera == "ended", 90)
    yard = client.plant.yard
    taken = [yard.pictures.read(each.id) for each in yard.unassigned("bay")]
    assert [min(range(3), key=lambda number: cv2.norm(picture, layer(number))) for picture in taken] == [0, 1, 2]
