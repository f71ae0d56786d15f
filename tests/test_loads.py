"""Scrap loads through REST."""

import csv
import io
import sqlite3
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from ferrosight.imaging.pictures import decode_picture
from ferrosight.simulation.scrap.loads import Cargo, simulate_load
from ferrosight.stations import yard
from PIL import Image
from support.service import run, running_plant
from support.yard import RULES, grades_model, jpeg, mask_model, painted, png

LOADS, BAY = "/v1/loads", "[stations.bay]\nkind = 'scrap'\nsource = 'upload'\n"
MASKS, GRADES = (f"{BAY}rules = 'rules.toml'\nmodel = '{name}.onnx'\n" for name in ("masks", "grades"))
CONTAINER = [("airtight", (300, 100, 340, 130))]
LEFT_HALF = [[0, 0], [199, 0], [199, 239], [0, 239]]


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "rules.toml").write_text(RULES)
    mask_model(tmp_path / "masks.onnx")
    grades_model(tmp_path / "grades.onnx")


class Truck:
    def __init__(self, client, ticket="T1", bay="bay", **particulars):
        self.client = client
        self.id = ok(client.post(LOADS, json={"bay": bay, "ticket": ticket, **particulars}))["id"]
        self.url = f"{LOADS}/{self.id}"

    def send(self, content, **params):
        content = content if isinstance(content, bytes) else png(content)
        return self.client.post(f"{self.url}/layers", content=content, params=params)

    def unload(self, *pictures):
        for picture in pictures:
            ok(self.send(picture))
        return ok(self.client.post(f"{self.url}/close"))

    def amend(self, **fields):
        return self.client.patch(self.url, json=fields)

    def decide(self, **fields):
        return self.client.post(f"{self.url}/decisions", json={"inspector": "Ana", **fields})

    def read(self):
        return ok(self.client.get(self.url))

    def report(self):
        return self.client.get(f"{self.url}/report.html").text


def ok(response):
    assert response.is_success, response.text
    return response.json()


def refused(response, status, words):
    assert (response.status_code, words in response.json()["detail"]) == (status, True), response.text


def has(record, **wanted):
    assert {name: record[name] for name in wanted} == wanted


def frame(client, picture):
    return ok(client.post("/v1/stations/bay/frames", content=png(picture)))


def test_a_load_is_graded_by_mass_and_paid_by_weights_that_come_later(plant):
    truck = Truck(plant(f"{MASKS}mm_per_px = 10"), declared_grade="e 3")
    load = truck.unload(painted(1, thick=50, thin=40, inclusion=10), painted(2, thick=30, thin=60, inclusion=10))
    has(load, status="proposed", grade="E3", hazards="none_seen", flags=[], payable_kg=None, deduction_pct=3.55)
    has(load["area_pct"], thick=40, thin=50, inclusion=10)
    has(load["mass_pct"], thick=72.73, thin=22.73, inclusion=4.55)
    assert "thick is 72.73% (at least 60%)" in load["verdict"]["rule"]
    assert load["model"].startswith("masks@") and load["rules"].startswith("rules@")

    has(ok(truck.amend(gross_kg=34000)), net_kg=None)
    refused(truck.amend(tare_kg=34000), 422, "not under the gross")
    has(ok(truck.amend(tare_kg=14000)), net_kg=20000, deduction_kg=710, payable_kg=19290, corrections=[])
    refused(truck.amend(net_kg=2000), 422, "gross less tare is 20000")
    assert "A proposal, not confirmed" in truck.report()
    has(ok(truck.decide()), status="confirmed", grade="E3", payable_kg=19290, inspector="Ana")
    (correction,) = ok(truck.amend(tare_kg=15000))["corrections"]
    has(correction, field="tare_kg", before=14000, after=15000)
    report = truck.report()
    assert "Confirmed by Ana" in report and "18\u202f325.5 kg" in report and report.count("data:image/jpeg") == 4


def test_an_override_keeps_the_original_and_a_late_retry_does_not_undo_a_later_one(plant):
    truck = Truck(plant(MASKS))
    refused(truck.decide(grade="E1"), 409, "still open")
    verdict = truck.unload(painted(thick=100))["verdict"]
    ok(truck.amend(net_kg=1000))
    refused(truck.decide(grade="E1"), 422, "give a reason")
    refused(truck.decide(deduction_pct=5), 422, "give a reason")
    refused(truck.decide(grade="E9", reason="thin"), 422, "they have E3, E1")
    has(ok(truck.decide(grade="e1", reason="thin")), grade="E1", proposed_grade="E3", deduction_pct=2, payable_kg=980)
    refused(truck.decide(rejected=True, reason="wet"), 409, "replaces = 1")
    ok(truck.decide(rejected=True, reason="wet", replaces=1, inspector="Bo"))
    load = ok(truck.decide(grade="e1", reason="thin"))
    has(load, status="rejected", grade=None, payable_kg=0, verdict=verdict)
    said = [(each["inspector"], each["reason"], each["is_override"]) for each in load["decisions"]]
    assert said == [("Ana", "thin", True), ("Bo", "wet", True)]


