"""What the analysis of a specimen gives, through every interface."""

from typing import Literal

from pydantic import BaseModel, Field

from ferrosight.micrographs.statistics import Fraction, Grains
from ferrosight.quality import Quality


class FieldResult(BaseModel):
    image: str = Field(description="The picture's name")
    quality: Quality = Field(description="`uncertain` if there are warnings")
    warnings: list[str] = Field(description="Why these numbers may be wrong, in words")
    unfamiliar: bool = Field(description="The picture is unlike those that the model was trained on")
    method: str = Field(description="How phases were told apart, in words")
    model: str | None = Field(description="The model's name and checksum; null for a split of grey levels")
    counted_px: int = Field(description="The area that was not left out, in pixels")
    fractions_pct: dict[str, float] = Field(description="Each phase's share of the counted area, %")
    grains: dict[str, Grains] = Field(description="Sizes and shapes, by phase")
    overlay: str | None = Field(None, description="The tinted picture as a data URL, if it was asked for")


class Specimen(BaseModel):
    field_count: int = Field(description="Number of different pictures")
    fractions: dict[str, Fraction] = Field(description="By phase")
    grains: dict[str, Grains] = Field(description="Sizes and shapes over all the fields, by phase")


class Analysis(BaseModel):
    quality: Quality = Field(description="`uncertain` if there are warnings")
    warnings: list[str] = Field(description="Why these numbers may be wrong, in words; those of the fields too")
    method: str = Field(description="How phases were told apart, in words")
    model: str | None = Field(description="The model's name and checksum; null for a split of grey levels")
    um_per_px: float | None = Field(description="The scale that was given, in µm per pixel")
    unit: Literal["um", "px"] = Field(description="The unit to show lengths in")
    colours: dict[str, str] = Field(description="Each phase's colour in maps and overlays, as #rrggbb")
    specimen: Specimen = Field(description="All the fields together")
    fields: list[FieldResult] = Field(description="One for each picture")
