"""Pool the frames of the last so many seconds."""

from collections import Counter, deque
from dataclasses import dataclass, field, replace

import numpy as np

from ferrosight.arrays import Array
from ferrosight.pellets.tally import Tally

_MOST_SLICES = 60  # frames are pooled in slices, so that a long window costs no more than a short one


@dataclass
class _Slice:
    began_s: float
    carried: int  # pellets of its first frame that the frame before had shown
    tally: Tally = field(default_factory=Tally)
    frames: int = 0
    times_seen: Counter[int] = field(default_factory=Counter)


class Window:
    """Times are passed in, from any monotonic clock."""

    def __init__(self, length_s: float) -> None:
        self._length_s = length_s
        self._slices: deque[_Slice] = deque()

    def add(self, time_s: float, tally: Tally, times_seen: Array) -> Tally:
        """`times_seen` says of each pellet in how many frames in a row it has been counted.

        Returns the frame as it adds to an unbroken run of frames, which is how history keeps it.
        """
        new_count = int((times_seen == 1).sum())
        if not self._slices or time_s - self._slices[-1].began_s >= self._length_s / _MOST_SLICES:
            self._slices.append(_Slice(time_s, carried=tally.count - new_count))
        latest = self._slices[-1]
        latest.tally += replace(tally, new_count=new_count)
        latest.frames += 1
        latest.times_seen.update(
            dict(zip(*(a.tolist() for a in np.unique(times_seen, return_counts=True)), strict=True))
        )
        while time_s - self._slices[0].began_s > self._length_s:
            self._slices.popleft()
        repeats = float(np.mean(2 * times_seen - 1)) if len(times_seen) else 1
        return replace(tally, new_count=new_count, mass_variance=tally.mass_variance * repeats)

    @property
    def count(self) -> int:
        """Different pellets."""
        return self._slices[0].carried + sum(part.tally.new_count for part in self._slices) if self._slices else 0

    def clear(self) -> None:
        self._slices.clear()

    def pooled(self) -> Tally:
        """Every sighting is pooled, which averages out measuring noise. But m sightings of one pellet add m² to
        the variance, not m; so the m-th adds 2m - 1."""
        total, frames_before = Tally(), 0
        for part in self._slices:
            in_window = frames_before + (part.frames + 1) / 2  # sightings from before the window do not count
            repeats = sum(count * (2 * min(seen, in_window) - 1) for seen, count in part.times_seen.items())
            total += replace(part.tally, mass_variance=part.tally.mass_variance * repeats / max(1, part.tally.count))
            frames_before += part.frames
        return replace(total, new_count=self.count)
