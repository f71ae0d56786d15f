"""Watch one camera's stream for layers, and for signs that it misses some. The last layers outlast a restart."""

import math
from pathlib import Path

from ferrosight.arrays import Array
from ferrosight.imaging.region import Polygon
from ferrosight.quality import Reason
from ferrosight.scrap.clear_view import Skip
from ferrosight.scrap.loads import LoadStatus, LoadSummary
from ferrosight.scrap.selection import Selection, SelectionSettings
from ferrosight.storage.array_file import ArrayFile

_LONGEST_IDENTICAL_S = 90  # H.264 repeats a still scene too, but only until its next key frame


class Lookout:
    def __init__(self, settings: SelectionSettings, path: Path) -> None:
        self.has_gap = False  # the open load may have lost a lift
        self._settings, self._file = settings, ArrayFile(path)
        self._selection = Selection(settings, self._file.load())
        self._is_unassigned = False  # the last layer was taken while no load was open
        self._load_id: int | None = None
        self._opened_s = self._rested_s = self._layer_s = -math.inf
        self._has_layers = self._seemed_emptied = False  # the open load

    def see(
        self, taken_s: float, picture: Array, region_px: Polygon | None, load: LoadSummary | None
    ) -> tuple[Skip | Reason | None, list[Array]]:
        """Why this frame is no layer, and the pictures that now become layers."""
        selection, load_id = self._selection, load.id if load and load.status is LoadStatus.OPEN else None
        if load_id != self._load_id:
            self._load_id, self.has_gap = load_id, False
            self._opened_s = self._rested_s = self._layer_s = taken_s
            self._has_layers = self._seemed_emptied = False
            selection.held = None  # it is not this load's, unless it is still in view
        if load_id and self._is_unassigned:  # a truck stands before its ticket is entered, and its top layer matters
            self.take_again()
        skip, layers = selection.see(taken_s, picture, region_px)
        if layers:
            self._is_unassigned = not load_id
            self._layer_s = taken_s if skip is None else self._layer_s
            # Nothing lies under a floor: that was smooth or sparse cargo, or this is another vehicle.
            self.has_gap |= self._seemed_emptied
            self._has_layers = bool(load_id)
        self._seemed_emptied |= self._has_layers and skip is Skip.EMPTY
        if skip is not Skip.MOVING:
            self._rested_s = taken_s
        self.has_gap |= selection.stillness.jumped_s > self._opened_s
        self.has_gap |= taken_s - self._rested_s > self._settings.longest_lift_s
        return Reason.NOT_MOVING if skip not in (Skip.BLACK, Skip.WHITE) and self._is_frozen(taken_s) else skip, layers

    def saw_all_of(self, load_id: int) -> bool:
        """A live camera sees the last layer go, which a frozen one cannot, however its frames differ."""
        saw_it_go = self._selection.stillness.since_s > self._layer_s
        return load_id == self._load_id and saw_it_go and not self.has_gap and self._selection.held is None

    def take_again(self) -> None:
        self._is_unassigned = False
        self._selection.forget()

    def save(self) -> None:
        self._file.save(self._selection.taken)

    def _is_frozen(self, now_s: float) -> bool:
        stillness = self._selection.stillness
        idle_s = now_s - max(stillness.since_s, self._opened_s) if self._load_id else 0
        return now_s - stillness.identical_since_s > _LONGEST_IDENTICAL_S or idle_s > self._settings.longest_rest_s
