"""The compiled geometry against slow, readable forms."""

from functools import partial

import cv2
import numpy as np
import pytest
from ferrosight.imaging import region
from ferrosight.inference.sharing import shared_out
from ferrosight.inference.tiling import Tiling, run_tiled
from ferrosight.pellets import maps, mixture, watershed
from ferrosight.pellets.circles import describe, fit_circles, least_squares_circle
from ferrosight.pellets.decode import decode
from ferrosight.pellets.lobes import find_lobes
from ferrosight.pellets.outlines import RAY_ANGLES, RAY_DIRECTIONS, Outlines
from ferrosight.pellets.overlap import overlapping_circles, shared_area_px, without_repeats
from ferrosight.pellets.star import first_look
from hypothesis import given
from hypothesis import strategies as st
from sklearn.mixture import GaussianMixture

seeds = st.integers(0, 2**32)


def circles(rows):
    rows = np.array(rows, float).reshape(-1, 3)
    return Outlines.from_circles(rows, np.ones(len(rows)), np.ones(len(rows)))


def painted(polygon, side=400, zoom=4):
    return cv2.fillPoly(np.zeros((side, side), np.uint8), [np.rint(polygon * zoom * 16).astype(np.int32)], 1, shift=4)


def disc(shape, x, y, radius):
    rows, columns = np.indices(shape)
    return np.hypot(columns - x, rows - y) <= radius


@given(seeds)
def test_shared_area_agrees_with_painting(seed):
    rng = np.random.default_rng(seed)
    centres = rng.uniform(40, 60, (2, 2))
    rays = rng.uniform(12, 22, (2, 1)) * (1 + 0.2 * np.cos(2 * RAY_ANGLES + rng.uniform(0, 6, (2, 1))))
    first, second = (painted(polygon) for polygon in centres[:, None] + rays[..., None] * RAY_DIRECTIONS)
    assert shared_area_px(centres, rays, 0, 1) == pytest.approx(
        (first & second).sum() / 16, abs=0.06 * first.sum() / 16
    )


@given(seeds, st.integers(0, 120))
def test_all_overlapping_pairs_are_found(seed, count):
    rng = np.random.default_rng(seed)
    centres, radii = rng.uniform(-20, 100, (count, 2)), np.exp(rng.uniform(0.5, 4, count))
    expected = {
        (i, j)
        for i in range(count)
        for j in range(i)
        if np.hypot(*(centres[i] - centres[j])) < max(radii[[i, j]]) + 0.7 * min(radii[[i, j]])
    }
    pairs, _ = overlapping_circles(centres, radii)
    assert sorted(map(tuple, pairs.tolist())) == sorted(expected)


def test_a_repeat_goes_and_a_fine_on_a_lump_stays():
    outlines = circles([(50, 50, 30), (52, 51, 29), (60, 50, 5), (105, 50, 30)])
    outlines.visible[0] = 0.95
    assert without_repeats(outlines, 0.5).tolist() == [True, False, True, True]


def ideal_maps(rows, cells=40):
    predicted = np.zeros((maps.CHANNELS, cells, cells), np.float32)
    predicted[maps.SCORE], predicted[maps.VISIBLE] = -9, 1
    y, x = np.indices((cells, cells)) * maps.STRIDE_PX + maps.CELL_CENTRE_PX
    for centre_x, centre_y, radius in rows:
        near = (apart := np.hypot(x - centre_x, y - centre_y)) < max(radius / 2, 3)
        predicted[maps.SCORE, near] = 4 - apart[near] / radius
        predicted[maps.OFFSET, near] = (centre_x - x[near]) / maps.TYPICAL_RADIUS_PX
        predicted[maps.OFFSET + 1, near] = (centre_y - y[near]) / maps.TYPICAL_RADIUS_PX
        predicted[maps.RAY : maps.FOREGROUND, near] = np.log(radius / maps.TYPICAL_RADIUS_PX)
    return predicted


def test_ideal_maps_decode_exactly():
    rows = [(20.3, 30.7, 3.5), (60.0, 40.2, 11.0), (100.9, 110.1, 40.0)]
    found = decode(ideal_maps(rows), 0.5, 0.5)
    assert np.array(sorted(np.c_[found.centre_px, found.radius_px].tolist())) == pytest.approx(np.array(rows), abs=1e-3)


def test_maps_that_are_all_peaks_are_capped():
    predicted = np.zeros((maps.CHANNELS, 150, 240), np.float32)
    predicted[maps.SCORE], predicted[maps.VISIBLE], predicted[maps.RAY : maps.FOREGROUND] = 5, 1, -2
    assert len(decode(predicted, 0.5, 0.5)) == 150 * 240 // 4


def test_tiles_give_the_same_as_the_whole(model):
    run = partial(first_look, model)
    image = np.random.default_rng(0).integers(100, 156, (592, 720), np.uint8)
    assert np.abs(run_tiled(run, image, Tiling(400, 96, 64, 16)) - run(image)).max() < 1e-3


