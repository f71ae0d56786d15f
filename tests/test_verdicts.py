"""Rules, verdicts and `ferrosight rate`."""

import csv
import io
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from ferrosight.cli.main import application
from ferrosight.config.scrap import read_rules
from ferrosight.errors import InputError
from ferrosight.inference.card import ScrapCard
from ferrosight.inference.model import Model
from ferrosight.scrap.findings import Rating
from ferrosight.scrap.hazards import find_hazards
from ferrosight.scrap.rating import Rater
from ferrosight.scrap.report import Exhibit, layers_csv, report_html
from ferrosight.scrap.rules import HazardRules, Rules
from ferrosight.scrap.verdict import as_percent, grade_by_limits, judge
from ferrosight.scrap_classes import CLASS_NAMES, NOT_CARGO
from ferrosight.simulation.scrap.loads import Cargo, simulate_load
from hypothesis import given
from hypothesis import strategies as st
from support.yard import RULES, grades_model, jpeg, mask_model, painted, png
from typer.testing import CliRunner

DEPLOY = Path(__file__).parents[1] / "deploy"
EUROPEAN, ISRI = (read_rules(DEPLOY / f"rules-{name}.toml") for name in ("european", "isri"))
CARGO = [name for name in CLASS_NAMES if name not in NOT_CARGO]
BLACK, FLOOR = (Rating(status="unusable", reason=reason) for reason in ("black", "empty"))
DOUBTFUL = Rating(status="review", reason="doubtful")


def shares(cargo_pct=90, **amounts):
    area_pct = as_percent(dict.fromkeys(CARGO, 0) | amounts)
    return Rating(status="rated", area_pct=area_pct, cargo_pct=cargo_pct, hazard_check="none_seen")


def graded(grade):
    return Rating(status="rated", grade=grade)


def verdict_of(*layers, rules=EUROPEAN):
    return judge({"main": layers}, rules)


any_layer = st.builds(
    lambda amounts, cargo_pct: shares(cargo_pct, **amounts),
    st.dictionaries(st.sampled_from(CARGO), st.integers(1, 1000), min_size=1),
    st.integers(10, 100),
)


@given(st.lists(any_layer, min_size=1, max_size=6), st.sampled_from([EUROPEAN, ISRI]))
def test_a_verdict_adds_up_and_follows_its_rules(layers, rules):
    verdict = verdict_of(*layers, rules=rules)
    assert verdict_of(*layers, FLOOR, rules=rules) == verdict
    assert sum(verdict.area_pct.values()) == pytest.approx(100, abs=0.1)
    for name, share in verdict.area_pct.items():
        each = [layer.area_pct[name] for layer in layers]
        assert min(each) - 0.05 <= share <= max(each) + 0.05
    assert (verdict.grade is None) == (verdict.deduction_pct is None)
    if verdict.grade:
        assert all(limit.holds(verdict.mass_pct or verdict.area_pct) for limit in rules.grade(verdict.grade).limits)
        assert verdict.deduction_pct == pytest.approx(min(100, sum(part.pct for part in verdict.deductions)))


@given(st.lists(st.sampled_from([graded("E1"), graded("E3"), DOUBTFUL, BLACK, FLOOR]), max_size=9))
def test_a_grade_by_votes_needs_half_of_the_layers_and_a_clear_majority(layers):
    votes = [layer.grade for layer in layers if layer.grade]
    is_enough = 2 * len(votes) >= len(layers) - layers.count(FLOOR)
    wanted = [grade for grade in set(votes) if is_enough and 5 * votes.count(grade) >= 3 * len(votes)]
    verdict = verdict_of(*layers)
    assert ([verdict.grade] if verdict.grade else []) == wanted and verdict.hazards == "not_checked"


def test_a_layer_weighs_as_much_as_it_covers_and_a_spoilt_one_is_unchecked():
    verdict = verdict_of(shares(90, thick=1), shares(10, thin=1), BLACK)
    assert (verdict.area_pct["thick"], verdict.hazards) == (90, "partly_checked")


@pytest.mark.parametrize(
    ("layers", "rules", "is_dressed"),
    [
        ([shares(thick=1), shares(painted=1), shares(painted=1)], EUROPEAN, True),
        ([BLACK, shares(thick=1), shares(painted=1)], EUROPEAN, True),
        ([shares(thick=1), shares(thick=3, inclusion=2)], EUROPEAN, True),
        ([shares(painted=1), shares(thick=1), shares(thick=1)], EUROPEAN, False),
        ([shares(thick=1), shares(cast_iron=1)], EUROPEAN, False),
        ([shares(thick=26, painted=74), shares(thick=20, painted=80)], EUROPEAN, False),
        ([shares(thick=1), shares(painted=1)], Rules(), True),
        ([graded("E3"), graded("E1"), graded("E1"), graded("E3")], EUROPEAN, True),
        ([graded("E1"), graded("E3"), graded("E3")], EUROPEAN, False),
        ([graded("E3"), graded("E1"), graded("E3")], EUROPEAN, False),
        ([graded("b"), graded("a")], Rules(), True),
        ([graded("E3")], EUROPEAN, False),
    ],
)
def test_a_top_layer_is_dressed_when_it_differs_and_pays_more(layers, rules, is_dressed):
    assert ("dressed_top" in verdict_of(*layers, rules=rules).flags) == is_dressed


