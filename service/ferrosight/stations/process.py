"""What a pellet station makes of its frames over time: windows, stillness and alarms. Times are passed in."""

import math
from dataclasses import dataclass

import numpy as np

from ferrosight.pellets.alarms import AlarmLimits, Alarms
from ferrosight.pellets.analyser import Measurement
from ferrosight.pellets.repeats import Sighting, crawled_mm, follow
from ferrosight.pellets.tally import Tally
from ferrosight.pellets.window import Window
from ferrosight.quality import Quality, Reason, quality_of

_STILL_MM = 0.5  # several times the noise of the median pellet's position
_SURE_LUMP_SCORE = 0.8


@dataclass(frozen=True)
class Timing:
    window_s: float
    max_age_s: float
    hold_s: float
    still_s: float
    patience_s: float  # a poor frame changes nothing while the last good one is younger than this


class Process:
    def __init__(self, timing: Timing, min_pellets: int, limits: AlarmLimits) -> None:
        self._timing, self._min_pellets = timing, min_pellets
        # Doubtful frames are pooled apart, so that they never taint a reading that says `good`.
        self._windows = {quality: Window(timing.window_s) for quality in (Quality.GOOD, Quality.UNCERTAIN)}
        self._unstored: dict[Quality, Tally] = {}
        self._sighting: Sighting | None = None
        self._resting: tuple[float, Sighting] | None = None
        self._good_s = -math.inf
        self._reason: Reason | None = Reason.STARTING
        self.alarms = Alarms(limits)
        self.taken_s: float | None = None  # of the newest frame that counts

    def add(self, taken_s: float, measurement: Measurement, mm_per_px: float, is_knocked: bool) -> bool:
        """Whether the frame counts. `mm_per_px` only has to be roughly right."""
        reason, counted = measurement.reason, measurement.counted
        if measurement.quality is not Quality.BAD:
            self._sighting = follow(self._sighting, *measurement.landmarks(mm_per_px))
            if self._is_still(taken_s, self._sighting):
                reason = Reason.NOT_MOVING
                for window in self._windows.values():
                    window.clear()
            elif is_knocked:
                reason = Reason.CAMERA_MOVED
        quality = quality_of(reason)
        if quality is not Quality.BAD:
            assert self._sighting is not None
            share = self._windows[quality].add(taken_s, measurement.tally, self._sighting.times_seen)
            self._unstored[quality] = self._unstored.get(quality, Tally()) + share
        if quality is Quality.GOOD:
            self._good_s = taken_s
            is_sure = measurement.outlines.score >= _SURE_LUMP_SCORE
            self.alarms.see_frame(taken_s, float(np.max(measurement.diameter_mm[counted & is_sure], initial=0)))
        elif taken_s - self._good_s < self._timing.patience_s and reason is not Reason.NOT_MOVING:
            return False
        self._reason, self.taken_s = reason, taken_s
        return True

    def reason(self, now_s: float) -> Reason | None:
        overdue_s = now_s - (self.taken_s or now_s) - self._timing.max_age_s
        if overdue_s > self._timing.hold_s:
            return Reason.CAMERA_LOST
        if overdue_s > 0 and quality_of(self._reason) is not Quality.BAD:
            return Reason.CAMERA_LATE
        if self._reason is None and self._windows[Quality.GOOD].count < self._min_pellets:
            return Reason.FEW_PELLETS
        return self._reason

    @property
    def is_moving(self) -> bool:
        sighting = self._sighting
        return sighting is not None and (sighting.moved_mm is None or sighting.moved_mm >= _STILL_MM)

    def pooled(self) -> Tally:
        window = self._windows.get(quality_of(self._reason))
        return window.pooled() if window else Tally()

    def take_unstored(self) -> tuple[Quality, Tally] | None:
        """The frames since the last call: the good ones or, if there were none, the doubtful ones."""
        unstored, self._unstored = self._unstored, {}
        return next(((quality, unstored[quality]) for quality in self._windows if quality in unstored), None)

    def _is_still(self, taken_s: float, now: Sighting) -> bool:
        """Pellets are compared, not pixels: noise makes a frozen picture differ, and H.264 a live one repeat."""
        moved_mm = now.moved_mm
        if self._resting and moved_mm is not None and moved_mm < _STILL_MM:  # a crawl adds up
            moved_mm = crawled_mm(self._resting[1], now)
        if not self._resting or moved_mm is None or moved_mm >= _STILL_MM:
            self._resting = (taken_s, now)
        return taken_s - self._resting[0] >= self._timing.still_s
