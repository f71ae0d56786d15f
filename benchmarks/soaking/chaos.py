"""Break a part and mend it, again and again."""

import itertools
import random
import time
from collections.abc import Callable
from threading import Event
from typing import NamedTuple

from soaking.record import Outage, Record

_CALM_S = 30.0  # at the end, so that all can be seen to recover
_UP_S, _LONG_S, _SHORT_S = (10, 45), (8, 20), (0.2, 4)


class Fault(NamedTuple):
    kind: str
    cause: Callable[[], object]
    mend: Callable[[], object]


def break_at_random(part: str, faults: list[Fault], rng: random.Random, record: Record, stop: Event) -> None:
    """About every third outage is so short that the service may not notice it."""
    for number, fault in enumerate(itertools.cycle(rng.sample(faults, len(faults)))):
        up_s, length_s = rng.uniform(*_UP_S), rng.uniform(*(_SHORT_S if number and rng.random() < 1 / 3 else _LONG_S))
        if time.monotonic() + up_s + length_s > record.ended_s - _CALM_S or stop.wait(up_s):
            return
        times_s = [time.monotonic()]
        for step in (fault.cause, lambda length_s=length_s: stop.wait(length_s), fault.mend):
            step()
            times_s.append(time.monotonic())
        record.outages.append(Outage(part, fault.kind, *times_s))
