import itertools
import math

import cv2
import numpy as np
import pytest
from ferrosight.errors import InputError
from ferrosight.inference.card import Regions
from ferrosight.micrographs import levels, regions
from ferrosight.micrographs.analysis import Analyser, ByGreyLevel
from ferrosight.micrographs.field import LEFT_OUT, Field
from ferrosight.micrographs.grains import Tally, tally
from ferrosight.micrographs.options import Options
from ferrosight.micrographs.statistics import Fraction, Grains
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from skimage import draw, measure
from support.sections import blobs, photographed


def analysed(*pictures, **given):
    options = Options(**given)
    fields = [Field.of(picture, options) for picture in pictures]
    analyser = Analyser(ByGreyLevel(fields, options.phases), options)
    for number, field in enumerate(fields):
        analyser.add(f"field-{number}", field)
    return analyser.analysis()


def fractions(analysis, field=0):
    return list(analysis.fields[field].fractions_pct.values())


def grains_of(phases, phase=1, um_per_px=None):
    return Grains.of(tally(phases.astype(np.uint8), phase, 3, 1), "abc", um_per_px)


def test_grey_levels_give_the_true_fractions_and_say_that_there_was_no_model():
    analysis = analysed(photographed(blobs(0)), phases=3)
    assert fractions(analysis) == pytest.approx([50, 30, 20], abs=0.3)
    assert analysis.quality == "good" and "No model" in analysis.method
    assert analysis.specimen.fractions["0"].half_width_95_pct is None


def test_a_field_that_lacks_a_phase_is_not_given_one():
    analysis = analysed(photographed(blobs(0)), photographed(blobs(1, (0.6, 0.4))), phases=3)
    assert fractions(analysis, 1) == pytest.approx([60, 40, 0], abs=0.3)


@pytest.mark.parametrize(("shares", "phases"), [((1,), 2), ((0.5, 0.5), 3)])
def test_more_phases_than_the_picture_has_are_flagged(shares, phases):
    assert "distinct groups" in analysed(photographed(blobs(0, shares)), phases=phases).warnings[0]


@given(st.lists(st.integers(0, 50), min_size=5, max_size=9), st.integers(2, 4))
def test_the_split_is_the_best_of_all(counts, phases):
    histogram = np.zeros(levels.LEVELS)
    histogram[: len(counts)] = np.array(counts) + 1
    pixels = np.repeat(np.arange(len(counts)), np.array(counts) + 1)

    def scatter(thresholds):
        return sum(part.var() * len(part) for part in np.split(pixels, np.searchsorted(pixels, thresholds)))

    best = min(map(scatter, itertools.combinations(range(1, len(counts)), phases - 1)))
    assert scatter(levels.split(histogram, phases).thresholds) == pytest.approx(best)


@pytest.mark.parametrize(("gain", "offset"), [(257, 0), (16, 0), (1, 30_000)])
def test_sixteen_bits_give_the_same_fractions_however_little_of_them_is_used(gain, offset):
    picture = photographed(blobs(0))
    deep = picture.astype(np.uint16) * gain + offset
    assert fractions(analysed(deep, phases=3)) == pytest.approx(fractions(analysed(picture, phases=3)), abs=0.05)


@given(st.integers(100, 3000))
@settings(max_examples=10)
def test_thresholds_lie_in_the_empty_valleys_of_deep_pictures(width):
    histogram = np.zeros(levels.LEVELS)
    histogram[10_000:][:width], histogram[30_000:][: 2 * width], histogram[50_000:][:77] = 10, 10, 100
    split = levels.split(histogram, 3)
    assert split.is_distinct and not histogram[split.thresholds].any()


def test_a_dark_sixteen_bit_field_is_flagged_until_the_depth_is_given():
    bright, dark = (photographed(blobs(0, s), (30, 200), 3).astype(np.uint16) * 257 for s in ((0.5, 0.5), (1,)))
    assert "numbers of bits" in " ".join(analysed(bright, dark).warnings)
    settled = analysed(bright, dark, bits=16)
    assert settled.quality == "good" and fractions(settled, 1) == [100, 0]
    with pytest.raises(InputError, match="need 16 bits"):
        analysed(bright, bits=12)


@pytest.mark.parametrize("is_colour", [False, True])
def test_a_scale_bar_and_a_strip_change_nothing_once_left_out(is_colour):
    phases = blobs(0)
    picture = np.vstack([photographed(phases, (40, 80, 120), 4), np.full((40, 320), 255, np.uint8)])
    picture[200:230, 220:310] = 255
    picture = np.dstack([picture] * 3) if is_colour else picture
    analysis = analysed(picture, phases=3, strip_px=40, leave_out=["220,200,310,230"])
    phases[200:230, 220:310] = LEFT_OUT
    counts = np.bincount(phases.ravel())[:3]
    assert analysis.fields[0].counted_px == counts.sum()
    assert fractions(analysis) == pytest.approx(100 * counts / counts.sum(), abs=0.3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"strip_px": 240}, "leaves too little"),
        ({"leave_out": ["0,0,999,999"]}, "all of it"),
        ({"leave_out": ["400,0,500,10"]}, "covers none"),
        ({"leave_out": ["200,200,90,30"]}, "left, top, right and bottom"),
    ],
)
def test_leaving_out_nothing_or_everything_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        analysed(photographed(blobs(0)), **options)


