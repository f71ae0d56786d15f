"""What the yard knows of one bay: its set-up, its open load, and the summary that outputs show."""

from collections.abc import Callable
from dataclasses import dataclass, field
from sqlite3 import Connection
from threading import BoundedSemaphore, RLock

from ferrosight.config.scrap import YardConfig
from ferrosight.imaging.region import Polygon
from ferrosight.scrap.findings import Hazard, HazardCheck
from ferrosight.scrap.ledger import Ledger
from ferrosight.scrap.loads import (
    MAIN_CAMERA,
    BaySummary,
)
from ferrosight.scrap.rating import Rater, ScrapModel
from ferrosight.scrap.verdict import alarms_in
from ferrosight.stations.inbox import MOST_QUEUED
from ferrosight.storage import loads as stored

View = tuple[Polygon | None, float | None]  # a camera's region and its mm_per_px


@dataclass(frozen=True)
class BaySetup:
    config: YardConfig = field(default_factory=YardConfig)
    model: ScrapModel | None = None
    region: Polygon | None = None
    mm_per_px: float | None = None
    simulated: bool = False
    on_change: Callable[[], object] = lambda: None
    wait_for_layers: Callable[[], None] = lambda: None
    saw_all_of: Callable[[int], bool] = lambda _: True  # asked of the bay's streams when a load closes
    cameras: dict[str, View] = field(default_factory=dict)  # besides the main one
    sizes_px: dict[str, tuple[int, int] | None] = field(default_factory=dict)  # that each camera's scale holds for

    @property
    def rater(self) -> Rater:
        return Rater(self.model, self.config.rules, self.config.multi_scale == "yes")

    def view(self, camera: str) -> View:
        return (self.region, self.mm_per_px) if camera == MAIN_CAMERA else self.cameras.get(camera, (None, None))


class BayState:
    def __init__(self, name: str, setup: BaySetup) -> None:
        self.name, self.setup = name, setup
        # Held while a layer is rated too, so that closing waits for it.
        self.lock, self.uploads = RLock(), BoundedSemaphore(MOST_QUEUED)
        self.summary = BaySummary()
        self.open_load: Ledger | None = None

    def refresh(self, connection: Connection) -> tuple[BaySummary, Ledger | None]:
        last, newest = stored.last_load(connection, self.name), stored.newest_layer(connection, self.name)
        waiting = stored.unassigned(connection, self.name)
        seen = alarms_in([frame.rating for frame in waiting if not last or frame.taken_at >= last.opened_at])
        alarms = [kind for kind in Hazard if kind in seen or (last and kind in last.verdict.alarms)]
        check = last.verdict.hazards if last else HazardCheck.NOT_CHECKED
        summary = BaySummary(
            load=last and last.summary(),
            unassigned=len(waiting),
            alarms=alarms,
            hazards=HazardCheck.FOUND if alarms else check,
            last_layer_id=newest and newest.id,
            last_layer_at=newest and newest.taken_at,
        )
        return summary, last if last and not last.closed_at else None
