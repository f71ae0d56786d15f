"""A bay's readings: its load as the yard has it, and whether its cameras can take layers."""

import math
from typing import Any

from ferrosight.config.source import SourceConfig
from ferrosight.faults import Fault
from ferrosight.quality import Quality, Reason, quality_of
from ferrosight.scrap.clear_view import Skip
from ferrosight.scrap.loads import BaySummary
from ferrosight.stations.bay_setup import ScrapSetup
from ferrosight.stations.feed import Feed
from ferrosight.stations.publisher import Publisher
from ferrosight.stations.reading import BayReading
from ferrosight.stations.site import Site
from ferrosight.stations.supervisor import CameraState
from ferrosight.stations.yard import Yard

Outcome = Skip | Reason | None  # why a frame was no layer
BayFeed = Feed[Outcome, BayReading]
_FAULTS: dict[Outcome, Reason] = {
    Skip.BLACK: Reason.BLACK,
    Skip.WHITE: Reason.WHITE,
    Skip.BLURRED: Reason.BLURRED,  # at rest, so it is the lens
    Reason.NOT_MOVING: Reason.NOT_MOVING,
    Reason.WRONG_RESOLUTION: Reason.WRONG_RESOLUTION,
}


def max_age_s(source: SourceConfig) -> float:
    """A source that sends a picture now and then may rest for days between loads."""
    return source.longest_silence_s(math.inf)


class BayPublisher(Publisher[ScrapSetup, BayReading]):
    def __init__(
        self,
        station: str,
        setup: ScrapSetup,
        revision: int,
        site: Site,
        feeds: list[BayFeed],
        recording: Fault,
        yard: Yard,
    ) -> None:
        super().__init__(station, setup, revision, site, [*(feed.fault for feed in feeds), recording])
        self._feeds, self._recording, self._yard = feeds, recording, yard

    def _reason(self, now_s: float) -> Reason | None:
        """The worst of the cameras': a wagon that is half seen is not inspected."""
        reasons = [Reason.NOT_RECORDING if self._recording.message else None]
        reasons += [_camera_reason(feed, now_s) for feed in self._feeds]
        return max(reasons, key=lambda reason: list(Quality).index(quality_of(reason)))

    def _age_s(self, now_s: float) -> float | None:
        return min((last.age_s for feed in self._feeds if (last := feed.last)), default=None)

    def _state(self, reason: Reason | None, now_s: float) -> dict[str, Any]:
        return dict(self._yard.summary(self._station))

    def _state_of(self, reading: BayReading) -> dict[str, Any]:
        return {field: getattr(reading, field) for field in BaySummary.model_fields}

    def _compose(self, head: dict[str, Any], now_s: float) -> BayReading:
        return BayReading(**head, **self._state(head["reason"], now_s), age_s=self._age_s(now_s))


def _camera_reason(feed: BayFeed, now_s: float) -> Reason | None:
    source, last = feed.config, feed.last
    if not source.runs_free and feed.supervisor and feed.supervisor.state(math.inf) is CameraState.CRASHED:
        return Reason.CAMERA_LOST
    if last is None:
        return Reason.STARTING if source.runs_free else None
    overdue_s = now_s - last.taken_s - max_age_s(source)
    if overdue_s > source.hold_s:
        return Reason.CAMERA_LOST
    fault = _FAULTS.get(last.result)
    return Reason.CAMERA_LATE if overdue_s > 0 and quality_of(fault) is not Quality.BAD else fault
