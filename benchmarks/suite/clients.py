"""What clients get from a service with the two live stations s0 and s1, and what they cost it. No part by itself."""

import asyncio
import json
import struct
import time
from collections.abc import Awaitable, Callable
from functools import partial

import numpy as np
from support.peers import RedisServer
from support.plc import opcua_client, opcua_values
from support.service import Service

from suite.common import Bench, median_ms

_CONNECTIONS, _POLLS_PER_S, _POLLING_S, _VIEWING_S = 50, 200, 4, 4
_OVERVIEW = ["", *(f"/{name}/overlay.jpg?width_px=640&caption=false" for name in ("s0", "s1"))]
_PAGES = [  # each on another view, which shares least
    _OVERVIEW,
    ["", "/s0/overlay.jpg?width_px=1280&caption=false", "/s0/histogram"],
    ["", "/s0/overlay.jpg?width_px=1280&caption=false&colour=size", "/s0/histogram"],
    ["", "/s1/overlay.jpg?width_px=1280&caption=false", "/s1/histogram"],
    ["", "/s1/frame.jpg?width_px=1280", "/s1/commissioning"],
]


def frames_measured(service: Service) -> dict[str, int]:
    return {name: each["frames_measured"] for name, each in service.http.get("/v1/status").json()["stations"].items()}


def time_reads(bench: Bench, service: Service, ports: dict[str, int], redis: RedisServer) -> None:
    """With each protocol's usual Python client, whose own time counts."""
    from pymodbus.client import ModbusTcpClient

    with opcua_client(ports["opcua"]) as opcua, ModbusTcpClient("127.0.0.1", port=ports["modbus"]) as modbus:
        jobs = {
            "REST: a reading": lambda: service.reading("s0")["distribution"]["d50_mm"],
            "Modbus: a station's 100 registers": lambda: modbus.read_holding_registers(0, count=100).registers[21],
            "OPC UA: four values": partial(opcua_values, opcua, "s0", "valid", "d10_mm", "d50_mm", "d90_mm"),
            "Redis: a reading": lambda: redis.latest("s0")["distribution"]["d50_mm"],
            "Prometheus: a scrape": lambda: service.http.get("/metrics").raise_for_status(),
        }
        for name, time_ms in median_ms(jobs, 100).items():
            bench.report(name, time_ms, "ms")


def time_polling(bench: Bench, service: Service, ports: dict[str, int]) -> None:
    for name, ask, port in (("REST /plc", _rest, service.port), ("Modbus", _modbus, ports["modbus"])):
        before, began_s = sum(frames_measured(service).values()), time.monotonic()
        times_ms = asyncio.run(_poll(ask, port))
        fps = (sum(frames_measured(service).values()) - before) / (time.monotonic() - began_s) / 2
        bench.report(f"{name}, {_POLLS_PER_S} polls a second on {_CONNECTIONS} connections", np.median(times_ms), "ms")
        bench.report("  the 99th percentile", np.percentile(times_ms, 99), "ms")
        bench.report("  each camera's 5 fps meanwhile", fps, "fps")


def time_pages(bench: Bench, service: Service) -> None:
    def share_pct(pages: list[list[str]]) -> float:
        before_s, began_s = service.processor_s, time.monotonic()
        for second in range(1, 1 + _VIEWING_S):
            for path in (path for page in pages for path in page):
                service.http.get(f"/v1/stations{path}").raise_for_status()
            time.sleep(max(0, began_s + second - time.monotonic()))
        return 100 * (service.processor_s - before_s) / (time.monotonic() - began_s)

    bench.report("What five different open pages add", share_pct(_PAGES) - share_pct([]), "% core")


async def _rest(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, station: int) -> int:
    """As bare as a PLC's client, so that the service is what is timed."""
    writer.write(f"GET /v1/stations/s{station}/plc HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    head = await reader.readuntil(b"\r\n\r\n")
    return json.loads(await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0])))["valid"]


async def _modbus(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, station: int) -> int:
    writer.write(struct.pack(">HHHBBHH", 1, 0, 6, 1, 3, 100 * station, 100))
    return struct.unpack(">100h", (await reader.readexactly(209))[9:])[5]


async def _poll(ask: Callable[..., Awaitable[int]], port: int) -> list[float]:
    """Times run from when a poll was due, so that a stall counts against every poll that it delays."""
    began_s, times_ms = time.monotonic() + 0.3, []

    async def poller(number: int) -> None:
        link = await asyncio.open_connection("127.0.0.1", port)
        for due_s in began_s + np.arange(number / _POLLS_PER_S, _POLLING_S, _CONNECTIONS / _POLLS_PER_S):
            await asyncio.sleep(due_s - time.monotonic())
            assert await ask(*link, number % 2) == 1, "a reading was not valid"
            times_ms.append(1000 * (time.monotonic() - due_s))
        link[1].close()

    await asyncio.gather(*map(poller, range(_CONNECTIONS)))
    return times_ms
