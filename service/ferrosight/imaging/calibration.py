"""How many millimetres a pixel is."""

from pathlib import Path
from typing import Annotated, Literal, Self

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from ferrosight.arrays import Array
from ferrosight.errors import InputError, first_problem

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Perspective(_Strict):
    """A pinhole camera with radial distortion, and the bed's plane as that camera sees it."""

    focal_px: Positive = Field(description="Focal length, px")
    axis_px: tuple[float, float] = Field(description="Where the optical axis meets the picture, px")
    distortion: tuple[float, float] = Field(description="k1 and k2, ratio")
    bed_normal: tuple[float, float, float] = Field(description="A unit vector in the camera's frame")
    bed_distance_mm: Positive = Field(description="Along that normal, mm")

    def mm_per_px_at(self, points_px: Array) -> Array:
        """The scale for a ball. A tilt foreshortens the bed but not a ball on it, so nothing is rectified:
        a ball's size is its range times the angle that it fills."""
        matrix = np.array([[self.focal_px, 0, self.axis_px[0]], [0, self.focal_px, self.axis_px[1]], [0, 0, 1]])
        nearby_px = (points_px + np.array([[0, 0], [1, 0], [0, 1]])[:, None]).reshape(-1, 1, 2).astype(float)
        here, right, below = cv2.undistortPoints(nearby_px, matrix, np.r_[self.distortion, 0, 0]).reshape(3, -1, 2)
        pixel_area = np.abs(np.linalg.det(np.stack([right - here, below - here], axis=1)))
        ray = np.c_[here, np.ones(len(here))]
        length = np.linalg.norm(ray, axis=1)
        range_mm = self.bed_distance_mm * length / (ray @ self.bed_normal).clip(1e-3)
        scale: Array = range_mm * np.sqrt(pixel_area / length**3)
        return scale


class Calibration(_Strict):
    format_version: Literal[1] = Field(1, description="Of the calibration file, count")
    mm_per_px: Positive = Field(description="At the bed's surface, in the middle of the picture, mm/px")
    size_px: tuple[PositiveInt, PositiveInt] | None = Field(None, description="The only resolution it holds for, px")
    distance_mm: Positive | None = Field(None, description="From the lens to the bed, mm")
    perspective: Perspective | None = Field(None, description="From a printed board")

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_text("utf-8-sig", errors="replace"))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        except ValidationError as error:
            raise InputError(f"{path}: not a calibration file ({first_problem(error)})") from error

    @classmethod
    def from_two_points(
        cls, ends_px: Array, length_mm: float, size_px: tuple[int, int], distance_mm: float | None
    ) -> Self:
        if ((ends_px < -0.5) | (ends_px > size_px)).any():
            raise InputError(f"a point lies outside the picture, which is {size_px[0]}×{size_px[1]} pixels")
        length_px = float(np.linalg.norm(ends_px[1] - ends_px[0]))
        if length_px < 50:
            raise InputError(f"the points are {length_px:.0f} px apart; under 50, one pixel off is over 2% in size")
        return cls(mm_per_px=length_mm / length_px, size_px=size_px, distance_mm=distance_mm)

    def fits(self, size_px: tuple[int, int]) -> bool:
        return self.size_px in (None, size_px)

    def mm_per_px_at(self, points_px: Array) -> Array:
        if self.perspective is None or not len(points_px):
            return np.full(len(points_px), self.mm_per_px)
        return self.perspective.mm_per_px_at(points_px)


def bed_height_error_pct(distance_mm: float, rise_mm: float) -> float:
    """How much too large pellets read when the bed is `rise_mm` higher than it was at calibration."""
    return 100 * rise_mm / (distance_mm - rise_mm)
