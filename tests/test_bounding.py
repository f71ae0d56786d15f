import cv2
import numpy as np
import pytest
from ferrosight.pellets.bounding import bounding_diameters
from ferrosight.pellets.outlines import RAY_DIRECTIONS
from hypothesis import given
from hypothesis import strategies as st


@given(st.integers(0, 2**32), st.sampled_from([0, 1e-7, 0.05, 1]), st.sampled_from([0, 0.5, 0.95]))
def test_bounding_circles_equal_opencvs_even_for_perfect_and_collapsed_outlines(seed, roughness, collapsed):
    rng, shape = np.random.default_rng(seed), (50, len(RAY_DIRECTIONS), 1)
    rays = (20 * (1 + roughness * rng.uniform(-1, 1, shape)) * (rng.random(shape) >= collapsed)).astype(np.float32)
    about_centre = rays * RAY_DIRECTIONS
    wanted = [2 * cv2.minEnclosingCircle(corners)[1] for corners in about_centre.astype(np.float32)]
    assert bounding_diameters(about_centre + rng.uniform(0, 60_000, (50, 1, 2))) == pytest.approx(wanted, abs=0.01)
    assert not len(bounding_diameters(about_centre[:0]))
