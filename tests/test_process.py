"""A station's judgement over time, on a clock that the test holds."""

import numpy as np
import pytest
from ferrosight.cameras.camera import Frame
from ferrosight.pellets.alarms import AlarmLimits
from ferrosight.pellets.analyser import Measurement
from ferrosight.pellets.distribution import Sieving, distribution_of
from ferrosight.pellets.neighbours import nearest_of
from ferrosight.quality import Reason
from ferrosight.stations.inbox import MOST_QUEUED, Busy, Inbox
from ferrosight.stations.knock import KnockWatch
from ferrosight.stations.process import Process, Timing
from ferrosight.stations.workers import Workers
from hypothesis import given
from hypothesis import strategies as st
from support.peers import until
from support.scenes import MM_PER_PX, bed_picture, belt_frame, d50_mm, machinery_view, measure


@pytest.fixture
def process():
    return Process(Timing(window_s=60, max_age_s=3, hold_s=10, still_s=2.5, patience_s=1), 350, AlarmLimits())


@pytest.fixture
def show(process, model):
    def add(time_s, image):
        measurement = image if isinstance(image, Measurement) else measure(model, image)
        process.add(time_s, measurement, MM_PER_PX, is_knocked=False)
        return process.reason(time_s)

    return add


def test_from_start_to_a_lost_camera(process, show):
    assert process.reason(5) is Reason.STARTING
    assert (show(10, belt_frame(0)), show(11, belt_frame(700))) == (Reason.FEW_PELLETS, None)
    assert [process.reason(now_s) for now_s in (13.9, 14.1, 24.1)] == [None, Reason.CAMERA_LATE, Reason.CAMERA_LOST]


def test_a_stopped_belt_is_bad_and_the_window_refills(show):
    show(1, belt_frame(0))
    stopped = [show(2 + step, belt_frame(700, seed=step, noise=4)) for step in range(5)]
    assert stopped == [None, None, None, Reason.NOT_MOVING, Reason.NOT_MOVING]
    assert [show(7 + step, belt_frame(800 + 400 * step)) for step in range(3)][::2] == [Reason.FEW_PELLETS, None]


def test_a_crawling_belt_is_moving(show):
    assert Reason.NOT_MOVING not in [show(1 + step / 2, belt_frame(step, seed=step)) for step in range(12)]


def test_doubtful_frames_never_taint_a_good_reading(process, show, model):
    good, dark = [measure(model, belt_frame(left)) for left in (0, 700, 1400)], bed_picture(median_mm=16) // 8
    show(1, good[0])
    show(2, good[1])
    assert (show(2.5, dark), process.taken_s) == (None, 2)  # one poor frame changes nothing, not even the age
    assert show(3.5, dark) is Reason.DARK
    assert distribution_of(process.pooled(), Sieving()).d50_mm > 15
    assert show(4, good[2]) is None
    assert distribution_of(process.pooled(), Sieving()).d50_mm <= max(map(d50_mm, good))
    assert show(6, Measurement(Reason.EMPTY)) is Reason.EMPTY
    assert process.pooled().count == 0


def test_overload_drops_old_frames_and_serves_stations_in_turn():
    workers, measured, gate = Workers(1), [], []
    workers.submit(lambda: until(lambda: gate, 10))
    live, uploads = (Inbox(workers, lambda frame: measured.append(frame.load())) for _ in range(2))
    answers = [uploads.queue(Frame(lambda n=n: f"upload {n}")) for n in range(MOST_QUEUED)]
    with pytest.raises(Busy):
        uploads.queue(Frame(str))
    for n in range(5):
        live.offer(Frame(lambda n=n: f"live {n}"))
    gate.append(True)
    answers[-1].result(10)
    assert measured == ["upload 0", "live 4", *(f"upload {n}" for n in range(1, MOST_QUEUED))]
    assert live.dropped == 4
    workers.close(1)


@pytest.mark.parametrize("has_scenery", [True, False])
def test_a_knock_shows_on_fixed_scenery_and_outlasts_a_restart(tmp_path, has_scenery):
    def watch():
        return KnockWatch(tmp_path / "view.npy", ((100, 130), (540, 130), (540, 280), (100, 280)))

    def looks(watching, steps, **how):
        return [watching.look(step, machinery_view(step, has_scenery=has_scenery, **how), True) for step in steps]

    first = watch()
    assert not any(looks(first, range(12)) + looks(first, range(12, 16), exposure=0.12))
    assert looks(first, range(16, 20), knock_px=9) == [False, False, has_scenery, has_scenery]
    second = watch()
    assert looks(second, [20], knock_px=9) == [has_scenery]
    assert looks(second, [21]) == [False]
    second.forget()
    assert not any(looks(second, range(22, 27), knock_px=9))


@given(st.integers(0, 999), st.integers(5, 60), st.integers(0, 20), st.sampled_from([2, 9]), st.sampled_from([1, 5]))
def test_neighbours_are_those_of_a_full_search(seed, points, queries, axes, count):
    rng = np.random.default_rng(seed)
    points, queries = (rng.integers(0, 12, (each, axes)).astype(float) for each in (points, queries))  # with ties
    apart = np.linalg.norm(queries[:, None] - points, axis=2)
    found, nearest = nearest_of(points, queries, count)
    assert found == pytest.approx(np.sort(apart)[:, :count])
    assert found == pytest.approx(np.take_along_axis(apart, nearest, axis=1))
