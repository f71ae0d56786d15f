"""The Python API."""

import json
import re
import subprocess
import sys
from pathlib import Path

import ferrosight
import numpy as np
import pytest
from ferrosight import InputError, PelletMeter, ScrapRater, analyse_phases
from ferrosight.cli.main import application
from support import yard
from support.scenes import MM_PER_PX, belt_frame, picture, png
from support.sections import blobs, photographed, saved
from typer.testing import CliRunner

ROOT = Path(__file__).parents[1]


def command(*words):
    return CliRunner().invoke(application(words[0]), list(map(str, words)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def meter():
    return PelletMeter(mm_per_px=MM_PER_PX)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("tests", "deploy"):
        Path(name).symlink_to(ROOT / name)
    yard.grades_model(tmp_path / "grades.onnx")
    for number in (1, 2):
        Path(f"layer-{number}.jpg").write_bytes(yard.jpeg(yard.painted(number, thick=100)))
        saved(photographed(blobs(number)), Path(f"field-{number}.png"))


def test_the_manuals_examples_run(files, capsys):
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.S):
        exec(example, {})
    d50, _, pooled, verdict, *phases = capsys.readouterr().out.splitlines()
    assert float(d50.split()[1]) == pytest.approx(13.1, abs=0.4)
    assert pooled == "good, from 1 of 2 pictures" and verdict.startswith("E3 ")
    assert [float(line.split()[1]) for line in phases] == pytest.approx([50, 30, 20], abs=1)


def test_pellets_agree_with_the_command(tmp_path):
    frames = [belt_frame(100 * step, seed=step) for step in range(3)]
    paths = [saved(frame, tmp_path / f"{step}.png") for step, frame in enumerate(frames)]
    region = [(20, 20), (600, 20), (600, 380), (20, 380)]
    meter = PelletMeter(mm_per_px=MM_PER_PX, method="hybrid", region=region, sieves_mm=[9, 12], on_size_mm=(10, 14))
    options = ["--mm-per-px", MM_PER_PX, "--method", "hybrid", "--region", region, "--sieves-mm", "9,12"]
    options += ["--on-size-mm", "10,14"]
    line, result = json.loads(command("measure", paths[0], *options, "--json")), meter.measure(paths[0])
    names = ("quality", "reason", "detail", "model", "device", "pellets")
    assert [line[name] for name in names] == [getattr(result, name) for name in names]
    assert line["distribution"] == result.distribution.model_dump(mode="json")
    sample, table = meter.pool(map(meter.measure, frames)), command("measure", *paths, *options)
    assert f"from {sample.distribution.count} pellets in the {sample.quality} pictures ({sample.used} of 3)" in table
    assert f"D50        {sample.distribution.d50_mm:.2f} mm" in table
    assert sample.distribution.count < 2 * result.distribution.count


def test_scrap_and_phases_agree_with_their_commands(files):
    Path("rules.toml").write_text(yard.RULES)
    model = yard.mask_model(Path("masks.onnx"))
    Path("layer-3.jpg").write_bytes(yard.jpeg(yard.painted(0, [("airtight", (0, 0, 40, 60))], thin=100)))
    layers, rater = ["layer-1.jpg", "layer-1.jpg", "layer-3.jpg"], ScrapRater(model, rules="rules.toml", mm_per_px=5)
    options = ["--model", model, "--rules", "rules.toml", "--mm-per-px", 5, "--declared", "E1"]
    last = json.loads(command("rate", *layers, *options, "--json", "--verdict", "a.json").splitlines()[-1])
    assert last == {"image": layers[-1], **rater.rate(layers[-1]).model_dump(mode="json")}
    assert json.loads(Path("a.json").read_text()) == rater.judge(layers, "E1").model_dump(mode="json")

    fields = ["field-1.png", "field-2.png"]
    command("phases", *fields, "--phases", 3, "--leave-out", "0,0,50,20", "--strip-px", 9, "--summary", "a.json")
    analysis = analyse_phases(fields, phases=3, leave_out=[(0, 0, 50, 20)], strip_px=9)
    assert analysis.model_validate_json(Path("a.json").read_text()) == analysis


def test_every_form_of_a_picture_measures_alike(meter):
    grey = picture()
    forms = [png(grey), np.dstack([grey] * 3)[..., ::-1], grey.astype(np.uint16) * 257, np.asfortranarray(grey)]
    assert all(meter.measure(form) == meter.measure(grey) for form in forms)
    assert meter.measure(grey).quality == "good"
    for nothing in (meter.pool([]), meter.pool([meter.measure(0 * grey)])):
        assert (nothing.quality, nothing.distribution) == ("bad", None)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda _: PelletMeter(), "give the scale"),
        (lambda _: PelletMeter(mm_per_px=float("nan")), "mm_per_px"),
        (lambda _: PelletMeter(mm_per_px=0.3, method="stars"), "stars"),
        (lambda _: PelletMeter(mm_per_px=0.3, region=[(0, 0), (1, 1)]), "region"),
        (lambda _: PelletMeter(mm_per_px=0.3, threads=-1), "threads"),
        (lambda meter: meter.measure("gone.jpg"), "gone.jpg: No such file"),
        (lambda meter: meter.measure(None), "a picture is"),
        (lambda meter: meter.measure(np.zeros((99, 99))), "uint8"),
        (lambda meter: meter.measure(np.zeros((3, 99, 99), np.uint8)), "shape"),
        (lambda _: ScrapRater(), "seen no real scrap"),
        (lambda _: ScrapRater(mm_per_px=-1), "mm_per_px"),
        (lambda _: ScrapRater(allow_simulated_model=True).judge("a.jpg"), "give a list"),
        (lambda _: analyse_phases([]), "no pictures"),
        (lambda _: analyse_phases(["gone.png"]), "gone.png: No such file"),
    ],
)
def test_wrong_arguments_are_named(meter, call, cause):
    with pytest.raises(InputError, match=cause):
        call(meter)


def test_importing_the_package_loads_nothing():
    code = "import sys, ferrosight; sys.exit('numpy' in sys.modules or hasattr(ferrosight, 'Meter'))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    assert all(getattr(ferrosight, name).__doc__ for name in set(ferrosight.__all__) - {"Quality"})
