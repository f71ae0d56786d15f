"""The card that every model carries in its ONNX metadata."""

from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

METADATA_KEY = "ferrosight.card"


class Card(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
    purpose: ClassVar[str] = "any task"

    format_version: Literal[1] = 1
    task: str
    classes: tuple[str, ...] = Field(min_length=1)
    network: str = Field(description="As 'ferrosight train --network' names it")
    trained_on: str
    simulated_only: bool = Field(False, description="It has seen no real picture")
    learnt_pictures: tuple[str, ...] = Field((), repr=False, description="Hashes, so that none is scored on by mistake")
    scores: dict[str, float] = Field(default_factory=dict, description="On pictures that were kept out of training")


class PelletCard(Card):
    purpose: ClassVar[str] = "pellets"

    task: Literal["pellets"] = "pellets"
    working_mm_per_px: float = Field(gt=0, description="Pictures are rescaled to this")
    luminance_window_px: float = Field(gt=0, description="L* is brought to mean 0 and spread 1 over this reach")
    candidate_threshold: float = Field(gt=0, lt=1, description="Object probability that earns a second look")
    score_threshold: float = Field(gt=0, lt=1, description="Score of the second look from which a whole pellet is kept")
    overlap_threshold: float = Field(gt=0, lt=1, description="IoU from which two outlines are one pellet")


class Looks(BaseModel):
    """Colour and texture of the training pictures, to notice one that is unlike them all."""

    signatures: list[list[float]] = Field(min_length=1, repr=False)
    limit: float


class Regions(BaseModel):
    """How a micrograph is cut into regions for a classifier."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["slic", "felzenszwalb", "watershed"]
    area_px: int = Field(ge=16, description="Of a SLIC or watershed region; the least of a Felzenszwalb one")
    compactness: float = Field(gt=0, description="For Felzenszwalb, its scale")
    sigma_px: float = Field(ge=0)
    bins: int = Field(ge=2, le=256, description="Of the forest's grey-level histogram")


class MaskCard(Card):
    """A model that gives each pixel a class."""

    without: tuple[str, ...] = Field((), description="Parts of the network or loss that are switched off")
    working_mm_per_px: float | None = Field(None, gt=0, description="Pictures of a known scale are rescaled to this")
    shrink: Literal[1, 2, 4] = Field(1, description="The network looks at a picture this many times smaller")
    looks: Looks


class ScrapCard(MaskCard):
    purpose: ClassVar[str] = "scrap"

    task: Literal["scrap"] = "scrap"


class PhasesCard(MaskCard):
    purpose: ClassVar[str] = "phases"

    task: Literal["phases"] = "phases"
    regions: Regions | None = Field(None, description="For a classifier of regions, in place of a network of pixels")


class GradesCard(Card):
    purpose: ClassVar[str] = "grades"

    task: Literal["grades"] = "grades"
    side_px: int = Field(gt=0, description="Each view of a picture is resized to this square")
    least_confidence: float = Field(ge=0, le=1, description="A less sure picture goes to review")
    least_likeness: float = Field(description="So does one that is less like its nearest training pictures")


ANY_CARD: TypeAdapter[Card] = TypeAdapter(
    Annotated[PelletCard | ScrapCard | PhasesCard | GradesCard, Field(discriminator="task")]
)
