"""The superpixel paper's two classifiers, each with its search space and its export."""

import math
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from ferrosight.arrays import Array
from ferrosight.inference.card import PhasesCard
from ferrosight.micrographs.regions import CROP_PX
from optuna.trial import BaseTrial
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier
from torch import Tensor, nn
from torch.nn import functional

from ferrosight_export.exporter import export, write_checked
from ferrosight_export.masks.layers import conv_block
from ferrosight_export.optimiser import Optimiser
from ferrosight_export.trainer import apply

_BATCH = 32


class Classifier(Protocol):
    def __init__(self, trial: BaseTrial, seed: int) -> None: ...

    def fit(self, inputs: Array, classes: Array, class_count: int) -> None: ...

    def chances(self, inputs: Array) -> Array:
        """A row for each region and a column for each class."""

    def write(self, card: PhasesCard, examples: Array, path: Path) -> None: ...


class Forest:
    """The ranges are the paper's."""

    def __init__(self, trial: BaseTrial, seed: int) -> None:
        self._forest = RandomForestClassifier(
            n_estimators=trial.suggest_int("trees", 50, 200),
            max_depth=trial.suggest_int("depth", 5, 20),
            min_samples_split=trial.suggest_int("least_to_split", 2, 10),
            min_samples_leaf=trial.suggest_int("least_in_leaf", 1, 5),
            max_features=trial.suggest_int("features_per_split", 1, 5),
            class_weight="balanced",
            random_state=seed,
        )

    def fit(self, inputs: Array, classes: Array, class_count: int) -> None:
        self._forest.fit(inputs, classes)
        self._columns = np.eye(class_count, dtype=np.float32)[self._forest.classes_]  # a fold may lack a class

    def chances(self, inputs: Array) -> Array:
        return np.asarray(self._forest.predict_proba(inputs) @ self._columns)

    def write(self, card: PhasesCard, examples: Array, path: Path) -> None:
        model = to_onnx(self._forest, examples[:1], options={"zipmap": False})
        del model.graph.output[0]  # the likeliest class, which is found after tiles have been blended
        write_checked(model, card, [([part], [self.chances(part)]) for part in (examples, examples[:1])], path)


class _RegionNetwork(nn.Module):
    """It averages over the region alone: the paper's networks learnt the shapes of outlines, and failed on new ones."""

    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.features = nn.Sequential(conv_block(3, 16, stride=2), conv_block(16, 32, stride=2), conv_block(32, 32))
        self.head = nn.Linear(32, class_count)

    def logits(self, crops: Tensor) -> Tensor:
        levels = crops.permute(0, 3, 1, 2).to(torch.float32) / 255
        features, inside = self.features(4 * levels[:, :3] - 2), functional.avg_pool2d(levels[:, 3:], 4) + 1e-4
        logits: Tensor = self.head((features * inside).sum((2, 3)) / inside.sum((2, 3)))
        return logits

    def forward(self, crops: Tensor) -> tuple[Tensor]:
        return (self.logits(crops).softmax(1),)


class SmallCnn:
    """Steps stand in for the paper's epochs, so that a trial's time does not grow with the number of regions."""

    def __init__(self, trial: BaseTrial, seed: int) -> None:
        self._pace = trial.suggest_float("pace", 0.2, 3, log=True)
        self._steps, self._seed = trial.suggest_int("steps", 60, 400, log=True), seed

    def fit(self, inputs: Array, classes: Array, class_count: int) -> None:
        torch.manual_seed(self._seed)
        torch.set_num_threads(1)  # the batches are too small to share out
        self._network, rng = _RegionNetwork(class_count), np.random.default_rng(self._seed)
        optimiser, chances = (
            Optimiser(self._network, with_muon=False, pretrained_rate=0, float16=False),
            1 / np.bincount(classes)[classes],
        )
        for step, chosen in enumerate(rng.choice(len(inputs), (self._steps, _BATCH), p=chances / chances.sum())):
            turned = np.rot90(inputs[chosen], step, (1, 2))[:, :: 1 if step % 8 < 4 else -1]
            logits = self._network.logits(torch.from_numpy(turned.copy()))
            loss = functional.cross_entropy(logits, torch.from_numpy(classes[chosen]))
            optimiser.step(loss, self._pace * (1 - step / self._steps))
        self._network.eval()

    def chances(self, inputs: Array) -> Array:
        parts = np.array_split(inputs, math.ceil(len(inputs) / _BATCH))
        return np.concatenate([apply(self._network, part) for part in parts])

    def write(self, card: PhasesCard, examples: Array, path: Path) -> None:
        cases = [(torch.from_numpy(np.resize(examples, (count, CROP_PX, CROP_PX, 4))),) for count in (5, 1)]
        export(self._network, card, cases, ({0: torch.export.Dim("regions")},), path)
