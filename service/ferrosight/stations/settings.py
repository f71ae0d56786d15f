"""A station's scale, region and model: from the file if it names them, else from the API, else by default."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from ferrosight.arrays import Array
from ferrosight.imaging.calibration import Calibration
from ferrosight.imaging.region import Polygon, lies_within
from ferrosight.scrap.loads import MAIN_CAMERA
from ferrosight.storage.settings import Change

Changes = Mapping[str, Change]  # the last of each stored key


class Key(StrEnum):
    SCALE = "scale"
    REGION = "region"
    MODEL = "model"

    def stored(self, camera: str = MAIN_CAMERA) -> str:
        return self.value if camera == MAIN_CAMERA or self is Key.MODEL else f"{self}:{camera}"


class SetBy(StrEnum):
    FILE = "file"
    API = "api"
    DEFAULT = "default"


class Setting[ValueT](BaseModel):
    model_config = ConfigDict(frozen=True)

    value: ValueT | None = Field(description="Null when there is none")
    set_by: SetBy = Field(description="Where the value comes from")
    locked: bool = Field(False, description="True when the file sets it, so that the API cannot")
    time: datetime | None = Field(None, description="When the API set it, UTC")

    @classmethod
    def choose(cls, in_file: Any, change: Change | None, default: Any = None) -> Setting[ValueT]:
        if in_file is not None:
            return cls(value=in_file, set_by=SetBy.FILE, locked=True)
        if change and change.value is not None:
            return cls(value=change.value, set_by=SetBy.API, time=change.time)
        return cls(value=default, set_by=SetBy.DEFAULT)


class Uploaded(BaseModel):
    """A model in the data folder. Its file is named by its hash, never by what the user called it."""

    model_config = ConfigDict(frozen=True)

    name: str
    sha256: str

    def path(self, data_dir: Path) -> Path:
        return data_dir / "models" / f"{self.sha256}.onnx"


ModelSetting = Setting[Uploaded | Path]


@dataclass(frozen=True)
class View:
    """What is set for one camera."""

    scale: Setting[Calibration]
    region: Setting[Polygon]

    @classmethod
    def choose(
        cls,
        camera: str,
        changes: Changes,
        scale: Calibration | None,
        region_px: Polygon | None,
        default_scale: Calibration | None = None,
    ) -> View:
        """`scale` and `region_px` are the file's."""
        return cls(
            Setting[Calibration].choose(scale, changes.get(Key.SCALE.stored(camera)), default_scale),
            Setting[Polygon].choose(region_px, changes.get(Key.REGION.stored(camera))),
        )

    @property
    def mm_per_px(self) -> float | None:
        return self.scale.value.mm_per_px if self.scale.value else None

    @property
    def region_px(self) -> Polygon | None:
        return self.region.value

    @property
    def size_px(self) -> tuple[int, int] | None:
        """The resolution that the scale was set for."""
        return self.scale.value.size_px if self.scale.value else None

    def fits(self, picture: Array, region_px: Polygon | None) -> bool:
        size_px = (picture.shape[1], picture.shape[0])
        return self.size_px in (None, size_px) and lies_within(region_px, size_px)
