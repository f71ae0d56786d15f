import csv
import io
import json
import os
import zipfile

import anyio
import cv2
import ferrosight_models
import numpy as np
import pytest
from fastapi import HTTPException
from ferrosight.api.child import in_child
from ferrosight.cli.main import application
from ferrosight.errors import InputError
from PIL import Image
from support.sections import blobs, photographed, saved
from typer.testing import CliRunner

SHARES = [(0.5, 0.3, 0.2), (0.4, 0.4, 0.2), (0.6, 0.2, 0.2)]
MARKUP = "=1+1<img src=x onerror=alert(1)>.png"
STATION = '[stations.disc]\nkind = "pellets"\nsource = "upload"\nmm_per_px = 0.3\n'


def phases(*arguments):
    return CliRunner().invoke(application("phases"), ["phases", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def specimen(tmp_path, monkeypatch):
    for seed, name in enumerate((MARKUP, "b.tif", "c.bmp")):
        saved(photographed(blobs(seed, SHARES[seed])), tmp_path / "specimen" / name)
    monkeypatch.chdir(tmp_path / "specimen")
    return tmp_path / "specimen"


def test_the_command_writes_every_report_and_can_be_run_again(specimen):
    outputs = ("--csv", "a.csv", "--summary", "a.json", "--report", "a.html", "--overlay", ".")
    first, again = (phases(".", "--phases", 3, "--um-per-px", 0.5, "--json", *outputs) for _ in range(2))
    lines = [json.loads(line) for line in first.stdout.splitlines()]
    assert first.exit_code == 0 and again.stdout == first.stdout
    assert [line["image"] for line in lines] == [MARKUP, "b.tif", "c.bmp"]
    assert lines[1]["fractions_pct"] == pytest.approx({"0": 40, "1": 40, "2": 20}, abs=0.3)
    whole = json.loads((specimen / "a.json").read_text())["specimen"]["fractions"]["0"]
    assert whole["half_width_95_pct"] == pytest.approx(4.303 * 10 / 3**0.5, abs=0.3)
    rows = list(csv.DictReader((specimen / "a.csv").read_text("utf-8-sig").splitlines()))
    assert rows[0]["image"] == f"'{MARKUP}" and float(rows[0]["d50_um"]) == lines[0]["grains"]["0"]["d50_um"]
    assert (rows[9]["scope"], float(rows[9]["half_width_95_pct"])) == ("specimen", whole["half_width_95_pct"])
    page = (specimen / "a.html").read_text()
    assert page.count("<img") == 3 and "&lt;img src=x" in page and f"{whole['mean_pct']:.2f}" in page
    assert (np.asarray(Image.open("b.phases.png")) == blobs(1, SHARES[1])).mean() > 0.99


def test_the_table_names_the_method_and_gives_one_field_no_interval(specimen):
    shown = phases("b.tif").stdout
    assert "No model: grey levels were split into 2 phases" in shown and "One field gives no interval" in shown


def test_a_broken_file_is_named_and_the_specimen_says_that_it_is_missing(specimen):
    (specimen / "b.tif").write_bytes((specimen / "b.tif").read_bytes()[:3000])
    result = phases(".", "--phases", 3, "--summary", "a.json")
    summary = json.loads((specimen / "a.json").read_text())
    assert result.exit_code == 1 and "error: b.tif: " in result.stderr
    assert (summary["quality"], summary["specimen"]["field_count"]) == ("uncertain", 2)
    assert phases("b.tif").exit_code == 1


def test_sixteen_bit_tiffs_in_either_byte_order_and_in_colour_read_alike(specimen):
    deep = np.asarray(Image.open("b.tif")).astype(np.uint16) * 16
    saved(deep, specimen / "little.tif"), saved(deep.astype(">u2"), specimen / "big.tif")
    cv2.imwrite("colour.tif", np.dstack([deep] * 3))
    lines = phases("b.tif", "little.tif", "big.tif", "colour.tif", "--phases", 3, "--json").stdout.splitlines()
    shares = [json.loads(line)["fractions_pct"] for line in lines]
    assert shares[1:] == [pytest.approx(shares[0], abs=0.02)] * 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--model", ferrosight_models.PELLETS), "it is a model for pellets, and this needs one for phases"),
        (("--model", "m.onnx", "--phases", 3), "either a model or a number"),
        (("--phases", 1), "--phases: "),
        (("--um-per-px", "nan"), "--um-per-px: "),
        (("--leave-out", "1,2,3"), "--leave-out: give four whole numbers"),
        (("--report", "c.bmp"), "would be overwritten"),
    ],
)
def test_wrong_options_are_refused_by_name(specimen, arguments, cause):
    with pytest.raises(InputError, match=cause):
        phases("b.tif", *arguments)


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


def test_the_route_gives_what_the_command_gives(specimen, plant):
    client, files = plant(STATION), {path.name: path.read_bytes() for path in specimen.iterdir()}
    phases(".", "--phases", 3, "--strip-px", 20, "--leave-out", "0,0,50,50", "--summary", "../a.json")
    query, expected = (
        "/v1/phases?phases=3&strip_px=20&leave_out=0,0,50,50",
        json.loads((specimen / "../a.json").read_text()),
    )
    whole = zipped(files | {"__MACOSX/._b.tif": b"x", "notes.txt": b"x"})
    assert client.post(query, content=whole).json()["specimen"] == expected["specimen"]
    one = client.post(f"{query}&overlay=true&bits=12", content=files["b.tif"]).json()
    assert one["fields"][0]["overlay"].startswith("data:image/jpeg")
    assert one["specimen"]["fractions"]["0"]["half_width_95_pct"] is None
    assert len(client.post(f"{query}&format=csv", content=whole).text.splitlines()) == 13
    assert client.post(f"{query}&format=html", content=whole).text.count("<img") == 3
    for option, content, cause in [
        ("", b"", "upload: the file is empty"),
        ("", zipped({"a.txt": b""}), "holds no pictures"),
        ("", zipped(files | {"d.png": b"x"}), "d.png: not a readable picture"),
        ("", zipped({f"{n}.png": b"" for n in range(201)}), "may hold 200 pictures"),
        ("", whole[:200] + bytes(50) + whole[250:], "damaged"),
        ("&model=steel", whole, "no such model"),
        ("&um_per_px=0", whole, "um_per_px"),
    ]:
        answer = client.post(query + option, content=content)
        assert answer.status_code == 422 and cause in answer.json()["detail"]


def test_the_child_has_low_priority_and_is_replaced_if_it_dies():
    async def check():
        with pytest.raises(HTTPException, match="503"):
            await in_child(os._exit, 1)
        assert await in_child(os.nice, 0) == 19 and await in_child(os.getpid) != os.getpid()

    anyio.run(check)