@given(seeds, st.integers(2, 4))
def test_the_fast_mixture_is_scikit_learns(seed, count):
    rng = np.random.default_rng(seed)
    angles = np.arange(count) * 2 * np.pi / count + rng.random()
    means = 40 + 13 * np.c_[np.cos(angles), np.sin(angles)]
    clump = np.any([disc((80, 80), x, y, rng.uniform(10, 14)) for x, y in means], axis=0).astype(np.int32)
    start, own = means + rng.normal(0, 2, means.shape), np.ones(count, np.int32)
    ours = mixture.fit_mixture(clump, own, mixture.start_mixture(start, 6), 12, 1, 6.0)

    points = np.argwhere(clump)[:, ::-1].astype(float)
    theirs = GaussianMixture(
        count,
        tol=0,
        max_iter=12,
        reg_covar=0.1,
        means_init=start,
        weights_init=np.full(count, 1 / count),
        precisions_init=[np.eye(2) / 36] * count,
    )
    with pytest.warns(match="did not converge"):
        theirs.fit(points)
    assert ours[:, :2] == pytest.approx(theirs.means_, abs=0.01)
    assert ours[:, 2:5] == pytest.approx(theirs.covariances_.reshape(-1, 4)[:, [0, 1, 3]], abs=0.05)
    assert (mixture.assign(clump, own, ours, 6.0)[clump > 0] - 1 == theirs.predict(points)).mean() > 0.998


def test_gaussians_keep_to_their_own_clump():
    clumps = disc((40, 70), 20, 20, 12) + 2 * disc((40, 70), 45, 20, 12).astype(np.int32)
    start = mixture.start_mixture(np.array([[30.0, 20], [35, 20]]), 10)
    fitted = mixture.fit_mixture(clumps.astype(np.int32), np.array([1, 2], np.int32), start, 3, 1, 6.0)
    assert fitted[:, 0] == pytest.approx([20, 45], abs=0.01)


@given(st.floats(-500, 500), st.floats(2, 100), st.floats(1, 6.2))
def test_a_circle_is_recovered_from_an_arc(x, radius, arc):
    angles = np.linspace(0, arc, 20)
    points = np.c_[x + radius * np.cos(angles), 7 + radius * np.sin(angles)]
    assert least_squares_circle(points) == pytest.approx((x, 7, radius), abs=1e-4)


def test_roundness_and_the_three_fits():
    shape = (100, 200)
    labels = np.zeros(shape, np.int32)
    labels[disc(shape, 40, 50, 20)] = 1
    labels[disc(shape, 100, 50, 20) & ~disc(shape, 124, 50, 20)] = 2  # more than half shows
    labels[disc(shape, 205, 50, 20)] = 3  # less than half is in the frame
    regions = describe(labels, 4)
    assert regions.roundness[1] > 0.97 > 0.85 > regions.roundness[2]
    fitted = fit_circles(labels, regions, np.arange(1, 4), 0.85)
    assert fitted == pytest.approx(np.array([(40, 50, 19.5), (100, 50, 19.5), (205, 50, 19.5)]), abs=1.1)


@pytest.mark.parametrize("count", [2, 3, 4])
def test_lobes_of_a_joint_outline(count):
    angles = 0.4 + np.arange(count) * 2 * np.pi / count
    lobes = (6 + 2 * count) * np.c_[np.cos(angles), np.sin(angles)]
    along = RAY_DIRECTIONS @ lobes.T
    joint = circles([(100, 50, 1)])
    joint.rays_px[0] = (along + np.sqrt(18**2 - (lobes**2).sum(axis=1) + along**2)).max(axis=1)
    y, x = np.indices((100, 200))
    domes = [18**2 - (x - 100 - lobe_x) ** 2 - (y - 50 - lobe_y) ** 2 for lobe_x, lobe_y in lobes]
    found = find_lobes(joint, (12 * np.sqrt(np.max(domes, axis=0).clip(0))).astype(np.uint8))
    assert len(found) == count
    assert np.linalg.norm(found[:, None, 1:3] - (100, 50) - lobes, axis=2).min(axis=0).max() < 1
    assert found[:, 3] == pytest.approx(18, rel=0.05)


@given(seeds)
def test_inside_a_polygon_as_opencv_has_it(seed):
    rng = np.random.default_rng(seed)
    polygon, points = rng.uniform(0, 100, (7, 2)).astype(np.float32), rng.uniform(0, 100, (50, 2))
    assert region.inside(polygon, points).tolist() == [cv2.pointPolygonTest(polygon, p, False) > 0 for p in points]


@given(st.integers(0, 30), st.integers(1, 4))
def test_shared_jobs_each_run_once_and_answer_in_order(count, threads):
    ran = []
    assert shared_out([lambda n=n: ran.append(n) or n for n in range(count)], threads) == sorted(ran) == [*range(count)]
    with pytest.raises(ZeroDivisionError):
        shared_out([lambda n=n: 1 / (n - count) for n in range(count + 1)], threads)


def test_a_flood_in_tiles_is_nearly_the_whole_ones(monkeypatch):
    rng = np.random.default_rng(0)
    luminance = 20 * cv2.GaussianBlur(rng.standard_normal((300, 410), np.float32), (0, 0), 4)
    markers = np.zeros(luminance.shape, np.int32)
    markers[7::15, 7::15] = 1 + np.arange(20 * 27).reshape(20, 27)
    whole = watershed.flood(luminance, markers)
    monkeypatch.setattr(watershed, "_FLOOD_TILE_PX", 128)
    assert (watershed.flood(luminance, markers) != whole).mean() < 0.002
