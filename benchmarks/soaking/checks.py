"""The soak's verdicts, from its record alone. A check that had nothing to judge fails."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from soaking.record import MAX_AGE_S, REDIS, STATIONS, Look, Outage, Record

# A frame that was under way when its camera died still arrives. OPC UA and Redis follow a change within 0.2 s.
_UNDER_WAY_S = 0.5
_REDIS_EXPIRES_S, _STREAM_LENGTH = 3, 10_000
_RECOVERY_S, _LEAST_GOOD_SHARE = 10, 0.99
_MOST_GROWTH = {"memory_mb": 10, "threads": 2, "descriptors": 4}


class Result(NamedTuple):
    summary: str
    failures: list[str]


def overview(record: Record) -> str:
    first, last = record.usage[0], record.usage[-1]
    outages = Counter(f"{each.part} {each.kind}" for each in record.outages)
    return (
        f"Outages: {', '.join(f'{name} {count}' for name, count in sorted(outages.items()))}\n"
        f"Frames: {', '.join(f'{name} {count}' for name, count in record.frames.items())}\n"
        f"The service used {(last.processor_s - first.processor_s) / (last.time_s - first.time_s):.0%} of a core"
    )


def nothing_stale(record: Record) -> Result:
    """Redis cannot be told of a change while it is down itself, so then a reading stands until it expires."""
    failures, judged, latest_s = [], 0, -math.inf
    for (interface, station), looks in record.looks.items():
        outages, judged_before = _of(record, station), judged
        for outage in outages:
            stale_s = outage.down_s + MAX_AGE_S[station]
            for look in _between(looks, outage.down_s, outage.up_s):
                if interface == REDIS and _is_near(_of(record, REDIS), look.asked_s, _REDIS_EXPIRES_S):
                    over_s = look.asked_s - stale_s - _REDIS_EXPIRES_S
                else:
                    over_s = look.asked_s - stale_s
                judged += over_s > _UNDER_WAY_S
                latest_s = max(latest_s, over_s) if look.is_good else latest_s
                has_size = interface == "Prometheus" and look.d50_mm is not None  # it has no quality beside it
                if over_s > _UNDER_WAY_S and (look.is_good or has_size):
                    failures.append(
                        f"{interface}: good {look.asked_s - outage.down_s:.1f} s after {_name(record, outage)}"
                    )
        if outages and judged == judged_before:
            failures.append(f"{interface} was never asked while {station} was stale")
    summary = f"Nothing stale: {judged} answers of stale stations; the last good came {latest_s:+.2f} s from max_age_s"
    return Result(summary, failures if judged else ["no station was ever stale"])


def all_recover(record: Record) -> Result:
    failures, waits_s, shares = [], [], {}
    for (interface, station), looks in record.looks.items():
        start = Outage(station, "starting", *[record.began_s] * 4)
        outages = [start, *_of(record, station), *(_of(record, REDIS) if interface == REDIS else [])]
        for outage in outages:
            others = [each for each in outages if each is not outage]
            if any(each.began_s < outage.ended_s + _RECOVERY_S and each.ended_s > outage.ended_s for each in others):
                continue  # that one's end counts
            if math.isfinite(outage.ended_s):
                # A short outage may show only after it is over, so what counts is the last answer that was not good.
                after = _between(looks, outage.ended_s, outage.ended_s + _RECOVERY_S)
                waits_s.append(max((look.asked_s - outage.ended_s for look in after if not look.is_good), default=0))
                if not (after and after[-1].is_good):
                    failures.append(f"{interface}: {station} not good {_RECOVERY_S} s after {_name(record, outage)}")
        calm = [look.is_good for look in looks if not _is_near(outages, look.asked_s, _RECOVERY_S)]
        shares[interface, station] = share = sum(calm) / max(1, len(calm))
        if share < _LEAST_GOOD_SHARE:
            failures.append(f"{interface}: {station} was good in only {share:.1%} of the undisturbed time")
    summary = f"Recovery: median {np.median(waits_s):.1f} s, longest {max(waits_s):.1f} s"
    return Result(f"{summary}; when undisturbed, at least {min(shares.values()):.2%} good", failures)


def each_counted_once(record: Record) -> Result:
    failures = []
    for station in ("upload", "folder", "bay"):
        sent, ticks = record.sent[station], record.ticks[station].values()
        stored = record.layers if station == "bay" else Counter(tick.pellets for tick in ticks if tick.pellets)
        if stored != sent or not sent:
            lost, more = (sent - stored).total(), (stored - sent).total()
            failures.append(f"{station}: of {sent.total()} pictures {lost} are missing, and {more} others are stored")
    totals = [record.sent[station].total() for station in ("upload", "folder", "bay")]
    summary = "Each counted once: {} uploads ({} more got 429), {} files, {} layers"
    return Result(summary.format(totals[0], record.refused, *totals[1:]), failures)


def history_is_whole(record: Record) -> Result:
    failures = []
    for station, ticks in record.ticks.items():
        if not ticks or sorted(ticks) != list(range(1, len(ticks) + 1)):
            failures.append(f"{station}: {max(ticks, default=0) - len(ticks)} readings are missing from history")
        pellets = sum(tick.pellets for tick in ticks.values())
        for span_s in (60, 900, 3600, 86400):
            if (summed := record.summed_pellets.get((station, span_s), 0)) != pellets:
                failures.append(f"{station}: its ticks hold {pellets} pellets, and its sums of {span_s} s {summed}")
        if record.streams[station][-_STREAM_LENGTH:] != sorted(ticks)[-_STREAM_LENGTH:]:
            failures.append(f"{station}: its Redis stream is not each of its readings once, in order")
    for (interface, station), looks in record.looks.items():
        ticks, max_age_s = record.ticks[station], MAX_AGE_S[station]
        frames_s = sorted(tick.time_s for tick in ticks.values() if tick.pellets)
        for look in (look for look in looks if look.is_good):
            tick, at = ticks.get(look.sequence), f"{interface}: reading {look.sequence} of {station}"
            if not (tick and tick.is_good and abs((tick.d50_mm or 0) - (look.d50_mm or 0)) < 0.0051):
                failures.append(f"{at} was good with D50 {look.d50_mm}, but history has {tick}")
            elif max_age_s and interface == "REST":
                since_s = look.asked_s - max_age_s - _UNDER_WAY_S
                if bisect_left(frames_s, since_s) == bisect_right(frames_s, look.answered_s + 1):
                    failures.append(f"{at} was good, but history has no frame from then")
    count = sum(map(len, record.ticks.values()))
    return Result(f"History: {count} readings, as in their sums, in Redis's streams and as they were shown", failures)


def sequences_rise(record: Record) -> Result:
    failures = []
    for (interface, station), looks in record.looks.items():
        numbers = [look.sequence for look in looks if look.sequence is not None]
        failures += [f"{interface}: {station} went from {a} to {b}" for a, b in pairwise(numbers) if b < a]
        failures += [f"{interface}: {station} never rose"] * (len(set(numbers)) < 2)
    return Result(f"Sequences never go back: {sum(map(len, record.looks.values()))} answers", failures)


def no_errors(record: Record) -> Result:
    times_ms = [1000 * (look.answered_s - look.asked_s) for look in record.looks["REST", STATIONS[0]]]
    summary = f"No errors: {record.views} viewers' requests; all readings through REST in"
    return Result(f"{summary} {np.median(times_ms):.0f} ms, p99 {np.percentile(times_ms, 99):.0f} ms", record.errors)


def all_flat(record: Record) -> Result:
    """The first third fills windows and caches. The last is held against the second.

    Memory swings by 150 MB whenever the simulator draws. A leak lifts the floor, so that is what is compared.
    """
    failures, parts = [], []
    for name, most in _MOST_GROWTH.items():
        values = [getattr(each, name) for each in record.usage]
        floors = [float(np.percentile(third, 10)) for third in np.array_split(values, 3)]
        parts.append(f"{name} {' '.join(f'{each:.0f}' for each in floors)} (peak {max(values):.0f})")
        if floors[2] - floors[1] > most:
            failures.append(f"{name} grew by {floors[2] - floors[1]:.0f}, and may by {most}")
    return Result(f"Flat, by each third's 10th percentile: {', '.join(parts)}", failures)


ALL = (nothing_stale, all_recover, each_counted_once, history_is_whole, sequences_rise, no_errors, all_flat)


def _of(record: Record, part: str) -> list[Outage]:
    return [outage for outage in record.outages if outage.part == part]


def _between(looks: list[Look], from_s: float, to_s: float) -> list[Look]:
    return [look for look in looks if from_s <= look.asked_s and look.answered_s <= to_s]


def _is_near(outages: Iterable[Outage], time_s: float, after_s: float) -> bool:
    return any(outage.began_s - _UNDER_WAY_S <= time_s <= outage.ended_s + after_s for outage in outages)


def _name(record: Record, outage: Outage) -> str:
    return f"{outage.part} was {outage.kind} at {outage.down_s - record.began_s:.0f} s"
