"""What an evaluation finds, and its page."""

from dataclasses import dataclass, field

from ferrosight import pages
from ferrosight.arrays import Array

WORST_SHOWN = 6
Table = dict[str, dict[str, float]]  # by row, then by column

_TITLES = {
    "ac_pct": "AC: right / (right + missed + false), %",
    "precision_pct": "Precision by pixel, %",
    "recall_pct": "Recall by pixel, %",
    "mask_iou_pct": "Mask IoU, %",
    "pellet_size_error_pct": "Size error of a whole pellet, %",
    "mean_size_bias_pct": "Mean size, found less drawn, %",
    "miou_pct": "mIoU, %",
    "mpa_pct": "mPA, %",
    "accuracy_pct": "Pixel accuracy, %",
}


@dataclass(frozen=True)
class Shown:
    name: str
    pictures: dict[str, Array]  # by caption


@dataclass(frozen=True)
class Evaluation:
    pictures: str
    models: dict[str, str]  # what each was trained on, by name
    scores: Table  # by model
    worst: list[Shown]
    legend: str
    warnings: list[str]
    tables: dict[str, Table] = field(default_factory=dict)

    def rows(self) -> Table:
        """By score, then by model."""
        keys = dict.fromkeys(key for scores in self.scores.values() for key in scores)
        return {_title(key): {name: each[key] for name, each in self.scores.items() if key in each} for key in keys}

    def html(self) -> str:
        return pages.render(__package__, "evaluation.html", it=self, data_url=pages.data_url, title_of=_title)


def _title(key: str) -> str:
    return _TITLES.get(key) or key.replace("_f1_pct", ": F1, %").replace("_iou_pct", ": IoU, %")