def test_a_dressed_load_says_what_it_would_be_without_its_top():
    verdict = verdict_of(shares(thick=1), shares(painted=1), shares(painted=1))
    assert verdict.grade == "E3" and verdict.rule.endswith("Without its top layer the load would be E1.")


def test_each_camera_has_its_own_top_layer():
    assert judge({"a": [graded("E1")] * 2, "b": [graded("E3"), graded("E1")]}, EUROPEAN).flags == ["dressed_top"]


@pytest.mark.parametrize(
    ("kind", "grades"), [("heavy", "E3, HMS 1"), ("light", "E1, Light iron"), ("new", "E8, Light iron")]
)
def test_the_example_rules_grade_true_shares(kind, grades):
    shares_pct = simulate_load(1, Cargo(kind, layers=2), width_px=480).shares_pct
    assert ", ".join(grade_by_limits(shares_pct, rules)[0] for rules in (EUROPEAN, ISRI)) == grades


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("at_least_pct", "at_least", "limits.0.at_least: unknown key"),
        (", at_least_pct = 60", "", "give at_least_pct"),
        ("above_pct = 1", "above_pct = true", "above_pct: Input should be a valid number"),
        ("above_pct = 1", "above_pct = 1,5", "Write decimals with a point"),
        ("above_pct = 1", "grades = ['E9']", "E9, which is not listed"),
        ('"E1"', '"e 3"', "listed twice"),
        ('classes = "thick"', 'classes = "thik"', "name thik, but"),
        ("thin = 1, ", "", "no mass factor for thin"),
        ("\ngrades =", "\nhazards.sealed_container = 'drum'\ngrades =", "name drum, but"),
        (RULES, "", "holds no rules"),
    ],
)
def test_wrong_rules_are_refused_with_their_cause(tmp_path, old, new, words):
    (path := tmp_path / "rules.toml").write_text(RULES.replace(old, new))
    with pytest.raises(InputError, match=words):
        Rater(Model(mask_model(tmp_path / "masks.onnx"), ScrapCard), read_rules(path))


@pytest.mark.parametrize(("more", "check"), [((), "not_checked"), (("airtight",), "partly_checked")])
def test_a_model_with_no_class_for_a_hazard_has_not_checked_it(tmp_path, more, check):
    model = Model(mask_model(tmp_path / "masks.onnx", ("thin", "thick", *more)), ScrapCard)
    assert Rater(model).rate(painted(thick=100)).rating.hazard_check == check


@pytest.mark.parametrize("multi_scale", [False, True])
def test_hazards_are_placed_in_the_whole_picture_at_any_working_scale(tmp_path, multi_scale):
    rater = Rater(Model(mask_model(tmp_path / "masks.onnx", working_mm_per_px=20), ScrapCard), multi_scale=multi_scale)
    picture = painted(0, [("airtight", (300, 100, 340, 130))], thin=75, thick=25)
    rating = rater.rate(picture, ((200, 0), (398, 0), (398, 238), (200, 238)), 10).rating
    assert [(each.box_px, each.length_mm) for each in rating.hazards] == [((300, 100, 340, 130), 400)]
    assert rating.area_pct["thin"] == pytest.approx(50, abs=1)
    assert rater.rate(picture, None, 0.01).rating.reason == "wrong_scale"


def test_a_piece_with_a_rod_across_it_is_one_hazard_and_specks_are_none():
    mask = np.zeros((100, 100), np.uint8)
    mask[10:30, 10:30], mask[:, 19:22], mask[50::8, ::8] = 1, 0, 1
    (found,) = find_hazards(mask, ("thin", "airtight"), HazardRules(), 10)
    assert found.box_px == (10, 10, 30, 30)


BARS = ("thin", "bar_short", "bar_medium", "bar_long")


def bar(mask, label, centre_px, length_px, heading):
    corners_px = cv2.boxPoints((centre_px, (length_px, 5), heading))
    return cv2.fillConvexPoly(mask, corners_px.round().astype(np.int32), label)


