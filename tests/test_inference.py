import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import ferrosight_models
import numpy as np
import pytest
from ferrosight.errors import InputError
from ferrosight.inference import model as runtime
from ferrosight.inference.card import GradesCard, PelletCard
from ferrosight.inference.likeliest import likeliest_enlarged
from ferrosight.inference.looks import is_familiar, learn_looks, signature
from ferrosight.inference.masks import mask_by
from ferrosight.inference.model import DeviceFailure, Model
from ferrosight.inference.tiling import Tiling, run_tiled
from ferrosight.pellets import second_look
from ferrosight.pellets.outlines import RAY_DIRECTIONS, Outlines
from hypothesis import given
from hypothesis import strategies as st
from support.scenes import bed_picture, measure, picture, scene


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([1, 2, 4]), st.integers(0, 2))
def test_tiles_have_one_shape_and_weights_that_add_up_to_one(rows, columns, stride_px, margins):
    image, shapes = np.random.default_rng(rows).random((8 * rows, 8 * columns), np.float32), set()

    def run(tile):
        shapes.add(tile.shape)
        return np.stack([tile, -tile])[:, ::stride_px, ::stride_px].copy()

    tiled = run_tiled(run, image, Tiling(80, 8 * margins, 16, 8))
    assert len(shapes) == 1
    assert max(*shapes) <= 80
    assert np.abs(tiled - run(image)).max() < 1e-5


def test_tiles_that_disagree_fade_into_each_other():
    answers = iter(range(99))
    blended = run_tiled(
        lambda t: np.full((1, *t.shape), next(answers), np.float32), np.zeros((64, 960)), Tiling(256, 16, 64, 16)
    )
    assert (blended.min(), blended.max() >= 4) == (0, True)
    assert np.abs(np.diff(blended)).max() < 1 / 40


@given(st.integers(1, 12), st.integers(1, 12), st.sampled_from([1, 2, 4, 8]), st.integers(1, 12))
def test_the_likeliest_class_is_that_of_enlarged_scores_however_they_are_cut(rows, columns, stride_px, bands):
    scores = np.random.default_rng([rows, columns]).random((4, rows, columns), np.float32)
    scores[1, : rows // 2] += 0.8
    enlarged = np.stack([cv2.resize(plane, None, fx=stride_px, fy=stride_px) for plane in scores])
    mask = likeliest_enlarged(np.array_split(scores, min(rows, bands), axis=1), enlarged.shape[1:])
    assert np.abs(np.take_along_axis(enlarged, mask[None], 0) - enlarged.max(axis=0)).max() < 1e-5


@pytest.mark.parametrize("shape", [(17, 300), (900, 1500)])
@pytest.mark.parametrize(("multi_scale", "threads"), [(False, 1), (False, 2), (True, 3)])
def test_a_mask_lies_on_its_picture(shape, multi_scale, threads):
    grey = np.zeros(shape, np.uint8)
    grey[: shape[0] // 2, 40:-100] = 200
    mask = mask_by(
        lambda tile: np.stack([100.0 - tile, tile - 100.0]).astype(np.float32), grey, 1, multi_scale, threads
    )
    assert (mask != (grey > 0)).mean() <= (0.03 if multi_scale else 0)


def test_a_picture_unlike_the_training_set_is_noticed():
    looks = learn_looks(np.array([signature(picture(scene(seed=seed))) for seed in range(4)]))
    noise = np.random.default_rng(0).integers(256, size=(400, 640), dtype=np.uint8)
    pictures = (bed_picture(seed=9), noise, picture(defocus_px=6), picture()[..., None] // np.uint8([1, 3, 3]))
    assert [is_familiar(looks, each) for each in pictures] == [True, False, False, False]


def test_a_model_for_another_task_is_refused_by_name():
    with pytest.raises(InputError, match=r"pellets\.onnx: it is a model for pellets, and this needs one for grades"):
        Model(ferrosight_models.PELLETS, GradesCard)


def test_a_gpu_that_is_asked_for_and_does_not_start_is_an_error():
    with pytest.raises(InputError, match="cuda:99 does not start"):
        Model(ferrosight_models.PELLETS, PelletCard, device="cuda:99")


def test_a_gpu_gets_8_bit_pixels_in_fixed_shapes_and_its_failure_is_remembered(model, monkeypatch):
    """With a CPU session that says it is CUDA."""
    real_session, fed, broken = runtime._start_session, [], []

    class Session:
        def __init__(self, content, _, threads):
            self.real = real_session(content, None, threads)

        def __getattr__(self, name):
            return getattr(self.real, name)

        def get_providers(self):
            return ["CUDAExecutionProvider"]

        def run(self, names, feed):
            if broken:
                raise RuntimeError("CUDA failure 700")
            fed.append((self, *((array.dtype.name, array.shape) for array in feed.values())))
            return self.real.run(names, feed)

    on_cpu = [(each, measure(model, each).diameter_mm) for each in (picture(), bed_picture(median_mm=15))]
    monkeypatch.setattr(runtime, "_wanted_gpu", lambda _: 1)
    monkeypatch.setattr(runtime, "_start_session", Session)
    on_gpu = Model(ferrosight_models.PELLETS, PelletCard, device="cuda:1")
    for each, diameter_mm in on_cpu:
        assert measure(on_gpu, each).diameter_mm == pytest.approx(diameter_mm, rel=1e-4)
    assert (on_gpu.device, len(set(fed)), len({run[0] for run in fed}), fed[0][1][0]) == ("cuda:1", 2, 2, "uint8")
    broken.append(True)
    with pytest.raises(DeviceFailure):
        measure(on_gpu, picture())
    assert "700" in on_gpu.failure


def test_an_ellipses_bounding_circle_and_width():
    rays_px = 1 / np.hypot(*(RAY_DIRECTIONS / (20, 10)).T)
    ellipse = Outlines(np.full((1, 2), 50.0), rays_px[None], *np.ones((5, 1)))
    sizes_px = (ellipse.width_px[0], 2 * ellipse.radius_px[0], ellipse.bounding_diameter_px[0])
    assert sizes_px == pytest.approx((20, 2 * 200**0.5, 40), rel=0.01)


@pytest.mark.parametrize("fault", [KeyboardInterrupt, MemoryError])
def test_a_fault_in_one_thread_of_a_frame_leaves_no_other_waiting(fault, monkeypatch):
    def failing(*_):
        assert sampled.wait(30)
        raise fault

    sampled, real_profiles, helpers = threading.Event(), second_look.profiles, ThreadPoolExecutor(1)
    monkeypatch.setattr("ferrosight.inference.sharing._HELPERS", helpers)
    monkeypatch.setattr(second_look, "profiles", lambda *given: sampled.set() or real_profiles(*given))
    monkeypatch.setattr(second_look, "hints", failing)
    with pytest.raises(fault):
        measure(Model(ferrosight_models.PELLETS, PelletCard, threads=2), picture())
    assert helpers.submit(lambda: "free").result(30) == "free"
