"""The card that every model carries in its ONNX metadata."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

METADATA_KEY = "ferrosight.card"


class ModelCard(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: Literal[1] = 1
    task: Literal["pellets"]
    classes: tuple[str, ...]
    working_mm_per_px: float = Field(gt=0, description="Pictures are rescaled to this")
    luminance_window_px: float = Field(gt=0, description="L* is brought to mean 0 and spread 1 over this reach")
    candidate_threshold: float = Field(gt=0, lt=1, description="Object probability that earns a second look")
    score_threshold: float = Field(gt=0, lt=1, description="Score of the second look from which a whole pellet is kept")
    overlap_threshold: float = Field(gt=0, lt=1, description="IoU from which two outlines are one pellet")
    trained_on: str
    scores: dict[str, float] = Field(default_factory=dict)