@given(st.integers(0, 179), st.sampled_from([(1300, 1500), (1700, 1500), (1700, 2000)]), st.sampled_from([3, 8, 12]))
def test_a_bar_is_measured_against_the_limit_however_it_lies_and_whatever_crosses_it(heading, lengths_mm, mm_per_px):
    (length_mm, longest_mm), mask = lengths_mm, np.zeros((700, 700), np.uint8)
    mask = cv2.dilate(bar(mask, 2, (350, 350), length_mm / mm_per_px - 9, heading), np.ones((9, 9)))
    bar(mask, 1, (350, 350), 1100 / mm_per_px, heading + 60)
    found = find_hazards(mask, BARS, HazardRules(longest_mm=longest_mm), mm_per_px)
    expected = [("bar_medium", pytest.approx(length_mm, rel=0.06))] * (length_mm > longest_mm)
    assert [(each.scrap_class, each.length_mm) for each in found] == expected


def test_short_bars_that_touch_are_no_long_one_and_a_long_one_alarms_once():
    mask = np.zeros((400, 400), np.uint8)
    for x_px, heading in ((90, 40), (190, -40), (290, 40)):
        bar(mask, 1, (x_px, 100), 140, heading)
    assert find_hazards(mask, BARS, HazardRules(), 8) == []
    assert len(find_hazards(bar(mask, 3, (200, 300), 300, 10), BARS, HazardRules(), 8)) == 1


def test_with_no_scale_the_verdict_says_that_lengths_were_not_measured(tmp_path):
    rater = Rater(Model(mask_model(tmp_path / "m.onnx"), ScrapCard))
    verdicts = [judge({"main": [rater.rate(painted(thick=100), None, mm).rating]}, rater.rules) for mm in (10, None)]
    assert [(each.hazards, each.unchecked) for each in verdicts] == [
        ("none_seen", []),
        ("partly_checked", ["no_scale"]),
    ]
    assert "not measured against the limit" in report_html(verdicts[1], [])


def test_rows_with_different_classes_share_one_heading():
    shares = (None, {"thin": 100}, {"thick": 60, "thin": 40})
    text = layers_csv([Exhibit("=a\r\n", Rating(status="rated", area_pct=each)) for each in shares])
    rows = [(row["thin_area_pct"], row["thick_area_pct"]) for row in csv.DictReader(io.StringIO(text, newline=""))]
    assert rows == [("", ""), ("100.0", ""), ("40.0", "60.0")]


def rate(*arguments):
    return CliRunner().invoke(application("rate"), ["rate", *map(str, arguments)], catch_exceptions=False)


def test_rate_judges_pictures_as_one_load_and_names_a_truncated_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rules.toml").write_text(RULES)
    Path("lifts").mkdir()
    top, below = painted(thick=100), painted(0, [("airtight", (0, 0, 40, 60))], thin=100)
    for name, content in {"1.png": png(top), "2.png": png(top), "10.png": png(below), "3.jpg": jpeg(top)[:999]}.items():
        Path("lifts", name).write_bytes(content)
    options = ["--model", mask_model(tmp_path / "masks.onnx"), "--rules", "rules.toml"]
    done = rate("lifts", *options, "--csv", "a.csv", "--report", "a.html", "--verdict", "a.json")
    assert done.exit_code == 1 and "3.jpg: the picture is truncated" in done.stderr
    assert "proposed grade: E3" in done.stdout and "ALARM: sealed container" in done.stdout
    verdict = json.loads(Path("a.json").read_text())
    assert (verdict["area_pct"]["thick"], verdict["flags"]) == (50, ["dressed_top", "unrated_layers"])
    rows = list(csv.DictReader(Path("a.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["grade"], row["hazards"]) for row in rows] == [("E3", ""), ("E3", ""), ("E1", "sealed_container")]
    assert "counts once" in Path("a.html").read_text()
    with pytest.raises(InputError, match="would be overwritten"):
        rate("lifts", *options, "--report", "lifts/1.png")


def test_rate_prints_a_grade_or_null_for_each_picture(tmp_path):
    for name, picture in {"a.png": painted(thin=100), "b.png": painted(thin=55, thick=45)}.items():
        (tmp_path / name).write_bytes(png(picture))
    done = rate(tmp_path / "a.png", tmp_path / "b.png", "--model", grades_model(tmp_path / "grades.onnx"), "--json")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    said = [(Path(line["image"]).name, line["likeliest"], line["grade"], line["hazard_check"]) for line in lines]
    assert said == [("a.png", "E1", "E1", "not_checked"), ("b.png", "E1", None, "not_checked")]
    assert lines[0]["confidence"] > 0.8 > lines[1]["confidence"]


def test_rate_refuses_a_model_that_has_seen_no_real_scrap(tmp_path):
    (path := tmp_path / "a.png").write_bytes(png(painted(thin=100)))
    options = ["--model", mask_model(tmp_path / "masks.onnx", simulated_only=True)]
    with pytest.raises(InputError, match="ferrosight train grades"):
        rate(path, *options)
    assert "SIMULATED MODEL" in rate(path, *options, "--allow-simulated-model").stdout
