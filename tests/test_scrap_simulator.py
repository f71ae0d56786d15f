import numpy as np
import pytest
from ferrosight.scrap_classes import ScrapClass
from ferrosight.simulation.scrap.crane import make_magnet, under_magnet, unloading
from ferrosight.simulation.scrap.heap import Heap
from ferrosight.simulation.scrap.loads import KINDS, LEAST_HAZARD_M2, Cargo, simulate_load
from ferrosight.simulation.scrap.pieces import Workshop
from hypothesis import given, settings
from hypothesis import strategies as st

SMALL_PX = 320


@settings(max_examples=6)
@given(st.integers(0, 2**32), st.sampled_from(KINDS), st.integers(1, 2), st.integers(0, 4), st.integers(0, 4))
def test_a_load_shows_the_hazards_that_it_was_given(seed, kind, layers, sealed, over_length):
    load = simulate_load(seed, Cargo(kind, layers, sealed, over_length), SMALL_PX)
    labels = [layer.mask.flat[pixels[0]] for layer in load.layers for pixels in layer.hazard_pixels]
    assert (labels.count(ScrapClass.AIRTIGHT), labels.count(ScrapClass.BAR_LONG)) == (sealed, over_length)
    left, top, right, bottom = load.bed_px
    for layer in load.layers:
        areas_px = [len(pixels) for pixels in layer.hazard_pixels]
        assert all(area_px * load.mm_per_px**2 >= LEAST_HAZARD_M2 * 1e6 for area_px in areas_px)
        assert np.isin(layer.mask, (ScrapClass.AIRTIGHT, ScrapClass.BAR_LONG)).sum() == sum(areas_px)
        assert layer.mask[top:bottom, left:right].all()
        assert np.count_nonzero(layer.mask) == (right - left) * (bottom - top)
        assert sum(layer.shares_pct.values()) == pytest.approx(100)
    assert not any(load.floor.shares_pct.values())


def test_a_seed_repeats_and_another_differs():
    one, again, other = (simulate_load(seed, Cargo(layers=1), SMALL_PX).layers[0] for seed in (1, 1, 2))
    assert np.array_equal(one.picture, again.picture)
    assert not np.array_equal(one.picture, other.picture)


def test_a_dressed_load_is_heavy_on_top_alone():
    top, below = simulate_load(0, Cargo("light", 2, dressed=True), SMALL_PX).layers
    assert top.shares_pct["thick"] > 45 > 15 > below.shares_pct["thick"]


@pytest.mark.parametrize(
    ("kind", "least_mm", "most_mm"),
    [(ScrapClass.BAR_SHORT, 700, 1200), (ScrapClass.BAR_MEDIUM, 1200, 2000), (ScrapClass.BAR_LONG, 2000, 3200)],
)
def test_a_bar_is_as_long_as_its_class_says_and_its_mask_lies_on_it(kind, least_mm, most_mm):
    workshop = Workshop(np.random.default_rng(0), mm_per_px=8, age=1)
    for heading in np.linspace(0, 3, 6):
        heap = Heap(np.zeros((420, 420, 3), np.float32), np.zeros((420, 420), np.uint8), (0, 0, 420, 420), sun=0)
        heap.drop(workshop.make(kind), kind, 210, 210, heading)
        rows, columns = np.nonzero(heap.mask == kind)
        assert least_mm - 16 <= 8 * np.ptp(columns * np.cos(heading) + rows * np.sin(heading)) <= most_mm + 16
        assert heap.colour[rows, columns].sum() > 0.85 * heap.colour.sum()


def test_unloading_shows_each_layer_clear_and_ends_on_the_floor():
    load = simulate_load(0, Cargo(layers=2), SMALL_PX)
    shots = list(unloading(load, fps=1))
    assert [shot.layer for shot in shots] == [0] * 3 + [None] * 3 + [1] * 3 + [None] * 6

    def changed(shot, layer):
        return (np.abs(shot.picture.astype(int) - layer.picture) > 5).mean()

    assert changed(shots[0], load.layers[0]) == changed(shots[-1], load.floor) == 0
    assert all(min(changed(shot, layer) for layer in load.layers) > 0.03 for shot in shots[3:6])
    assert not np.array_equal(shots[0].picture, shots[1].picture)


def test_the_magnet_has_its_class_and_leaves_the_layer_as_it_was():
    load = simulate_load(0, Cargo(layers=1), SMALL_PX)
    hidden = under_magnet(load.layers[0], make_magnet(np.random.default_rng(0), load.mm_per_px), 160, 90)
    assert hidden.mask[90, 160] == ScrapClass.MAGNET
    assert ScrapClass.MAGNET not in load.layers[0].mask


@pytest.mark.parametrize("wrong", [{"layers": 0}, {"sealed": -1}, {"layers": 1, "over_length": 5}])
def test_an_impossible_cargo_is_refused(wrong):
    with pytest.raises(ValueError, match="a load needs a layer"):
        Cargo(**wrong)
