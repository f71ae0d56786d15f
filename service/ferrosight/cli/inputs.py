"""What `rate` reads."""

from dataclasses import dataclass
from pathlib import Path

from ferrosight.archive.files import Failure, list_files
from ferrosight.arrays import Array

__all__ = ["Failure", "Item", "list_files"]


@dataclass(frozen=True)
class Item:
    path: Path
    picture: Array