def test_a_repeated_picture_does_not_make_an_interval():
    picture = photographed(blobs(0))
    analysis = analysed(picture, picture, phases=3)
    assert analysis.specimen.field_count == 1 and analysis.specimen.fractions["0"].half_width_95_pct is None
    assert "repeats" in analysis.warnings[0]


def test_a_blank_field_is_flagged_or_refused():
    blank = np.zeros((240, 320), np.uint8)
    assert analysed(photographed(blobs(0)), blank).fields[1].warnings[-1] == "The picture is blank."
    with pytest.raises(InputError, match="too few grey levels"):
        analysed(blank)


@given(st.lists(st.integers(0, 100), min_size=2, max_size=30).filter(lambda shares: len(set(shares)) > 1))
def test_the_interval_is_students(shares_pct):
    low, high = stats.ttest_1samp(shares_pct, 0).confidence_interval()
    found = Fraction.over(shares_pct, [1] * len(shares_pct))
    assert (found.mean_pct, found.half_width_95_pct) == pytest.approx(((low + high) / 2, (high - low) / 2), abs=1e-3)


def test_a_disc_has_its_diameter_perimeter_and_chord():
    phases = np.zeros((400, 400))
    phases[draw.disk((200.3, 190.6), 100)] = 1
    phases[draw.disk((0, 0), 60, shape=phases.shape)] = 2
    disc, cut = grains_of(phases, um_per_px=0.5), grains_of(phases, 2)
    lengths = (disc.d50_um, disc.mean_diameter_px, disc.mean_perimeter_um, disc.mean_intercept_um)
    assert lengths == pytest.approx((100, 200, 100 * math.pi, 25 * math.pi), rel=0.005)
    assert disc.circularity > 0.99 and disc.fractal_dimension == pytest.approx(1, abs=0.05)
    assert disc.contacts_pct == {"a": 100} and grains_of(phases, 0).contacts_pct["c"] == pytest.approx(13, abs=0.5)
    assert (cut.count, cut.d50_px, cut.cut_pct) == (0, None, 100)


def test_a_sierpinski_carpet_has_its_dimension():
    carpet = np.ones((1, 1))
    for _ in range(6):
        carpet = np.kron(carpet, [[1, 1, 1], [1, 0, 1], [1, 1, 1]])
    assert grains_of(carpet).fractal_dimension == pytest.approx(math.log(8, 3), abs=0.05)


@given(st.integers(0, 1000))
@settings(max_examples=10)
def test_grains_agree_with_scikit_image(seed):
    phases = np.pad(blobs(seed, shape=(60, 80), size_px=2), 1)
    found, expected = tally(phases, 1, 3, 1), measure.regionprops(measure.label(phases == 1))
    assert sorted(found.grain_area_px) == sorted(grain.area for grain in expected)
    assert sorted(found.grain_perimeter_px) == pytest.approx(sorted(grain.perimeter_crofton for grain in expected))


def test_large_grains_are_not_under_counted_in_small_fields():
    rng, tallies = np.random.default_rng(0), []
    for radius_px in (4, 30) * 600:
        phases = np.zeros((100, 100), np.uint8)
        phases[draw.disk(rng.uniform(0, 100, 2), radius_px, shape=phases.shape)] = 1
        tallies.append(tally(phases, 1, 2, 1))
    assert np.sqrt(4 / np.pi * Tally.pooled(tallies).grain_area_px).mean() < 20
    assert Grains.of(Tally.pooled(tallies), "ab", None).mean_diameter_px == pytest.approx(34, abs=3)


@pytest.mark.parametrize(("kind", "compactness"), [("slic", 0.3), ("felzenszwalb", 30), ("watershed", 1e-3)])
def test_regions_fill_a_labelled_area_and_follow_the_phases(kind, compactness):
    phases, inside = blobs(0, size_px=25), np.zeros((240, 320), np.uint8)
    cv2.ellipse(inside, (160, 120), (150, 100), 20, 0, 360, 1, -1)
    how = Regions(kind=kind, area_px=500, compactness=compactness, sigma_px=0.5, bins=64)
    found = regions.cut(photographed(phases), how, inside > 0)
    assert ((found > 0) == inside).all() and len(np.unique(found)) == found.max() + 1
    assert sum(np.bincount(phases[found == n]).max() for n in range(1, found.max() + 1)) > 0.88 * inside.sum()
    assert kind != "slic" or found.max() == pytest.approx(inside.sum() / 500, rel=0.2)
