"""Needs the `train` extra."""

import os
import signal
import subprocess

import cv2
import numpy as np
import pytest
from ferrosight.inference.card import PelletCard
from ferrosight.inference.model import Model
from ferrosight.pellets import maps
from ferrosight.pellets.decode import decode
from ferrosight.pellets.matching import match
from ferrosight.simulation.pellets.beds import Bed
from ferrosight.simulation.pellets.shapes import Material
from support.peers import until
from support.scenes import d50_mm, measure, picture, scene
from support.service import FERROSIGHT, run

pytestmark = pytest.mark.long


def test_a_short_training_learns_to_measure_and_resumes_after_a_kill(tmp_path):
    out = tmp_path / "model.onnx"
    command = ("train", "pellets", "--steps", 1200, "--seed", 1, "--out", out)
    with subprocess.Popen(
        [*FERROSIGHT, *map(str, command)], stderr=subprocess.DEVNULL, start_new_session=True
    ) as first:
        until(lambda: list(tmp_path.glob("*.checkpoint")) or first.poll() is not None, 400)
        os.killpg(first.pid, signal.SIGKILL)
    assert not out.exists()
    done = run(*command)
    assert done.returncode == 0, done.stderr
    assert "runs in 8-bit integers" in done.stdout + done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]
    assert b"site-packages" not in out.read_bytes()

    model, truth = Model(out, PelletCard), scene().truth
    assert "seed 1, 1200 steps" in model.card.trained_on
    found = measure(model, picture())
    partner = match(
        np.c_[found.outlines.centre_px, found.outlines.radius_px], np.c_[truth.centre_px, truth.outline_diameter_px / 2]
    )
    assert (partner >= 0).mean() > 0.9
    assert len(partner) > 0.8 * (truth.visible >= 0.5).sum()
    assert d50_mm(found) == pytest.approx(truth.sieve_size_mm(50), rel=0.06)


def test_a_seed_repeats_exactly(tmp_path):
    import torch
    from ferrosight_export.pellets import loss, network, samples
    from ferrosight_export.trainer import Budget, Task, train

    task = Task("test", network.StarNetwork, samples.batches, loss.star_losses)
    heads = [
        train(task, Budget(steps=4), seed, tmp_path / f"{name}.checkpoint", lambda *_: None)[0].head.weight
        for name, seed in (("a", 5), ("b", 5), ("c", 6))
    ]
    assert (torch.equal(heads[0], heads[1]), torch.equal(heads[0], heads[2])) == (True, False)


@pytest.mark.parametrize("shape", [(32, 16, 3, 3), (64, 16, 1, 1), (24, 40)])
def test_muon_moves_weights_as_pytorch_s_own_does(shape):
    import torch
    from ferrosight_export.optimiser import Muon

    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, theirs = start.clone(), start.flatten(1).clone()
    optimisers = Muon([ours], 0.1), torch.optim.Muon([theirs], 0.1, weight_decay=0.02, momentum=0.93)
    for _ in range(4):
        ours.grad = torch.randn(shape)
        theirs.grad = ours.grad.flatten(1)
        for optimiser in optimisers:
            optimiser.step()
    assert (ours.flatten(1) - theirs).norm() < 0.03 * (start.flatten(1) - theirs).norm()


def test_an_interrupted_run_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    from ferrosight_export import trainer
    from ferrosight_export.pellets import loss, network, samples

    def report(_, share_done, __):
        shares.append(share_done)
        if len(shares) == 3:
            raise InterruptedError

    monkeypatch.setattr(trainer, "_CHECKPOINT_EVERY_S", 0)
    task, shares = trainer.Task("test", network.StarNetwork, samples.batches, loss.star_losses), []
    with pytest.raises(InterruptedError):
        trainer.train(task, trainer.Budget(steps=4), 0, tmp_path / "a.checkpoint", report)
    trainer.train(task, trainer.Budget(steps=4), 0, tmp_path / "a.checkpoint", report)
    assert shares == [0.25, 0.5, 0.75, 0.75, 1]


@pytest.mark.parametrize("seed", range(12))
def test_targets_decode_to_the_outlines_in_the_mirrored_picture(seed):
    from ferrosight_export.pellets import samples

    made = scene(Bed(Material(ugly_share=0.6, joint_share=0.3), layers=0.25), (448, 448), mm_per_px=0.3)
    _, cover, targets = samples._sample(np.random.default_rng(seed), "sparse", made)
    ideal = np.zeros((maps.CHANNELS, targets.probability.size), np.float32)
    ideal[:, targets.cell], ideal[maps.SCORE] = targets.values.T, 10 * targets.probability.ravel() - 5
    painted = np.zeros((160, 160), np.uint8)
    for polygon in decode(ideal.reshape(-1, 40, 40), 0.5, 0.5).polygons_px:
        cv2.fillPoly(painted, [np.rint(16 * polygon).astype(np.int32)], 255, shift=4)
    inner = np.s_[7:-9, 7:-9]
    drawn = cv2.resize(painted, (40, 40), interpolation=cv2.INTER_AREA)[inner] / 255
    assert np.minimum(drawn, cover[0][inner]).sum() / np.maximum(drawn, cover[0][inner]).sum() > 0.82


def test_an_export_that_differs_is_refused_and_the_old_file_stays(tmp_path, model):
    import torch
    from ferrosight_export.exporter import ExportError, export

    class Fickle(torch.nn.Module):
        def forward(self, x):
            return (x + (1 if torch.compiler.is_exporting() else 2),)

    (out := tmp_path / "model.onnx").write_text("old")
    with pytest.raises(ExportError):
        export(Fickle(), model.card, [(torch.ones(2, 3),)], ({},), out)
    assert out.read_text() == "old"
