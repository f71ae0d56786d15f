"""Needs the `train` extra."""

import ferrosight_models
import numpy as np
import pytest
from ferrosight.inference.card import PelletCard
from ferrosight.inference.model import Model

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def floats(model):
    from ferrosight_export.pellets.both_looks import BothLooks

    return BothLooks.load(ferrosight_models.PELLETS, model.card)


def test_the_bundled_model_measures_as_the_weights_that_it_was_rounded_from(model, floats):
    from ferrosight_export.pellets.integers import difference, simulated

    count, changed_share, size_shift = difference(floats, model, simulated(np.random.default_rng(7)))
    assert count > 1000
    assert changed_share < 0.04
    assert abs(size_shift) < 0.002


def test_no_sum_of_two_products_can_saturate_16_bits():
    """As it would on a CPU without VNNI, and silently."""
    import onnx

    weights = [onnx.numpy_helper.to_array(each) for each in onnx.load(ferrosight_models.PELLETS).graph.initializer]
    largest = [np.abs(each.astype(int)).max() for each in weights if each.dtype == np.int8 and each.ndim > 1]
    assert len(largest) == 16
    assert 2 * 255 * max(largest) < 2**15


def test_a_rounding_that_changes_the_finds_is_not_kept(tmp_path, floats, monkeypatch):
    from ferrosight_export import quantiser
    from ferrosight_export.job import Job
    from ferrosight_export.pellets.integers import replace_by_integers
    from ferrosight_export.trainer import Budget

    monkeypatch.setattr(quantiser, "_KEPT_PCT", 95)
    said = []
    job = Job(tmp_path / "model.onnx", Budget(), say=said.append)
    floats.export(job.out)
    before = Model(job.out, PelletCard).name
    replace_by_integers(job, floats, [], [], lambda _: {"ac_pct": 1})
    assert (Model(job.out, PelletCard).name, "stays in floats" in said[0]) == (before, True)
