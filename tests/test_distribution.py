import numpy as np
import pytest
from ferrosight.pellets.alarms import Alarm, AlarmLimits, Alarms
from ferrosight.pellets.distribution import Sieving, distribution_of
from ferrosight.pellets.repeats import follow
from ferrosight.pellets.tally import Tally
from ferrosight.pellets.window import Window
from hypothesis import given
from hypothesis import strategies as st

sizes = st.lists(st.floats(3, 120), min_size=1, max_size=60)


def tally(sizes_mm, classes=0):
    return Tally.of(np.array(sizes_mm, float), np.broadcast_to(classes, len(sizes_mm)))


def of(sizes_mm, classes=0):
    return distribution_of(tally(sizes_mm, classes), Sieving())


def test_shares_are_by_mass():
    found = of([8.05] * 8 + [16.1 + 1e-6], [0] * 8 + [3])  # the large one weighs as much as the eight
    assert (found.undersize_pct, found.on_size_pct, found.oversize_pct) == pytest.approx((50, 0, 50), abs=0.3)
    assert found.class_pct == pytest.approx({"nice": 50, "ugly": 0, "big": 0, "joint": 50}, abs=0.3)
    assert found.mean_diameter_mm == pytest.approx(8.95, abs=0.01)
    assert {each.sieve_mm: each.passing_pct for each in found.by_number.passing}[9] == pytest.approx(88.89)


def test_a_log_normal_bed_follows_hatch_and_choate():
    found = of(12 * np.exp(0.15 * np.random.default_rng(0).standard_normal(200_000)))
    d50_mm = 12 * np.exp(3 * 0.15**2)
    expected = (d50_mm * np.exp(-1.2816 * 0.15), d50_mm, d50_mm * np.exp(1.2816 * 0.15), 12)
    assert (found.d10_mm, found.d50_mm, found.d90_mm, found.by_number.d50_mm) == pytest.approx(expected, rel=0.003)


def test_no_pellets_give_no_distribution():
    assert of([]) is None


@given(sizes)
def test_figures_are_ordered_and_add_up(sizes_mm):
    found = of(sizes_mm)
    noise, passing = found.sampling_noise_95, [each.passing_pct for each in found.passing]
    assert found.d10_mm <= found.d50_mm <= found.d90_mm
    assert passing == sorted(passing)
    assert found.undersize_pct + found.on_size_pct + found.oversize_pct == pytest.approx(100, abs=0.02)
    assert noise.d50_mm[0] <= found.d50_mm <= noise.d50_mm[1]
    assert noise.on_size_pct[0] <= found.on_size_pct <= noise.on_size_pct[1]
    assert noise.on_size_pct[0] < noise.on_size_pct[1]


@given(sizes, sizes)
def test_tallies_pool_and_survive_storage(first, second):
    pooled, whole = Tally.from_bytes((tally(first) + tally(second)).to_bytes()), tally(first + second)
    assert pooled.count == whole.count
    for name in ("number", "mass_variance", "class_mass"):
        assert getattr(pooled, name) == pytest.approx(getattr(whole, name), rel=1e-6)


def test_the_window_forgets():
    window = Window(10)
    for second, size_mm in enumerate([20] * 5 + [10] * 11):
        window.add(second, tally([size_mm]), np.ones(1, int))
    assert window.count == 11
    assert distribution_of(window.pooled(), Sieving()).d90_mm < 10.2


def test_one_picture_many_times_is_no_surer_than_once():
    sizes_mm, window = np.random.default_rng(0).normal(12, 2, 400), Window(60)
    for frame in range(900):  # longer than the window
        window.add(frame / 5, tally(sizes_mm), np.full(400, frame + 1))
    pooled, once = distribution_of(window.pooled(), Sieving()), of(sizes_mm)
    assert pooled.count == 400
    assert pooled.sampling_noise_95.d50_mm == pytest.approx(once.sampling_noise_95.d50_mm, abs=0.005)


def strewn(rng, length_mm):
    grid = np.mgrid[0:length_mm:14, 0:200:14].reshape(2, -1).T
    return grid + rng.uniform(-4, 4, grid.shape), 12 * np.exp(0.16 * rng.standard_normal(len(grid)))


