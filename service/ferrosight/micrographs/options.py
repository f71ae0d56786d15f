"""What a user says about a specimen's pictures."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

MOST_MEGAPIXELS, MOST_LEVELS = 150, 8


def _checked_box(text: str) -> str:
    if not re.fullmatch(r"\s*\d{1,6}([\s,]+\d{1,6}){3}\s*", text):
        raise ValueError("give four whole numbers of pixels: left,top,right,bottom")
    return text


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid")

    phases: int | None = Field(
        None, ge=2, le=MOST_LEVELS, description="With no model, the number of phases to split grey levels into (2)"
    )
    um_per_px: float | None = Field(None, ge=1e-5, le=1e4, description="The scale, in µm per pixel")
    strip_px: int = Field(0, ge=0, description="Height of a data strip at the bottom, which is left out, in pixels")
    leave_out: list[Annotated[str, AfterValidator(_checked_box)]] = Field(
        [], max_length=20, description="Boxes to leave out, such as a scale bar: left,top,right,bottom in pixels"
    )
    least_grain_px: int = Field(
        10, ge=1, description="Smaller specks count in fractions but not as grains; an area in pixels"
    )
    bits: Annotated[Literal[8, 10, 12, 14, 16], BeforeValidator(int)] | None = Field(
        None, description="Bits that the camera fills of a 16-bit picture; by default the least that holds its values"
    )

    @property
    def boxes_px(self) -> list[list[int]]:
        return [[int(number) for number in box.replace(",", " ").split()] for box in self.leave_out]
