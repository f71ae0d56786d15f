"""Label, train and evaluate on a plant's own pictures. They need the `train` extra."""

import json
import os

import cv2
import numpy as np
import pytest
from ferrosight.imaging.pictures import read_picture
from ferrosight.pellets.outlines import Outlines
from ferrosight.pellets.overlap import shown_parts
from ferrosight.simulation.pellets.beds import Bed
from support.scenes import MM_PER_PX, d50_mm, measure, picture, scene
from support.service import run

pytestmark = pytest.mark.long
SCALE = ("--mm-per-px", MM_PER_PX)


def ran(*arguments, **options):
    done = run(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done


def drawn_as_seen(made, whole_floor=True):
    """What a careful person would draw, and the truth behind it."""
    from ferrosight_export.labels.canvas import Canvas
    from ferrosight_export.pellets.drawn import read_drawn

    truth, ones = made.truth, np.ones(len(made.truth.visible))
    outlines = Outlines(truth.centre_px, truth.rays_px, truth.pellet_class, truth.visible, ones, ones, ones)
    canvas = Canvas(made.radiance.shape)
    canvas.instances[:] = shown_parts(outlines, made.radiance.shape)
    canvas.classes[:] = np.where(
        canvas.instances, canvas.index_of("pellet"), canvas.index_of("background") if whole_floor else -1
    )
    drawn = read_drawn(picture(made), canvas)
    owner = np.zeros(len(drawn.shown) + 1, int)
    owner[drawn.pellet_at] = canvas.instances
    return drawn, outlines[owner[1:] - 1]


def test_drafts_of_pictures_that_the_bundled_model_misreads_teach_a_better_one(tmp_path, model):
    (frames := tmp_path / "frames").mkdir()
    for seed in range(6):
        cv2.imwrite(str(frames / f"<b>{seed}.png"), picture(scene(Bed(layers=1.2), (480, 360), seed)))
    cv2.imwrite(str(frames / "again.png"), picture(scene(Bed(layers=1.2), (480, 360), 0), seed=1))
    labels, out = tmp_path / "labels", tmp_path / "plant.onnx"
    assert len(ran("label", frames, "--out", labels, *SCALE).stdout.splitlines()) == 6  # not the repeat
    for path in labels.glob("*.png"):  # as a thermal camera might show them
        cv2.imwrite(str(path), 255 - read_picture(path))

    trained = ran("train", "pellets", labels, *SCALE, "--rest", "background", "--steps", 400, "--out", out)
    assert "6 of them model-labelled" in trained.stderr
    report = tmp_path / "report.html"
    scored = ran("evaluate", out, labels, *SCALE, "--rest", "background", "--json", "--out", report)
    new, bundled = json.loads(scored.stdout)["scores"].values()
    assert new["ac_pct"] > max(70, bundled["ac_pct"] + 20)
    assert "5 pictures that were trained on are left out" in report.read_text()
    assert ("<b>" in report.read_text(), report.read_text().count("<img")) == (False, 2)
    assert json.loads(ran("models", out, "--json").stdout)["scores"]["ac_pct"] == new["ac_pct"]

    cv2.imwrite(str(fresh := tmp_path / "fresh.png"), 255 - picture())
    found = json.loads(ran("measure", fresh, *SCALE, "--model", out, "--json").stdout)
    assert found["distribution"]["d50_mm"] == pytest.approx(d50_mm(measure(model, picture())), rel=0.06)


def test_a_second_round_of_drafts_keeps_the_corrections_and_takes_the_doubtful_frame_first(tmp_path):
    for seed in range(4):
        cv2.imwrite(str(tmp_path / f"{seed}.png"), picture(scene(seed=seed), defocus_px=3 if seed == 2 else 0.6))
    command = ("label", tmp_path, "--out", tmp_path / "drafts", *SCALE, "--count")
    first = tmp_path / "drafts" / "2.json"
    assert ran(*command, 1).stdout.strip() == str(first)
    first.write_text("corrected")
    assert (len(ran(*command, 9).stdout.splitlines()), first.read_text()) == (3, "corrected")


def test_a_draft_reads_back_with_the_regions_areas(tmp_path):
    from ferrosight_export.drafts.labelme import write_draft
    from ferrosight_export.labels.outline_formats import read_labelme

    regions = drawn_as_seen(scene(Bed(layers=0.3)))[0].pellet_at
    write_draft(tmp_path / "a.json", "a.png", regions, ["nice"] * regions.max(), "a test")
    canvas = read_labelme(tmp_path / "a.json", regions.shape)
    assert canvas.is_model_labelled
    assert (canvas.instances > 0).sum() == pytest.approx((regions > 0).sum(), rel=0.015)
    assert ((canvas.instances > 0) != (regions > 0)).sum() < 0.03 * (regions > 0).sum()


def test_segment_anything_drafts_pellets():
    from ferrosight_export.drafts.segment_anything import find_objects

    made = scene(Bed(layers=0.5), (200, 160))
    objects = find_objects(picture(made), MM_PER_PX)
    assert ((objects > 0) & made.covered).sum() / ((objects > 0) | made.covered).sum() > 0.7
    assert objects.max() == pytest.approx((made.truth.visible > 0.3).sum(), rel=0.3)


def test_half_hidden_pellets_are_not_taught_as_small(model):
    from ferrosight_export.pellets.real import Lesson

    drawn, true = drawn_as_seen(scene())
    taught = Lesson.of(drawn, MM_PER_PX, measure(model, drawn.picture).outlines).whole
    hidden = taught.is_known & (true.visible < 0.75)
    assert hidden.sum() > 30
    assert (drawn.shown.radius_px / true.radius_px)[hidden].mean() < 0.85
    assert (np.sqrt((taught.rays_px**2).mean(axis=1)) / true.radius_px)[hidden].mean() == pytest.approx(1, abs=0.04)


def test_unlabelled_pellets_are_neither_taught_as_floor_nor_counted_as_false(model):
    from ferrosight_export.labels.canvas import Canvas
    from ferrosight_export.pellets import drawn, real, scoring

    whole, canvas = drawn_as_seen(scene(Bed(layers=0.4)))[0], Canvas((400, 640))
    for number in range(1, len(whole.shown), 2):
        canvas.paint(np.nonzero(whole.pellet_at == number), "pellet", number)
    half = drawn.read_drawn(whole.picture, canvas)
    outcome = scoring.compare(model, half, MM_PER_PX)
    assert (len(outcome.false) > 1.5 * len(half.shown), outcome.false.sum()) == (True, 0)
    lesson = real.Lesson.of(half, MM_PER_PX, outcome.measurement.outlines)
    for seed in range(5):
        _, cover, targets = real.first_look_sample([lesson], np.random.default_rng(seed))
        assert np.nanmin(cover[0]) > 0.9
        assert 0 < targets.counted.mean() < 0.4


def test_the_papers_backbone_exports_and_loads_back_from_a_folder_of_weights(tmp_path, model, monkeypatch):
    import torch
    from ferrosight.errors import InputError
    from ferrosight_export import pretrained
    from ferrosight_export.pellets.both_looks import BothLooks, first_look
    from ferrosight_export.pellets.second_look import SecondLook

    pretrained.download(pretrained.EFFICIENTNET, tmp_path)
    monkeypatch.setitem(os.environ, pretrained.WEIGHTS_VARIABLE, str(tmp_path))
    monkeypatch.delattr(pretrained, "download")
    card = model.card.model_copy(update={"network": "efficientnet"})
    both = BothLooks(first_look(card.network), SecondLook(), card)
    both.export(tmp_path / "a.onnx")
    noise = torch.randn(1, 1, 48, 32)
    assert torch.equal(BothLooks.load(tmp_path / "a.onnx", card).first(noise), both.first(noise))
    with pytest.raises(InputError, match="ferrosight fetch"):
        pretrained.folder_of(pretrained.VGG16)
