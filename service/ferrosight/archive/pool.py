"""Many pictures as one sample."""

import math
from collections import Counter

from ferrosight.archive.result import PelletResult
from ferrosight.arrays import Array
from ferrosight.pellets.repeats import Sighting, follow
from ferrosight.pellets.tally import Tally
from ferrosight.pellets.window import Window
from ferrosight.quality import Quality, Reason, quality_of


class Pool:
    """Pictures of good quality or, only if there are none, doubtful ones."""

    def __init__(self) -> None:
        self.reasons = Counter[Reason | None]()
        self._windows = {quality: Window(math.inf) for quality in Quality}
        self._sighting: Sighting | None = None

    def add(self, result: PelletResult, times_seen: Array | None = None) -> Array:
        """Returns in how many pictures in a row each pellet has been. Another pool can take that, and save the work."""
        if times_seen is None:
            self._sighting = follow(self._sighting, *result.landmarks)
            times_seen = self._sighting.times_seen
        self._windows[result.quality].add(0, Tally.from_bytes(result.packed_tally), times_seen)
        self.reasons[result.reason] += 1
        return times_seen

    @property
    def reason(self) -> Reason | None:
        """The commonest among the pictures that are used."""
        return min(
            self.reasons,
            key=lambda reason: (list(Quality).index(quality_of(reason)), -self.reasons[reason]),
            default=Reason.EMPTY,
        )

    @property
    def quality(self) -> Quality:
        return quality_of(self.reason)

    @property
    def used(self) -> int:
        quality = self.quality
        return sum(count for reason, count in self.reasons.items() if quality_of(reason) is quality)

    @property
    def tally(self) -> Tally:
        return self._windows[self.quality].pooled()
