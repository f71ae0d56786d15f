"""Process alarms. Each clears at a milder level than it is raised at, so that it does not chatter."""

import math
from enum import StrEnum

from pydantic import BaseModel, ConfigDict, Field

from ferrosight.pellets.distribution import Distribution

_LUMP_HOLD_S = 10.0  # long enough for a PLC or a scrape to see a lump that was in one frame
_LUMP_CLEARS_AT, _CHANGE_CLEARS_AT, _ON_SIZE_HYSTERESIS_PCT = 0.9, 0.7, 2.0


class Alarm(StrEnum):
    OVERSIZE_LUMP = "oversize_lump"
    ON_SIZE_LOW = "on_size_low"
    D50_DRIFTING = "d50_drifting"
    DEFECTS_RISING = "defects_rising"


class AlarmLimits(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    lump_mm: float = Field(30, ge=10, le=200, description="One pellet this large is a lump, mm")
    on_size_pct: float = Field(80, ge=0, le=100, description="A lower on-size share is low, %")
    d50_target_mm: float | None = Field(None, ge=1, le=75, description="By default D50's own running mean, mm")
    d50_drift_mm: float = Field(1, gt=0, le=75, description="D50 this far from its target is drifting, mm")
    defects_rise_pct: float = Field(5, gt=0, le=100, description="Ugly and joint mass over its running mean, points")
    baseline_s: float = Field(3600, ge=10, le=1e7, description="Time constant of those running means, s")


class Alarms:
    """Times are passed in, from any monotonic clock. Feed it only what is of good quality."""

    def __init__(self, limits: AlarmLimits) -> None:
        self._limits = limits
        self._raised: set[Alarm] = set()
        self._lump_seen_s = -math.inf
        self._usual_d50_mm = self._usual_defects_pct = 0.0
        self._learnt_s, self._last_s = 0.0, math.inf

    def active(self, time_s: float) -> list[Alarm]:
        has_lump = time_s - self._lump_seen_s <= _LUMP_HOLD_S
        return [alarm for alarm in Alarm if alarm in self._raised or (alarm is Alarm.OVERSIZE_LUMP and has_lump)]

    def see_frame(self, time_s: float, largest_mm: float) -> None:
        is_raised = Alarm.OVERSIZE_LUMP in self.active(time_s)
        if largest_mm >= self._limits.lump_mm * (_LUMP_CLEARS_AT if is_raised else 1):
            self._lump_seen_s = time_s

    def see_window(self, time_s: float, window: Distribution) -> None:
        limits, defects_pct = self._limits, window.class_pct.get("ugly", 0) + window.class_pct.get("joint", 0)
        self._learn(time_s, window.d50_mm, defects_pct)
        drift = abs(window.d50_mm - (limits.d50_target_mm or self._usual_d50_mm)) / limits.d50_drift_mm
        rise = (defects_pct - self._usual_defects_pct) / limits.defects_rise_pct
        shortfall_pct = limits.on_size_pct - window.on_size_pct
        for alarm, is_bad, is_well in (
            (
                Alarm.ON_SIZE_LOW,
                shortfall_pct > 0,
                shortfall_pct <= -min(_ON_SIZE_HYSTERESIS_PCT, 100 - limits.on_size_pct),
            ),
            (Alarm.D50_DRIFTING, drift >= 1, drift < _CHANGE_CLEARS_AT),
            (Alarm.DEFECTS_RISING, rise >= 1, rise < _CHANGE_CLEARS_AT),
        ):
            if is_bad:
                self._raised.add(alarm)
            elif is_well:
                self._raised.discard(alarm)

    def suspend(self) -> None:
        """While nothing is measured, no alarm stands and the running means do not age."""
        self._raised.clear()
        self._last_s = math.inf

    def _learn(self, time_s: float, d50_mm: float, defects_pct: float) -> None:
        """A plain mean until `baseline_s` has passed, and an exponential one from then on."""
        step_s = max(time_s - self._last_s, 1e-3)
        self._learnt_s, self._last_s = self._learnt_s + step_s, time_s
        weight = min(1, step_s / min(self._learnt_s, self._limits.baseline_s))
        self._usual_d50_mm += weight * (d50_mm - self._usual_d50_mm)
        self._usual_defects_pct += weight * (defects_pct - self._usual_defects_pct)
