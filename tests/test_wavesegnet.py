import json

import ferrosight_models
import numpy as np
import pytest
import pywt
from ferrosight.errors import InputError
from ferrosight.inference.card import ScrapCard
from ferrosight.inference.masks import predict_mask
from ferrosight.inference.model import Model
from ferrosight.scrap_classes import CLASS_NAMES, ScrapClass
from ferrosight.simulation.scrap.loads import Cargo, shares_pct, simulate_load
from PIL import Image


@pytest.fixture(scope="module")
def bundled():
    return Model(ferrosight_models.SCRAP, ScrapCard)


def test_the_bundled_model_says_that_it_has_seen_no_real_scrap(bundled):
    assert bundled.card.simulated_only
    assert "no real scrap" in bundled.card.trained_on
    assert bundled.card.classes == CLASS_NAMES
    assert ferrosight_models.SCRAP.stat().st_size < 5e6


@pytest.mark.parametrize("multi_scale", [False, True])
def test_the_bundled_model_rates_an_unseen_layer(bundled, multi_scale):
    (layer,) = simulate_load(77, Cargo("light", layers=1, sealed=1)).layers
    found = predict_mask(bundled, layer.picture, multi_scale)
    assert shares_pct([found]) == pytest.approx(layer.shares_pct, abs=3)
    assert (found.flat[layer.hazard_pixels[0]] == ScrapClass.AIRTIGHT).mean() > 0.5


@pytest.mark.long
def test_down_sampling_gives_the_bands_of_pywavelets():
    import torch
    from ferrosight_export.masks.wavelets import DaubechiesDown

    planes, down = np.random.default_rng(0).standard_normal((2, 12, 16), np.float32), DaubechiesDown(2, 8)
    torch.nn.init.eye_(down.mix.weight)
    # PyWavelets' periodic mode has the same alignment; a border of zeros makes it pad as a convolution does.
    low, details = pywt.dwt2(np.pad(planes, ((0, 0), (2, 2), (2, 2))), "db2", "periodization")
    expected = np.stack([low, *details], axis=1)[..., 1:-1, 1:-1].reshape(8, 6, 8)
    assert down(torch.from_numpy(planes)[None])[0].detach().numpy() == pytest.approx(expected, abs=1e-5)


@pytest.mark.long
def test_up_sampling_is_the_inverse_haar_transform_of_pywavelets():
    import torch
    from ferrosight_export.masks.wavelets import HaarUp

    bands, up = np.random.default_rng(0).standard_normal((2, 4, 5, 7), np.float32), HaarUp(8, 2)
    torch.nn.init.eye_(up.mix.weight)
    expected = pywt.idwt2((bands[:, 0], (bands[:, 1], bands[:, 2], bands[:, 3])), "haar")
    assert up(torch.from_numpy(bands).reshape(1, 8, 5, 7))[0].detach().numpy() == pytest.approx(expected, abs=1e-5)


@pytest.mark.long
@pytest.mark.parametrize("kernel", [(5, 5), (1, 7), (21, 21)])
def test_the_quick_depthwise_gradients_are_pytorchs_own(kernel):
    import torch
    from ferrosight_export.masks.depthwise import WideDepthwise

    torch.manual_seed(0)
    layer, features = WideDepthwise(3, *kernel), torch.randn(2, 3, 6, 9, requires_grad=True)
    quick, plain = (
        torch.autograd.grad(layer.train(mode)(features).square().sum(), (features, layer.weight, layer.bias))
        for mode in (True, False)
    )
    torch.testing.assert_close(quick, plain, rtol=1e-4, atol=1e-4)


@pytest.mark.long
def test_the_papers_size_has_its_parameters_and_each_of_them_learns():
    import torch
    from ferrosight_export.masks.networks import MaskNetwork

    torch.manual_seed(0)
    network = MaskNetwork("wave-paper", 19)
    assert sum(weights.numel() for weights in network.parameters()) == pytest.approx(34.1e6, rel=0.05)
    network(torch.randint(256, (2, 64, 64, 3), dtype=torch.uint8)).square().mean().backward()
    assert all(each.grad.isfinite().all() and each.grad.any() for each in network.parameters() if each.ndim > 1)


@pytest.mark.long
def test_a_yards_masks_go_on_from_the_bundled_model(tmp_path):
    from ferrosight_export.job import Job
    from ferrosight_export.scrap.recipe import train_scrap
    from ferrosight_export.trainer import Budget

    for seed in range(2):
        load = simulate_load(seed, Cargo("heavy", layers=1))
        left, top, right, bottom = load.bed_px
        Image.fromarray(load.layers[0].picture).save(tmp_path / f"{seed}.png")
        shapes = [
            {"label": label, "shape_type": "rectangle", "points": points}
            for label, points in (("background", [[0, 0], [959, top]]), ("thick", [[left, top], [right, bottom]]))
        ]
        (tmp_path / f"{seed}.json").write_text(json.dumps({"imagePath": f"{seed}.png", "shapes": shapes}))
    out = tmp_path / "yard.onnx"
    train_scrap(Job(out, Budget(steps=2), pictures=tmp_path, validation_share=0.5))
    card = Model(out, ScrapCard).card
    assert (card.classes, card.simulated_only) == (("background", "thick"), False)
    assert card.scores["miou_pct"] > 80
    with pytest.raises(InputError, match="its network is not"):
        train_scrap(Job(out, Budget(steps=2), pictures=tmp_path, start=out, network="wave-paper"))


@pytest.mark.long
def test_balancing_gives_each_class_its_true_area_and_leaves_the_alarms():
    from ferrosight_export.scrap.balance import offsets

    rng, thin, thick, sealed = np.random.default_rng(0), ScrapClass.THIN, ScrapClass.THICK, ScrapClass.AIRTIGHT
    classes = rng.choice([thin, thick, sealed], 20_000, p=(0.8, 0.15, 0.05))
    logits = np.full((len(classes), len(ScrapClass)), -9, np.float32)
    logits[:, [thin, thick]] = rng.normal(size=(len(classes), 2))
    logits[np.arange(len(classes)), classes] += np.where(classes == sealed, 20, 2.5)
    offset = offsets(logits, classes)
    before, after = (((logits + each).argmax(axis=1) == thick).mean() for each in (0, offset))
    assert before > 0.17
    assert (after, offset[sealed]) == (pytest.approx((classes == thick).mean(), abs=0.002), 0)