def test_retried_requests_never_count_twice(plant):
    client, picture = plant(MASKS), painted(thick=100)
    with ThreadPoolExecutor(6) as pool:
        (truck, *others) = pool.map(lambda _: Truck(client), range(6))
        layers = list(pool.map(lambda _: ok(truck.send(picture))["id"], range(6)))
    assert {other.id for other in others} == {truck.id} and len(set(layers)) == 1
    frame(client, picture)
    refused(client.post(LOADS, json={"bay": "bay", "ticket": "T2"}), 409, "close it first")
    refused(client.post(LOADS, json={"bay": "bay", "ticket": "t1", "vehicle": "B"}), 409, "other particulars")
    closed = truck.unload()
    assert closed["layers"] == 1 and truck.unload() == closed
    second = Truck(client, "T2")
    frame(client, picture)
    assert Truck(client).id == truck.id and truck.unload() == closed
    has(second.read(), status="open", layer_list=[])
    has(second.unload(picture), status="review", flags=["reused_picture"])


def test_bad_input_is_refused_by_name_and_the_load_stays_usable(plant):
    client, whole = plant(MASKS), jpeg(painted(thick=100))
    truck = Truck(client)
    refused(truck.send(whole[: len(whole) // 2], name="lift 3.jpg"), 422, "lift 3.jpg: the picture is truncated")
    refused(truck.send(b""), 422, "empty")
    refused(client.post(LOADS, json={"bay": "quay", "ticket": 7}), 422, "the scrap stations are: bay")
    for wrong in ({"net_kg": True}, {"net_kg": -1}, {"net_t": 1}, {"region": [[0, 0], [1, 1], [2, 2]]}):
        refused(truck.amend(**wrong), 422, next(iter(wrong)))
    load = truck.unload(whole)
    has(load, layers=1, grade="E3", flags=[])
    assert client.get(f"{LOADS}/layers/{load['layer_list'][0]['id']}/picture.jpg").content == whole
    refused(truck.send(painted(2, thin=100)), 409, "is closed")
    refused(truck.amend(region=LEFT_HALF), 409, "is closed")
    refused(client.patch(f"{LOADS}/layers/1", json={"excluded": True}), 409, "is closed")
    for missing in ("99", "99/report.html", "layers/99/picture.jpg", "layers/99/overlay.jpg", "layers/99/mask.png"):
        refused(client.get(f"{LOADS}/{missing}"), 404, "99")
    assert truck.read() == load


@pytest.mark.parametrize("toml", [BAY, MASKS, GRADES], ids=["no model", "masks", "grades"])
def test_a_load_with_no_usable_layer_gets_no_grade(plant, toml):
    client, black = plant(toml), np.zeros((240, 400, 3), np.uint8)
    for ticket, pictures in (("none", []), ("spoilt", [black, black + 255, black + 90])):
        truck = Truck(client, ticket, declared_grade="E3")
        ok(truck.amend(net_kg=1000))
        load = truck.unload(*pictures)
        has(load, status="review", grade=None, layers=0, deduction_pct=None, payable_kg=None, hazards="not_checked")
        refused(truck.decide(), 422, "no grade to confirm")
        assert "There is no usable layer" in truck.report()


def test_an_alarm_stands_at_once_with_its_picture_even_on_the_floor_or_when_excluded(plant):
    client = plant(f"{MASKS}mm_per_px = 10")
    truck = Truck(client)
    ok(truck.send(painted(1, [("airtight", (9, 9, 19, 19))], thick=100)))  # 0.01 m², under the least area
    has(ok(client.get("/v1/stations/bay")), alarms=[], hazards="none_seen")
    layer = ok(truck.send(painted(2, [*CONTAINER, ("bar_long", (20, 200, 270, 204))])))
    has(layer["rating"], status="unusable", reason="empty")
    found = [(each["kind"], each["box_px"], each["length_mm"]) for each in layer["rating"]["hazards"]]
    assert found == [("sealed_container", [300, 100, 340, 130], 400), ("over_length", [20, 200, 270, 204], 2500)]
    has(ok(client.get("/v1/stations/bay")), alarms=["sealed_container", "over_length"], hazards="found")
    overlay = decode_picture(client.get(f"{LOADS}/layers/{layer['id']}/overlay.jpg").content).astype(int)
    assert (overlay[131:134, 305:335] @ (1, -1, 0)).mean(axis=1).max() > 80  # the red box
    small = decode_picture(client.get(f"{LOADS}/layers/{layer['id']}/overlay.jpg?width_px=200").content).astype(int)
    assert small.shape[1] == 200 and (small[66:69, 153:167] @ (1, -1, 0)).mean(axis=1).max() > 80
    mask = Image.open(io.BytesIO(client.get(f"{LOADS}/layers/{layer['id']}/mask.png").content)).convert("RGBA")
    assert bytes(mask.getpixel((320, 110))).hex() == ok(client.get(f"{LOADS}/colours"))["airtight"][1:] + "ff"
    assert mask.getpixel((5, 5))[3] == 0
    ok(client.patch(f"{LOADS}/layers/{layer['id']}", json={"excluded": True}))
    has(truck.unload(), status="review", grade="E3", alarms=["sealed_container", "over_length"])
    assert "Alarm: sealed container" in truck.report()


def test_a_layer_unlike_the_training_set_goes_to_review_and_is_not_called_checked(plant, tmp_path):
    mask_model(tmp_path / "masks.onnx", limit=1.2)
    client = plant(MASKS)
    load = Truck(client).unload(painted(5, thick=100), painted(6, thin=100))
    has(load["layer_list"][1]["rating"], status="review", reason="unfamiliar", area_pct=None)
    has(load, status="review", grade="E3", rated_layers=1, flags=["unrated_layers"], hazards="partly_checked")
    has(Truck(client, "T2").unload(painted(7, CONTAINER, thin=100)), grade=None, alarms=["sealed_container"])


def test_a_grades_model_votes_and_says_everywhere_that_hazards_were_not_checked(plant):
    client = plant(GRADES)
    truck = Truck(client, declared_grade="E3")
    thin = [painted(seed, CONTAINER, thin=100) for seed in range(3)]
    load = truck.unload(painted(thick=100), *thin, painted(thin=50, thick=50))
    has(load, grade="E1", deduction_pct=2, hazards="not_checked", alarms=[], area_pct=None, status="review")
    has(load["verdict"], votes={"E1": 3, "E3": 1}, flags=["dressed_top", "differs_from_declared", "unrated_layers"])
    has(load["layer_list"][-1]["rating"], reason="doubtful", grade=None)
    assert "Steriles: not assessed" in truck.report()
    for path in (f"{truck.url}/report.html", f"{LOADS}/loads.csv", LOADS, "/v1/stations/bay"):
        assert "not_checked" in client.get(path).text


def test_a_region_for_one_load_leaves_out_what_lies_beside_the_wagon(plant):
    client, picture = plant(MASKS), painted(0, CONTAINER, thin=50, thick=50)
    truck = Truck(client)
    ok(truck.send(picture))
    has(truck.read(), grade="E3", alarms=["sealed_container"])
    load = ok(truck.amend(region=LEFT_HALF))
    has(load, grade="E1", alarms=[])
    assert load["area_pct"]["thin"] == 100
    has(ok(truck.send(picture[:100, :100]))["rating"], status="unusable", reason="wrong_region")
    has(ok(truck.send(painted(1, thin=50, thick=50), camera="rear"))["rating"], region=None, grade="E3")
    truck.unload()
    has(Truck(client, "T2").unload(painted(2, thin=50, thick=50)), grade="E3")


def test_a_scale_is_not_used_for_another_resolution(plant):
    client, picture = plant(MASKS), painted(thick=100)
    frame(client, picture)
    ok(client.put("/v1/stations/bay/settings/scale", json={"mm_per_px": 10}))
    refused(Truck(client).send(picture[:120, :200]), 422, "scale is for (400, 240) pixels")


def test_a_load_that_its_camera_missed_a_part_of_goes_to_review(plant):
    client = plant(f"{MASKS}mm_per_px = 10")
    truck = Truck(client)
    client.plant.yard.note_gap("bay", truck.id)
    has(truck.unload(painted(thick=100)), status="review", flags=["camera_gap"], hazards="partly_checked")
    later = Truck(client, "T2")
    client.plant.yard.note_gap("bay", truck.id)
    has(later.unload(painted(1, thick=100)), status="proposed", hazards="none_seen")


def test_frames_with_no_load_raise_alarms_and_wait_for_assignment(plant):
    client = plant(f"{MASKS}most_unassigned = 3\n{BAY.replace('.bay', '.other')}")
    assert frame(client, painted(0, CONTAINER, thick=100))["alarms"] == ["sealed_container"]
    for seed in (1, 2, 3, 3):
        frame(client, painted(seed, thick=100))
    assert [each["id"] for each in ok(client.get(f"{LOADS}/unassigned", params={"bay": "bay"}))] == [1, 3, 4]
    assert len(list(client.plant.database.folder.glob("layers/*/*.jpg"))) == 3
    truck, other = Truck(client), Truck(client, "T2", "other")
    ok(truck.send(painted(4, thick=100)))
    refused(client.post(f"{other.url}/assignments", json={"layer_ids": [1]}), 409, "belongs to bay")
    refused(client.post(f"{truck.url}/assignments", json={"layer_ids": [1, 2]}), 404, "no layer 2")
    assert truck.read()["layers"] == 1
    for _ in range(2):
        load = ok(client.post(f"{truck.url}/assignments", json={"layer_ids": [3, 1, 1]}))
        assert [layer["id"] for layer in load["layer_list"]] == [1, 3, 5] and load["alarms"] == ["sealed_container"]
    refused(client.delete(f"{LOADS}/unassigned/1"), 409, "belongs to load")
    assert client.delete(f"{LOADS}/unassigned/4").status_code == 204
    assert ok(client.get(f"{LOADS}/unassigned")) == []


def test_a_new_model_rates_the_open_load_again_but_withdraws_no_alarm_and_changes_no_closed_load(tmp_path):
    with running_plant(tmp_path, MASKS) as client:
        closed = Truck(client).unload(painted(thick=100))
        ok(Truck(client, "T2").send(painted(1, CONTAINER, thin=100)))
    (tmp_path / "rules.toml").write_text(RULES.replace("deduction_pct = 2", "deduction_pct = 9"))
    with running_plant(tmp_path, GRADES) as client:
        first, second = Truck(client), Truck(client, "T2")
        ok(second.send(painted(2, thin=100)))
        has(second.read(), layers=2, rated_layers=1)
        load = second.unload()
        has(load, rated_layers=2, grade="E1", deduction_pct=9, alarms=["sealed_container"])
        assert load["model"].startswith("grades@") and load["rules"] != closed["rules"]
        assert first.read() == closed
        third = Truck(client, "T3")
    with running_plant(tmp_path, BAY.replace(".bay", ".other")) as client:
        has(ok(client.post(f"{third.url}/close")), status="review")
        has(
            ok(client.post(f"{first.url}/decisions", json={"inspector": "A", "grade": "E1", "reason": "."})),
            deduction_pct=2,
        )


def test_the_first_day_records_layers_and_exports_the_inspectors_grades(plant):
    client = plant(BAY)
    for number, grade in enumerate(["HMS 1/2", "hms1/2", "..", None]):
        truck = Truck(client, f"T{number}", region=LEFT_HALF)
        floor = ok(truck.send(painted(10 + number, thick=100)))
        ok(client.patch(f"{LOADS}/layers/{floor['id']}", json={"excluded": True}))
        load = truck.unload(painted(number, thin=100), np.zeros((240, 400), np.uint8))
        has(load, status="review", grade=None, layers=1, hazards="not_checked", model=None)
        if number == 0:
            refused(client.get(f"{LOADS}/training.zip"), 404, "confirmed")
        if grade:
            has(ok(truck.decide(grade=grade)), status="confirmed", deduction_pct=None)
    archive = zipfile.ZipFile(io.BytesIO(client.get(f"{LOADS}/training.zip").content))
    assert archive.namelist() == [
        "HMS 1%2F2/load-000001/layer-0000002.jpg",
        "HMS 1%2F2/load-000002/layer-0000005.jpg",
        "%2E%2E/load-000003/layer-0000008.jpg",
        "loads.csv",
    ]
    assert decode_picture(archive.read(archive.namelist()[0])).shape == (240, 200, 3)
    assert archive.read("loads.csv").count(b",Ana,") == 3


def test_loads_are_found_and_what_people_typed_stays_text(plant):
    client, typed = plant(MASKS), '=1+1 <b>Ångström</b> 100%_"'
    first = Truck(client, "A-1", supplier=typed, vehicle="")
    first.unload(painted(thick=100))
    Truck(client, "A-2", supplier="Nord").unload(painted(thin=100))
    Truck(client, "B-3", vehicle="XY 123")

    def tickets(**params):
        return [load["ticket"] for load in ok(client.get(LOADS, params=params))]

    assert tickets() == ["B-3", "A-2", "A-1"] and tickets(before=3, limit=1) == ["A-2"]
    assert tickets(search="åNGSTRÖM a-") == tickets(search="%") == tickets(grade="e3") == ["A-1"]
    assert tickets(status=["open", "review"]) == tickets(search="xy") == ["B-3"]
    assert tickets(supplier="NORD") == ["A-2"] and tickets(bay="other") == tickets(end="2001-01-01T00:00Z") == []
    refused(client.get(LOADS, params={"suplier": "Nord"}), 422, "suplier")
    rows = list(csv.DictReader(io.StringIO(client.get(f"{LOADS}/loads.csv").content.decode("utf-8-sig"))))
    has(rows[0], supplier=f"'{typed}", grade="E3", status="proposed", thick_mass_pct="100.0")
    assert len(rows) == 3 and "&lt;b&gt;Ångström" in first.report()


def test_a_layer_that_cannot_be_stored_is_refused_and_can_be_sent_again(plant):
    client, picture = plant(MASKS), painted(thick=100)
    truck, folder = Truck(client), client.plant.database.folder
    (folder / "layers").write_text("in the way")
    refused(truck.send(picture), 503, "cannot be stored")
    (folder / "layers").unlink()
    holder = sqlite3.connect(folder / "ferrosight.sqlite", timeout=30)
    holder.execute("BEGIN IMMEDIATE")
    refused(truck.send(picture), 503, "cannot be written")
    holder.close()
    assert ok(client.get("/v1/stations/bay"))["load"]["layers"] == truck.read()["layers"] == 0
    has(truck.unload(picture), layers=1, grade="E3")


def test_old_pictures_go_and_their_verdicts_stay(plant, monkeypatch):
    class Later(datetime):
        @classmethod
        def now(cls, zone=UTC):
            return datetime.now(zone) + timedelta(days=31)

    client = plant(f"{MASKS}pictures_d = 30")
    old = Truck(client)
    old.unload(painted(thick=100))
    monkeypatch.setattr(yard, "datetime", Later)
    Truck(client, "T2").unload(painted(thin=100))
    assert [client.get(f"{LOADS}/layers/{number}/picture.jpg").status_code for number in (1, 2)] == [404, 200]
    assert old.read()["grade"] == "E3" and "no longer kept" in old.report()


@pytest.mark.long
def test_an_open_load_survives_a_kill(serve):
    service = serve(MASKS)
    truck = Truck(service.http)
    ok(truck.send(painted(0, CONTAINER, thick=100)))
    before = truck.read()
    service.kill()
    service.start()
    assert truck.read() == before and service.reading("bay")["alarms"] == ["sealed_container"]
    has(truck.unload(painted(0, CONTAINER, thick=100), painted(1, thick=100)), layers=2, grade="E3")
    assert truck.report().count("data:image/jpeg") == 4


@pytest.mark.long
def test_a_bay_goes_from_no_model_to_its_own_grades(plant, tmp_path):
    client, kinds = plant(BAY), {"HMS 1/2": "heavy", "Busheling": "new"}

    def deliver(seed, grade):
        load = simulate_load(seed, Cargo(kinds[grade], layers=3), width_px=480)
        left, top, right, bottom = load.bed_px
        truck = Truck(client, f"T{seed}", region=[[left, top], [right, top], [right, bottom], [left, bottom]])
        return truck, truck.unload(*(jpeg(layer.picture) for layer in load.layers))

    for seed, grade in enumerate(list(kinds) * 8):
        truck, load = deliver(seed, grade)
        has(load, grade=None, status="review")
        ok(truck.decide(grade=grade))
    zipfile.ZipFile(io.BytesIO(client.get(f"{LOADS}/training.zip").content)).extractall(tmp_path / "graded")
    trained = run("train", "grades", tmp_path / "graded", "--network", "resnet18", "--out", tmp_path / "own.onnx")
    assert trained.returncode == 0, trained.stderr
    content = (tmp_path / "own.onnx").read_bytes()
    ok(client.put("/v1/stations/bay/settings/model", params={"name": "own.onnx"}, content=content))

    for seed, grade in enumerate(kinds, 100):
        truck, load = deliver(seed, grade)
        has(load, grade=grade, hazards="not_checked")
        report = truck.report()
        assert f"proposal: {grade}" in report and "Model: own@" in report and report.count("data:image/jpeg") == 3
