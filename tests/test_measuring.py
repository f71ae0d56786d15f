"""The bundled model, from pixels to figures."""

import cv2
import numpy as np
import pytest
from ferrosight.pellet_classes import CLASS_NAMES, PelletClass
from ferrosight.pellets.matching import match
from ferrosight.pellets.method import Method
from ferrosight.quality import Quality, Reason
from ferrosight.simulation.pellets.beds import Bed, Finish
from ferrosight.simulation.pellets.floors import Floor
from ferrosight.simulation.pellets.lighting import Lamp, Lighting
from ferrosight.simulation.pellets.shapes import Material
from support.scenes import MM_PER_PX, bed_picture, d50_mm, measure, picture, rendered, scene

WIDE = (1100, 700)
FALLING = Bed(layers=0.12, flight_mm=8, motion_mm=6, floor=Floor("sheet", 6, 0.03), lighting=Lighting((Lamp(30),), 0.4))


def score(measurement, true_px, required):
    """AC, and the true pellet of each find."""
    partner = match(np.c_[measurement.outlines.centre_px, measurement.outlines.radius_px], true_px)
    right = required[partner[partner >= 0]].sum()
    return right / (required.sum() + (partner < 0).sum()), partner


def score_scene(measurement, made):
    truth, size_px = made.truth, made.covered.shape[::-1]
    border_px = np.minimum(truth.centre_px, size_px - truth.centre_px).min(axis=1)
    required = (truth.visible >= 0.5) & (border_px > truth.rays_px.max(axis=1))
    return score(measurement, np.c_[truth.centre_px, truth.outline_diameter_px / 2], required)[0]


@pytest.mark.parametrize(
    ("name", "method", "least_ac", "most_error"),
    [
        ("disc-b", Method.STAR, 0.97, 0.03),
        ("belt-sparse", Method.STAR, 0.98, 0.02),
        ("disc-b", Method.HYBRID, 0.965, 0.03),
        ("disc-b", Method.WATERSHED, 0.8, 0.08),
    ],
)
def test_path_traced_beds(model, name, method, least_ac, most_error):
    image, truth = rendered(name)
    found = measure(model, image, truth["mm_per_px"], method)
    true = {key: np.array([pellet[key] for pellet in truth["pellets"]]) for key in truth["pellets"][0]}
    required = (true["visible"] >= 0.5) & ~true["cut_by_frame"]
    ac, partner = score(found, np.c_[true["x"], true["y"], true["outline_diameter_px"] / 2], required)
    right = (partner >= 0) & required[partner]
    nice = right & (true["class"][partner] == "nice")
    assert found.quality is Quality.GOOD
    assert ac >= least_ac
    assert np.abs(found.diameter_mm[nice] / true["diameter_mm"][partner[nice]] - 1).mean() <= most_error
    assert d50_mm(found) == pytest.approx(truth["whole_bed"]["d50_mm"], rel=most_error)
    if method is not Method.WATERSHED:
        assert (np.array(CLASS_NAMES)[found.pellet_class] == true["class"][partner])[right].mean() > 0.985


@pytest.mark.parametrize("method", Method)
def test_an_empty_belt_has_nothing(model, method):
    image, truth = rendered("empty-belt")
    found = measure(model, image, truth["mm_per_px"], method)
    assert (found.quality, len(found.outlines), found.tally.count) == (Quality.BAD, 0, 0)


@pytest.mark.parametrize("pellet_px", [12, 30, 200])
def test_pellets_from_12_to_200_px(model, pellet_px):
    mm_per_px = 12 / pellet_px
    made = scene(Bed(layers=0.6), (10 * pellet_px, 8 * pellet_px) if pellet_px > 50 else (420, 300), 3, mm_per_px)
    found = measure(model, picture(made, defocus_px=0.4), mm_per_px)
    assert score_scene(found, made) > 0.93
    assert d50_mm(found) == pytest.approx(made.truth.sieve_size_mm(50), rel=0.04)


@pytest.mark.parametrize("method", Method)
@pytest.mark.parametrize("edge_mm_per_px", [0.291, 0.309, 0.582, 0.618])
def test_sizes_do_not_jump_where_rescaling_turns_to_a_whole_ratio(model, method, edge_mm_per_px):
    image = picture(scene(size_px=(901, 701), mm_per_px=edge_mm_per_px))
    below, above = (measure(model, image, edge_mm_per_px * factor, method) for factor in (0.9999, 1.0001))
    partner = match(*(np.c_[each.outlines.centre_px, each.outlines.radius_px] for each in (below, above)))
    ratios = below.diameter_mm[partner >= 0] / above.diameter_mm[partner[partner >= 0]]
    assert np.median(ratios) == pytest.approx(1, abs=0.01 if method is Method.WATERSHED else 0.003)


@pytest.mark.parametrize("layers", [0.3, 1.2, 3.0])
def test_d50_is_the_whole_beds_however_deep(model, layers):
    made = scene(Bed(Material(spread=0.2, big_share=0), layers=layers), (2000, 1500), mm_per_px=0.5)
    assert d50_mm(measure(model, picture(made), 0.5)) == pytest.approx(made.truth.sieve_size_mm(50), rel=0.02)


