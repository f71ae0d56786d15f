import json
import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest
from ferrosight.errors import InputError
from ferrosight.inference.card import PhasesCard
from ferrosight.inference.model import Model
from ferrosight.micrographs.mapping import phase_map
from support.sections import blobs, photographed, saved
from support.service import run

pytestmark = pytest.mark.long

NAMES = ("bainite", "martensite")


def steel(seed, shape=(256, 320)):
    """Two phases of one brightness, which only their texture tells apart."""
    phases = blobs(seed, (0.55, 0.45), shape, 40)
    return photographed(phases, (128, 128), (30, 6)), phases


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """Sparse polygons, as LabelMe saves them."""
    folder = tmp_path_factory.mktemp("steel")
    for seed in range(3):
        picture, phases = steel(seed)
        shapes = []
        for phase, name in enumerate(NAMES):
            rows = (np.arange(len(phases)) % 64 < 52)[:, None]
            inner = cv2.erode(((phases == phase) & rows).astype(np.uint8), np.ones((5, 5)))
            outlines = cv2.findContours(inner, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
            shapes += [{"label": name, "points": each[:, 0].tolist()} for each in outlines if len(each) > 3]
        saved(picture, folder / f"{seed}.png")
        (folder / f"{seed}.json").write_text(json.dumps({"shapes": shapes, "imagePath": f"..\\x\\{seed}.tif"}))
    return folder


def trained(folder, out, steps, **options):
    from ferrosight_export.job import Job
    from ferrosight_export.phases.recipe import train_phases
    from ferrosight_export.trainer import Budget

    train_phases(Job(out, Budget(steps=steps), pictures=folder, **options))
    return Model(out, PhasesCard)


@pytest.fixture(scope="module")
def forest(labelled, tmp_path_factory):
    folder = tmp_path_factory.mktemp("forest")
    trained(labelled, folder / "steel.onnx", 3, network="forest", mlflow=folder / "runs", mm_per_px=0.001)
    return folder / "steel.onnx"


def test_a_forest_learns_from_sparse_polygons_and_logs_its_search(forest):
    model, (picture, phases) = Model(forest, PhasesCard), steel(9)
    assert model.card.classes == NAMES and (phase_map(model, picture) == phases).mean() > 0.85
    with closing(sqlite3.connect(forest.parent / "runs" / "mlflow.db")) as store:
        logged = [value for (value,) in store.execute("SELECT value FROM metrics WHERE key = 'f1'")]
    assert len(logged) == 3 and max(logged) == model.card.scores["f1"]


def test_a_mosaic_is_as_right_where_tiles_meet_as_elsewhere(forest):
    picture, phases = steel(9, (300, 2400))
    is_right = phase_map(Model(forest, PhasesCard), picture) == phases
    assert is_right.mean() > 0.85 and is_right[:, 1150:1250].mean() > is_right.mean() - 0.06


def test_the_command_and_the_route_use_a_model_and_flag_other_pictures(forest, tmp_path, plant):
    like, unlike = saved(steel(9)[0], tmp_path / "a.png"), saved(photographed(blobs(0)), tmp_path / "b.png")
    lines = [json.loads(line) for line in run("phases", like, unlike, "--model", forest, "--json").stdout.splitlines()]
    assert lines[0]["fractions_pct"] == pytest.approx({"bainite": 55, "martensite": 45}, abs=10)
    assert [(line["quality"], line["unfamiliar"]) for line in lines] == [("good", False), ("uncertain", True)]
    client = plant(f'[phases.models]\nsteel = "{forest}"\n[stations.a]\nkind = "pellets"\nsource = "upload"\n')
    assert client.get("/v1/phases/models").json() == ["steel"]
    answer = client.post("/v1/phases?model=steel", content=like.read_bytes()).json()
    assert answer["fields"][0]["fractions_pct"] == lines[0]["fractions_pct"]
    assert "too far from the model's 1" in client.post("/v1/phases?model=steel&um_per_px=1000", content=b"x").text


def test_a_cnn_learns_too(labelled, tmp_path):
    model, (picture, phases) = trained(labelled, tmp_path / "m.onnx", 1, network="cnn", regions="watershed"), steel(9)
    assert (phase_map(model, picture) == phases).mean() > 0.8


def test_copies_of_one_micrograph_cannot_judge_each_other(labelled, tmp_path):
    for name in ("a", "b"):
        for suffix in (".png", ".json"):
            (tmp_path / f"{name}{suffix}").write_bytes((labelled / f"0{suffix}").read_bytes())
    with pytest.raises(InputError, match="two different micrographs"):
        trained(tmp_path, tmp_path / "m.onnx", 1, network="forest")


def test_a_network_learns_and_fgsm_hurts_it_more_than_noise(labelled, tmp_path):
    from ferrosight_export.phases.robustness import phase_tables

    model = trained(labelled, tmp_path / "m.onnx", 45, network="unet", validation_share=0)
    tables = phase_tables(tmp_path / "m.onnx", model, [steel(9)])
    miou = {row: scores["miou_pct"] for table in tables.values() for row, scores in table.items()}
    assert miou["interior"] > miou["sigma 0"] == miou["epsilon 0"] > max(75, miou["boundary"])
    assert miou["epsilon 8/255"] < min(miou["sigma 0.03"], miou["epsilon 1/255"])


@pytest.mark.parametrize("name", ["light", "vgg16"])
def test_each_part_of_the_unet_learns_and_can_be_switched_off(name):
    import torch
    from ferrosight_export.masks.unet import UNet

    whole = UNet(3, name, (), with_weights=False)
    whole.enhancement.strength.data += 0.1
    whole(torch.randn(1, 3, 112, 112, generator=torch.Generator().manual_seed(0))).square().mean().backward()
    assert [key for key, weights in whole.named_parameters() if not weights.grad.any() and "backbone" not in key] == []
    for part in ("enhancement", "attention", "refinement"):
        with torch.device("meta"):
            lacking = whole.state_dict().keys() - UNet(3, name, (part,), with_weights=False).state_dict().keys()
        assert lacking and all(key.startswith(part) for key in lacking)


def test_the_boundary_is_three_pixels_either_side_and_not_along_unlabelled_pixels():
    from ferrosight_export.phases.robustness import boundary_of

    true = np.repeat(np.array([1, 2, 255], np.uint8), 10)[None].repeat(9, axis=0)
    assert np.flatnonzero(boundary_of(true)[4]).tolist() == list(range(7, 13))
