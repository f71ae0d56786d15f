"""From a stream of frames, one still and clear frame for each lift of the magnet. Times are passed in."""

from pydantic import BaseModel, ConfigDict, Field


class SelectionSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    still_s: float = Field(1, ge=0, le=600, description="The view must rest for this long, s")
    least_change_pct: float = Field(3, gt=0, le=100, description="Less of the region is new in a repeat, %")