def test_falling_pellets_but_not_their_shadows(model):
    made = scene(FALLING, WIDE)
    found = measure(model, picture(made, gamma=1, exposure=0.8, defocus_px=1.5))
    assert found.quality is Quality.GOOD
    assert score_scene(found, made) > 0.88


def test_a_50_mm_lump_is_one_pellet(model):
    made = scene(Bed(Material(big_share=0.01, big_mm=(49, 50)), layers=0.5), WIDE)
    found = measure(model, picture(made))
    assert found.diameter_mm[found.diameter_mm > 25] == pytest.approx([49.5] * 2, rel=0.1)
    assert found.pellet_class[found.diameter_mm.argmax()] == PelletClass.BIG


def test_joint_pellets_and_no_others_have_lobes(model):
    found = measure(model, bed_picture(joint_share=0.15))
    owner = found.lobes[:, 0].astype(int)
    assert set(np.bincount(owner)) == {0, 2, 3, 4}
    apart_px = np.linalg.norm(found.lobes[:, 1:3] - found.outlines.centre_px[owner], axis=1)
    assert (apart_px < found.outlines.radius_px[owner]).all()
    assert np.array_equal(
        np.bincount(owner, minlength=len(found.outlines)) >= 2, found.pellet_class == PelletClass.JOINT
    )
    assert np.median(found.lobes[:, 3] / found.diameter_mm[owner]) == pytest.approx(0.72, abs=0.08)


def test_a_region_keeps_out_the_rest_and_the_pictures_coordinates(model):
    image = np.hstack([bed_picture(median_mm=9), bed_picture(median_mm=14)])
    found = measure(model, image, region_px=((670, 0), (1280, 0), (1280, 400), (670, 400)))
    assert found.outlines.centre_px[:, 0].min() > 670
    assert d50_mm(found) == pytest.approx(d50_mm(measure(model, bed_picture(median_mm=14))), rel=0.015)
    assert measure(model, image, region_px=((0, 0), (1900, 0), (0, 1100))).reason is Reason.WRONG_RESOLUTION


LIGHTS = {
    "a quarter": lambda x: x / 4,
    "1.5 times": lambda x: x * 1.5,
    "gamma 0.6": lambda x: x**0.6,
    "gamma 1.6": lambda x: x**1.6,
    "3:1 gradient": lambda x: x * np.linspace(1 / 3, 1, x.shape[1])[:, None],
}


@pytest.mark.parametrize("light", LIGHTS)
def test_light_hardly_moves_d50(model, light):
    image, truth = rendered("disc-b")
    changed = np.rint(255 * LIGHTS[light](image / 255).clip(0, 1)).astype(np.uint8)
    plain, lit = (d50_mm(measure(model, each, truth["mm_per_px"])) for each in (image, changed))
    assert lit == pytest.approx(plain, rel=0.01)


@pytest.mark.parametrize(
    ("knob", "steps", "reason"),
    [
        ("steam", 1 - np.geomspace(1, 0.02, 12), Reason.STEAM),
        ("defocus_px", np.linspace(0.6, 7, 12), Reason.BLURRED),
        ("motion_px", np.linspace(0, 30, 12), Reason.BLURRED),
        ("exposure", np.geomspace(0.45, 0.001, 12), Reason.DARK),
        ("exposure", np.geomspace(0.45, 3, 12), Reason.GLARE),
    ],
)
def test_quality_leaves_good_before_d50_is_2_pct_off(model, knob, steps, reason):
    made = scene(size_px=WIDE)
    found = [measure(model, picture(made, **{knob: float(step)})) for step in steps]
    good = [each for each in found if each.quality is Quality.GOOD]
    assert found[:2] == good[:2]
    assert [d50_mm(each) for each in good] == pytest.approx([d50_mm(found[0])] * len(good), rel=0.02)
    assert reason in [each.reason for each in found]


@pytest.mark.parametrize("method", Method)
@pytest.mark.parametrize("what", ["black", "white", "noise", "blotches", "rubble", "ten times", "a tenth", "a third"])
def test_what_is_no_bed_at_this_scale_is_not_good(model, method, what):
    noise = np.random.default_rng(0).integers(0, 256, (700, 1100), np.uint8)
    rubble = Bed(Material(spread=0.4, lumpiness=0.08, rubble=True), layers=1.5, finish=Finish(mottle=0.2, bumps=0.4))
    image, factor = {
        "black": lambda: (noise // 64, 1),
        "white": lambda: (255 - noise // 128, 1),
        "noise": lambda: (noise, 1),
        "blotches": lambda: (cv2.resize(noise[:50, :80], WIDE, interpolation=cv2.INTER_CUBIC), 1),
        "rubble": lambda: (picture(scene(rubble)), 1),
        "ten times": lambda: (picture(scene(size_px=WIDE)), 10),
        "a tenth": lambda: (rendered("disc-b")[0], 0.075),
        "a third": lambda: (picture(scene(size_px=WIDE)), 1 / 3),
    }[what]()
    assert measure(model, image, MM_PER_PX * factor, method).quality is not Quality.GOOD
