"""Pollers of every interface, viewers, and a watch on the service's process."""

import itertools
import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from threading import Event

import httpx2
import redis
from asyncua import sync
from pymodbus.client import ModbusTcpClient
from redis.backoff import NoBackoff
from redis.retry import Retry
from suite.common import memory_mb
from support.plc import opcua_client, opcua_values

from soaking.record import REDIS, STATIONS, Look, Record, Usage
from soaking.rig import Rig

_POLL_S = 0.25
# Whether the station is shown as good, its sequence, and its D50 in mm.
Shown = tuple[bool, int | None, float | None]
Answers = Iterator[list[Shown]]  # each has all stations


def jobs(rig: Rig, record: Record, stop: Event) -> list[Callable[[], None]]:
    pollers = {
        "REST": _rest(rig.client()),
        "/plc": _plc(rig.client()),
        "Prometheus": _prometheus(rig.client()),
        "Modbus": _modbus(rig.ports["modbus"]),
        "OPC UA": _opcua(rig.ports["opcua"]),
        REDIS: _redis(rig.redis.url),
    }
    return [
        *(partial(_poll, name, answers, record, stop) for name, answers in pollers.items()),
        *(partial(_view, rig.client(), number, record, stop) for number in range(3)),
        partial(_watch, rig, record, stop),
    ]


def _poll(interface: str, answers: Answers, record: Record, stop: Event) -> None:
    """No poller connects again: a connection that breaks ends the soak."""
    with closing(answers):
        while not stop.wait(_POLL_S):
            asked_s, answer = time.monotonic(), next(answers)
            for station, shown in zip(STATIONS, answer, strict=True):
                record.looks[interface, station].append(Look(asked_s, time.monotonic(), *shown))


def _of_reading(reading: dict | None) -> Shown:
    if reading is None:
        return False, None, None
    return reading["quality"] == "good", reading["sequence"], (reading.get("distribution") or {}).get("d50_mm")


def _rest(http: httpx2.Client) -> Answers:
    while True:
        yield [_of_reading(reading) for reading in http.get("/v1/stations").raise_for_status().json()]


def _plc(http: httpx2.Client) -> Answers:
    while True:
        flats = [http.get(f"/v1/stations/{name}/plc").raise_for_status().json() for name in STATIONS]
        yield [(flat["valid"] == 1 or flat["quality"] == 2, flat["sequence"], flat.get("d50_mm")) for flat in flats]


def _prometheus(http: httpx2.Client) -> Answers:
    def shown(text: str, name: str) -> Shown:
        samples = dict(re.findall(rf'^ferrosight_(\w+{{(?:quality="good",)?).*station="{name}".*}} (.*)', text, re.M))
        d50_mm = float(samples["d50_mm{"]) if "d50_mm{" in samples else None
        return samples['quality{quality="good",'] == "1.0", int(float(samples["sequence{"])), d50_mm

    while True:
        text = http.get("/metrics").raise_for_status().text
        yield [shown(text, name) for name in STATIONS]


def _modbus(port: int) -> Answers:
    with ModbusTcpClient("127.0.0.1", port=port, timeout=10, retries=0) as client:
        while True:
            blocks = [client.read_holding_registers(100 * n, count=100).registers for n in range(len(STATIONS))]
            yield [
                (block[5] == 1 or block[6] == 2, block[4], None if name == "bay" else block[21] / 100)
                for name, block in zip(STATIONS, blocks, strict=True)
            ]


def _opcua(port: int) -> Answers:
    """A SCADA system goes by the status of the value itself."""

    def shown(client: sync.Client, name: str) -> Shown:
        points = ["valid", "sequence"] + ["d50_mm"] * (name != "bay")
        valid, sequence, *d50 = opcua_values(client, name, *points).values()
        is_good = valid.Value.Value == 1 or any(each.StatusCode.is_good() for each in d50)
        return is_good, sequence.Value.Value, d50[0].Value.Value if d50 else None

    with opcua_client(port) as client:
        while True:
            yield [shown(client, name) for name in STATIONS]


def _redis(url: str) -> Answers:
    with redis.Redis.from_url(url, socket_timeout=1, retry=Retry(NoBackoff(), 0)) as client:
        while True:
            try:
                texts = client.mget([f"ferrosight:{name}:latest" for name in STATIONS])
            except redis.RedisError:
                texts = [None] * len(STATIONS)
            yield [_of_reading(json.loads(text or "null")) for text in texts]


def _view(http: httpx2.Client, number: int, record: Record, stop: Event) -> None:
    """Asks for what an open page does, and moves on to another station every ten seconds."""
    for second in itertools.count():
        name = STATIONS[(second // 10 + 3 * number) % len(STATIONS)]
        paths = [f"/v1/stations/{name}/overlay.jpg?width_px={(640, 1280, 1920)[number]}", "/v1/status", "/healthz"]
        if name == "bay":
            paths.append("/v1/loads")
        else:
            start = f"{datetime.now(UTC) - timedelta(minutes=10):%FT%TZ}"
            slow = [f"history?start={start}&interval_s=10", "commissioning", "report.html", "history.csv?interval_s=60"]
            paths += [f"/v1/stations/{name}/{path}" for path in ("histogram", *slow[second % 10 :][:1])]
        for path in paths:
            record.views += 1
            try:
                http.get(path).raise_for_status()
            except httpx2.HTTPError as error:
                record.errors.append(f"{path}: {str(error).splitlines()[0]}")
        if stop.wait(1):
            return


def _watch(rig: Rig, record: Record, stop: Event) -> None:
    """Libraries' pages are left out: the kernel may drop them at any time, which would hide a leak."""
    pid = rig.service.process.pid
    while not stop.wait(1):
        counts = (len(list(Path(f"/proc/{pid}/{each}").iterdir())) for each in ("task", "fd"))
        record.usage.append(Usage(time.monotonic(), memory_mb(pid, "RssAnon"), *counts, rig.service.processor_s))
