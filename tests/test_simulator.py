from dataclasses import replace

import cv2
import numpy as np
import pytest
from ferrosight.pellet_classes import BIG_FROM_MM, PelletClass
from ferrosight.pellets.outlines import RAY_DIRECTIONS
from ferrosight.simulation.optics import photograph
from ferrosight.simulation.pellets.beds import Bed, render
from ferrosight.simulation.pellets.belt import Belt
from ferrosight.simulation.pellets.lighting import Lamp, Lighting
from ferrosight.simulation.pellets.shapes import Material, draw_solids, reach_mm, span
from ferrosight.simulation.pellets.variety import KIND_SHARES, random_bed, random_optics
from hypothesis import given, settings
from hypothesis import strategies as st
from support.scenes import MM_PER_PX, picture, scene

MIXED = Material(ugly_share=0.2, joint_share=0.2, big_share=0.1, dent_share=0.5)


def test_a_seed_repeats_and_another_does_not():
    first, again, other = (render(Bed(), (128, 96), 0.5, np.random.default_rng(seed)).radiance for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_diameters_are_volume_equivalent_by_brute_force():
    solids = draw_solids(np.random.default_rng(0), MIXED, 6000)
    assert set(solids.pellet_class) == set(PelletClass)
    for pellet, diameter_mm in enumerate(solids.diameter_mm):
        grid, step = np.linspace(-(reach := reach_mm(solids, pellet)), reach, 70, retstep=True)
        lobes = solids.first_lobe[pellet : pellet + 2]
        spans = np.array([span(solids, *lobes, x, y) for x in grid for y in grid])
        volume = np.diff(spans).clip(0).sum() * step**2
        assert np.cbrt(6 * volume / np.pi) == pytest.approx(diameter_mm, rel=0.015)
    is_round = np.isin(solids.pellet_class, [PelletClass.NICE, PelletClass.BIG])
    assert np.array_equal(
        (solids.pellet_class == PelletClass.BIG)[is_round], (solids.diameter_mm >= BIG_FROM_MM)[is_round]
    )


def test_outlines_cover_exactly_the_pixels_of_pellets():
    sparse = scene(Bed(MIXED, layers=0.4), mm_per_px=0.2)
    painted = np.zeros(sparse.covered.shape, np.uint8)
    for polygon in sparse.truth.centre_px[:, None] + sparse.truth.rays_px[..., None] * RAY_DIRECTIONS:
        cv2.fillPoly(painted, [np.rint(polygon * 16).astype(np.int32)], 1, shift=4)
    assert (painted & sparse.covered).sum() / (painted | sparse.covered).sum() > 0.95
    assert sparse.truth.patch_area_px.sum() == sparse.covered.sum()


def test_a_deep_bed_buries_pellets_and_its_truth_has_them():
    truth, area_mm2 = scene().truth, scene().covered.size * MM_PER_PX**2
    assert (np.pi / 4 * truth.whole_bed_mm**2).sum() / area_mm2 == pytest.approx(Bed().layers, rel=0.05)
    assert (truth.visible >= 0.5).sum() < 0.45 * len(truth.whole_bed_mm)
    hidden = (truth.visible < 0.4) & (truth.pellet_class == PelletClass.NICE)
    assert (truth.outline_diameter_px * MM_PER_PX)[hidden] == pytest.approx(truth.diameter_mm[hidden], rel=0.04)


def test_shadows_fall_away_from_the_lamp():
    lit_from_right = scene(Bed(layers=0.05, lighting=Lighting((Lamp(50, 0, 2),), sky=0.1)))
    x, y = np.rint(lit_from_right.truth.centre_px).astype(int).T
    inner = (x > 30) & (x < 610) & (y >= 0) & (y < 400)
    left, right = (np.median(lit_from_right.radiance[y[inner], x[inner] + shift]) for shift in (-24, 24))
    assert left < 0.5 * right


def test_an_empty_belt_has_no_pellets():
    empty = scene(Bed(layers=0))
    assert len(empty.truth.whole_bed_mm) == empty.covered.sum() == 0
    assert picture(empty).std() > 0


@pytest.mark.parametrize("travel_px", [0, 25])
def test_the_belt_moves_or_stands_under_fresh_noise(travel_px):
    belt = Belt(replace(Bed(), layers=1), (200, 128), 0.5, seed=0)
    first, second = (belt.picture_at(px * 0.5).astype(int) for px in (0, travel_px))
    assert 0 < np.abs(first[:, travel_px + 5 : -5] - second[:, 5 : -5 - travel_px]).mean() < 3


@settings(max_examples=25)
@given(st.sampled_from(sorted(KIND_SHARES)), st.integers(0, 2**32))
def test_every_random_scene_renders_with_sane_truth(kind, seed):
    rng = np.random.default_rng(seed)
    made = render(random_bed(rng, kind), (160, 144), 0.3, rng)
    assert np.isfinite(made.radiance).all()
    assert ((made.truth.visible > 0) & (made.truth.visible <= 1)).all()
    assert photograph(made.radiance, random_optics(rng, kind, 0.3), rng).dtype == np.uint8
