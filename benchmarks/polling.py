"""Poll `/plc` 200 times a second from 50 connections, while two simulated stations measure at 5 fps.

python benchmarks/polling.py [SECONDS] [rest|modbus]
"""

import asyncio
import json
import socket
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

CONNECTIONS, POLLS_PER_S, STATIONS = 50, 200, ("disc", "belt")
CONFIG = """
[server]
port = {http}
[modbus]
port = {modbus}
blocks = {{ disc = 0, belt = 100 }}
[stations.disc]
source = "simulator"
[stations.belt]
source = "simulator"
simulator = {{ bed = "sparse", seed = 1 }}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


async def get(reader, writer, path):
    """As bare as a PLC's client, so that the service is what is timed."""
    writer.write(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    head = await reader.readuntil(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 200"), head
    return json.loads(await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0])))


async def rest(reader, writer, station):
    return (await get(reader, writer, f"/v1/stations/{STATIONS[station]}/plc"))["valid"]


async def modbus(reader, writer, station):
    writer.write(struct.pack(">HHHBBHH", 1, 0, 6, 1, 3, 100 * station, 100))
    return struct.unpack(">100h", (await reader.readexactly(209))[9:])[5]


async def poller(ask, port, number, began_s, seconds):
    """Times run from when a poll was due, so that a stall counts against every poll that it delays."""
    link, results = await asyncio.open_connection("127.0.0.1", port), []
    for due_s in began_s + np.arange(number / POLLS_PER_S, seconds, CONNECTIONS / POLLS_PER_S):
        await asyncio.sleep(due_s - time.monotonic())
        valid = await ask(*link, number % len(STATIONS))
        results.append((1000 * (time.monotonic() - due_s), valid))
    link[1].close()
    return results


async def main(ports, seconds, ask):
    link = await asyncio.open_connection("127.0.0.1", ports["http"])

    async def frame_rate(during):
        def total(status):
            return sum(station["frames_measured"] for station in status["stations"].values())

        before, began_s = total(await get(*link, "/v1/status")), time.monotonic()
        result = await during
        return (total(await get(*link, "/v1/status")) - before) / (time.monotonic() - began_s) / len(STATIONS), result

    while not all([await rest(*link, station) for station in range(len(STATIONS))]):
        await asyncio.sleep(1)
    idle_fps, _ = await frame_rate(asyncio.sleep(seconds / 2))
    port, began_s = ports["http" if ask is rest else "modbus"], time.monotonic() + 0.3
    fps, results = await frame_rate(
        asyncio.gather(*(poller(ask, port, n, began_s, seconds) for n in range(CONNECTIONS)))
    )
    times_ms, valid = np.concatenate(results).T
    print(f"{ask.__name__}: {len(times_ms)} polls with no error, {valid.mean():.1%} valid")
    print("p50 {:.1f} ms, p99 {:.1f} ms, longest {:.1f} ms".format(*np.percentile(times_ms, [50, 99, 100])))
    print(f"frames a second for each station: {idle_fps:.2f} alone, {fps:.2f} when polled ({fps / idle_fps - 1:+.1%})")


if __name__ == "__main__":
    ports = {"http": free_port(), "modbus": free_port()}
    seconds, ask = float((*sys.argv[1:], 30)[0]), modbus if "modbus" in sys.argv else rest
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, "plant.toml")).write_text(CONFIG.format(**ports))
        with subprocess.Popen([sys.executable, "-m", "ferrosight", "serve", config]) as service:
            try:
                while service.poll() is None and socket.socket().connect_ex(("127.0.0.1", ports["http"])):
                    time.sleep(0.5)
                asyncio.run(main(ports, seconds, ask))
            finally:
                service.terminate()
