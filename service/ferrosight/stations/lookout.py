"""Watch one camera's stream for layers, and remember the last of them across restarts."""

from pathlib import Path

from ferrosight.arrays import Array
from ferrosight.imaging.region import Polygon
from ferrosight.scrap.clear_view import Skip
from ferrosight.scrap.loads import LoadStatus, LoadSummary
from ferrosight.scrap.selection import Selection, SelectionSettings
from ferrosight.storage.array_file import ArrayFile


class Lookout:
    def __init__(self, settings: SelectionSettings, path: Path) -> None:
        self._file = ArrayFile(path)
        self._selection = Selection(settings, self._file.load())
        self._is_unassigned = False  # the last layer was taken while no load was open

    def see(self, taken_s: float, picture: Array, region_px: Polygon | None, load: LoadSummary | None) -> Skip | None:
        is_open = load is not None and load.status is LoadStatus.OPEN
        if is_open and self._is_unassigned:  # a truck stands before its ticket is entered, and its top layer matters
            self.take_again()
        skip = self._selection.see(taken_s, picture, region_px)
        self._is_unassigned = not is_open if skip is None else self._is_unassigned
        return skip

    def take_again(self) -> None:
        self._is_unassigned = False
        self._selection.forget()

    def save(self) -> None:
        self._file.save(self._selection.taken)
