import numpy as np
import pytest
from ferrosight.cli import train
from ferrosight.cli.main import application
from ferrosight.errors import InputError
from ferrosight.inference.card import GradesCard
from ferrosight.inference.model import Model
from ferrosight.scrap.grading import DOUBTFUL, UNFAMILIAR, grade_picture, judge, views_of
from ferrosight.simulation.scrap.loads import Cargo, simulate_load
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support.scenes import bed_picture
from typer.testing import CliRunner

CARD = GradesCard(classes=("A", "B"), network="", trained_on="", side_px=8, least_confidence=0.8, least_likeness=0.5)
FOREIGN = np.zeros((1, 24))


@pytest.mark.parametrize(
    ("chance", "likeness", "grade", "reason"),
    [(0.9, 0.6, "B", None), (0.7, 0.6, None, DOUBTFUL), (0.99, 0.4, None, UNFAMILIAR), (0.9, np.nan, None, UNFAMILIAR)],
)
def test_only_a_sure_and_familiar_picture_gets_a_grade(chance, likeness, grade, reason):
    grading = judge(CARD, np.array([1 - chance, chance]), likeness)
    assert (grading.likeliest, grading.confidence, grading.grade, grading.reason) == ("B", chance, grade, reason)


@given(st.integers(1, 300), st.integers(1, 300), st.sampled_from([(), (3,)]))
def test_any_picture_gives_two_square_colour_views(rows, columns, channels):
    assert np.array_equal(views_of(np.full((rows, columns, *channels), 7, np.uint8), 32), np.full((2, 32, 32, 3), 7))


def clusters(rng, count, spread):
    labels = np.arange(count) % 4
    features = np.eye(4, 24)[labels] + rng.normal(0, spread, (count, 24))
    return (features / np.linalg.norm(features, axis=1, keepdims=True))[:, None], labels


@pytest.mark.long
def test_confidence_is_calibrated_on_new_photos():
    from ferrosight_export.grades.head import fit_head

    rng = np.random.default_rng(0)
    fit, (features, labels) = fit_head(*clusters(rng, 600, 0.4), np.arange(600), FOREIGN), clusters(rng, 4000, 0.4)
    chances, _ = fit.head(features[:, 0])
    confidence, right = chances.max(axis=1), chances.argmax(axis=1) == labels
    assert right.mean() < 0.92
    assert confidence.mean() == pytest.approx(right.mean(), abs=0.03)
    assert right[confidence >= fit.least_confidence].mean() >= 0.95


@pytest.mark.long
def test_layers_of_one_load_do_not_vouch_for_each_other():
    from ferrosight_export.grades.head import fit_head

    features, labels = clusters(np.random.default_rng(0), 40, spread=100)  # nothing to learn
    fit = fit_head(features.repeat(5, axis=0), labels.repeat(5), np.arange(40).repeat(5), FOREIGN)
    assert (fit.held_chances.argmax(axis=1) == labels.repeat(5)).mean() < 0.45
    assert (fit.held_chances.max(axis=1) < fit.least_confidence).all()


@pytest.mark.long
@pytest.mark.parametrize(("photos", "least_confidence"), [(40, 0.9 + 0.1 * 21 / 40), (400, 0.6)])
def test_one_error_raises_the_review_limit_unless_many_photos_outweigh_it(photos, least_confidence):
    from ferrosight_export.grades.head import _least_confidence

    confidence, is_right = 1 - 0.1 * np.arange(photos) / photos, np.arange(photos) != 20
    assert _least_confidence(confidence, is_right, np.ones(photos)) == pytest.approx(least_confidence)


@pytest.mark.parametrize("option", [("--steps", 5), ("--validation", 0.1), ("--afresh",)])
def test_an_option_that_grades_have_no_use_for_is_refused(tmp_path, monkeypatch, option):
    monkeypatch.setattr(train, "need_train_extra", lambda: None)
    with pytest.raises(InputError, match=f"{option[0]} does not apply to grades"):
        words = ["train", "grades", tmp_path, "--out", tmp_path / "m.onnx", *option]
        CliRunner().invoke(application("train"), list(map(str, words)), catch_exceptions=False)


@pytest.mark.long
def test_close_ups_are_learnt_and_a_rare_grade_stays_among_few_known_photos(monkeypatch):
    from ferrosight_export.grades import head

    monkeypatch.setattr(head, "_MOST_KNOWN", 40)
    features, labels = clusters(np.random.default_rng(0), 200, 0.05)
    kept = (labels > 0) | (np.arange(200) < 9)
    framings = np.hstack([features, features[..., ::-1]])[kept]
    fit = head.fit_head(framings, labels[kept], np.arange(kept.sum()), FOREIGN)
    assert fit.head.members.sum(axis=0).tolist() == [6, 10, 10, 10]
    assert np.array_equal(fit.head(framings[:, 1])[0].argmax(axis=1), labels[kept])


def save(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path)


def noise(seed):
    return np.random.default_rng(seed).integers(256, size=(96, 96, 3), dtype=np.uint8)


@pytest.mark.long
def test_photos_are_grouped_by_load_and_by_likeness_and_wrong_ones_are_named(tmp_path):
    from ferrosight_export.grades.photos import read_photos

    for seed, name in enumerate(["A/load-1/1.png", "A/load-1/2.png", "A/x.png", "B 1%2F2/load-1/1.png"]):
        save(tmp_path / name, noise(seed))
    save(tmp_path / "B 1%2F2/y.png", noise(3) // 2)
    with pytest.raises(InputError, match="B 1/2: a grade needs at least 2 loads"):
        read_photos(tmp_path)
    save(tmp_path / "B 1%2F2/z.PNG", noise(4))
    photos = read_photos(tmp_path)
    assert (photos.grades, photos.groups.tolist()) == (("A", "B 1/2"), [0, 0, 1, 2, 2, 3])
    save(tmp_path / "A/copy.png", noise(4))
    (tmp_path / "A/cut.png").write_bytes((tmp_path / "A/x.png").read_bytes()[:999])
    with pytest.raises(InputError, match=r"(?s)cut\.png: the picture is truncated.*copy\.png.*one photo, two grades"):
        read_photos(tmp_path)
    save(tmp_path / "loose.png", noise(5))
    with pytest.raises(InputError, match=r"loose\.png: it has no grade"):
        read_photos(tmp_path)


@pytest.mark.long
def test_a_model_from_loads_grades_new_ones_and_sends_pellets_to_review(tmp_path):
    from ferrosight_export.grades.recipe import train_grades
    from ferrosight_export.job import Job
    from ferrosight_export.trainer import Budget

    def photo(seed, kind):
        load = simulate_load([seed, len(kind)], Cargo(kind, layers=1), 400)
        left, top, right, bottom = load.bed_px
        return load.layers[0].picture[top:bottom, left:right]

    for kind in ("heavy", "new"):
        for seed in range(8):
            save(tmp_path / kind / f"load-{seed}" / "1.png", photo(seed, kind))
    said = []
    train_grades(Job(tmp_path / "m.onnx", Budget(0.001), pictures=tmp_path, network="dinov2-small", say=said.append))
    model = Model(tmp_path / "m.onnx", GradesCard)
    assert any("over --minutes" in line for line in said)
    assert model.card.scores["agreement_pct"] == 100
    for kind in ("heavy", "new"):
        assert {grade_picture(model, photo(seed, kind)).grade for seed in (20, 21, 22)} - {None} == {kind}
    assert grade_picture(model, bed_picture()).reason == UNFAMILIAR