@pytest.mark.parametrize(("shift_mm", "turn"), [(0, 0), (15, 0), (150, 0), (30, 0.3)])
def test_pellets_are_known_again_after_a_shift_and_a_turn(shift_mm, turn):
    rng = np.random.default_rng(0)
    position_mm, size_mm = strewn(rng, 600)
    rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    moved_mm = (position_mm - (shift_mm, 0)) @ rotation + rng.normal(0, 0.15, position_mm.shape)
    first, second = (((at >= 0) & (at < (300, 200))).all(axis=1) for at in (position_mm, moved_mm))
    before = follow(None, position_mm[first], size_mm[first], np.ones(first.sum()))
    now = follow(before, moved_mm[second], size_mm[second], np.ones(second.sum()))
    assert ((now.times_seen == 2) == first[second]).mean() > 0.96
    assert (now.moved_mm < 0.5) == (shift_mm == 0)


@given(st.integers(0, 2**32), st.integers(0, 300))
def test_other_pellets_are_not_taken_for_the_same(seed, count):
    rng, sighting = np.random.default_rng(seed), None
    for _ in range(2):
        sighting = follow(sighting, rng.uniform(0, 250, (count, 2)), rng.normal(12, 1, count), np.ones(count))
    assert sighting.moved_mm is None
    assert (sighting.times_seen == 1).all()


@pytest.mark.parametrize("overlap", [0, 0.5, 0.95])
def test_intervals_hold_the_long_run_value_19_times_in_20(overlap):
    rng, per_frame, frames, trials = np.random.default_rng(1), 200, 25, 300
    step, held = round(per_frame * (1 - overlap)), np.zeros(2)
    truth = of(12 * np.exp(0.18 * rng.standard_normal(2_000_000)))
    for _ in range(trials):
        belt, window = 12 * np.exp(0.18 * rng.standard_normal(per_frame + frames * step)), Window(100)
        for frame in range(frames):  # the belt has long been running, so the first frame has repeats too
            window.add(frame, tally(belt[frame * step :][:per_frame]), np.arange(per_frame)[::-1] // step + 1)
        noise = distribution_of(window.pooled(), Sieving()).sampling_noise_95
        held += [low <= getattr(truth, name) <= high for name, (low, high) in noise]
    assert ((held / trials >= 0.92) & (held / trials <= 0.98)).all(), held / trials


def alarms_after(limits, **series):
    alarms, usual, seen = Alarms(AlarmLimits(**limits)), of([12.0] * 10), []
    ((name, values),) = series.items()
    for second, value in enumerate(values):
        alarms.see_window(second, usual.model_copy(update={name: value}))
        seen.append(alarms.active(second))
    return seen


def test_on_size_alarm_has_hysteresis():
    low = [Alarm.ON_SIZE_LOW]
    assert alarms_after({}, on_size_pct=[85, 80.5, 79, 81, 79.9, 82.5, 81]) == [[], [], low, low, low, [], []]


def test_d50_drifts_from_its_target_or_its_past():
    drift = [Alarm.D50_DRIFTING]
    assert alarms_after({"d50_target_mm": 12}, d50_mm=[12.9, 13.1, 12.8, 12.6]) == [[], drift, drift, []]
    assert alarms_after({}, d50_mm=[14] * 600 + [12.8, 13.2, 13.5])[-4:] == [[], drift, drift, []]


def test_defects_alarm_on_a_rise_and_not_on_a_level():
    shares = [{"ugly": ugly, "joint": 3} for ugly in [12] * 600 + [18, 16, 14]]
    rising = [Alarm.DEFECTS_RISING]
    assert alarms_after({}, class_pct=shares)[-4:] == [[], rising, rising, []]


def test_a_lump_is_held_and_then_clears():
    alarms = Alarms(AlarmLimits())
    alarms.see_frame(0, 28)
    assert alarms.active(0) == []
    alarms.see_frame(1, 31)
    alarms.see_frame(5, 28)
    assert (alarms.active(14), alarms.active(16)) == ([Alarm.OVERSIZE_LUMP], [])
