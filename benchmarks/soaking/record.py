"""What was done to the service, what its clients saw, and what it stored. Times are on the monotonic clock."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

# Each station's max_age_s. A bay that takes uploads has none: it may rest between loads.
MAX_AGE_S = {"rtsp": 3, "gige": 3, "mjpeg": 3, "video": 3, "simulator": 3, "folder": 5, "upload": 5, "bay": None}
STATIONS = list(MAX_AGE_S)
REDIS = "redis"


class Outage(NamedTuple):
    """The part was surely down from `down_s` to `up_s`, and may have been from `began_s` to `ended_s`."""

    part: str
    kind: str
    began_s: float
    down_s: float
    up_s: float
    ended_s: float


class Look(NamedTuple):
    asked_s: float
    answered_s: float
    is_good: bool
    sequence: int | None  # None when Redis has no reading
    d50_mm: float | None


class Tick(NamedTuple):
    time_s: float
    is_good: bool  # its reading
    d50_mm: float | None  # of its reading
    pellets: int  # in its own frames


class Usage(NamedTuple):
    time_s: float
    memory_mb: float
    threads: int
    descriptors: int
    processor_s: float


@dataclass
class Record:
    began_s: float = 0
    ended_s: float = 0
    outages: list[Outage] = field(default_factory=list)
    looks: dict[tuple[str, str], list[Look]] = field(default_factory=lambda: defaultdict(list))  # interface, station
    errors: list[str] = field(default_factory=list)
    views: int = 0
    usage: list[Usage] = field(default_factory=list)
    # For the upload and folder stations, a picture is known by its number of pellets; a layer by its digest.
    sent: dict[str, Counter] = field(default_factory=lambda: defaultdict(Counter))
    refused: int = 0
    ticks: dict[str, dict[int, Tick]] = field(default_factory=dict)  # by station and sequence
    summed_pellets: dict[tuple[str, int], int] = field(default_factory=dict)  # by station and span
    layers: Counter = field(default_factory=Counter)
    streams: dict[str, list[int]] = field(default_factory=dict)  # the sequences in Redis
    frames: dict[str, int] = field(default_factory=dict)  # as the service counts them; no check uses this
