"""The service, as its own process or in this one."""

import ctypes
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

import httpx2
import uvicorn
from fastapi.testclient import TestClient
from ferrosight.api.app import create_app
from ferrosight.config.loading import load_config
from ferrosight.plant import Plant
from prometheus_client.parser import text_string_to_metric_families

from support.peers import Peer, free_port, is_listening, until

FERROSIGHT = (sys.executable, "-m", "ferrosight")


def run(*arguments, **options):
    return subprocess.run([*FERROSIGHT, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)


def write_config(folder, toml, port=8000):
    path = folder / "plant.toml"
    path.write_text(f'[server]\nport = {port}\ntimezone = "Europe/Stockholm"\n{toml}', encoding="utf-8")
    return path


def all_outputs(redis_server, stations):
    """The TOML for Redis, Modbus and OPC UA, and the ports of the last two. The n-th station's block is at 100 n."""
    ports = {"modbus": free_port(), "opcua": free_port()}
    blocks = ", ".join(f"{name} = {100 * number}" for number, name in enumerate(stations))
    return (
        f'[redis]\nurl = "{redis_server.url}"\n[modbus]\nport = {ports["modbus"]}\nblocks = {{ {blocks} }}\n'
        f'[opcua]\nport = {ports["opcua"]}\nsecurity = "none"\n'
    ), ports


def metrics(client, station):
    """The station's values by name, and then by any further label's value."""
    samples = [s for family in text_string_to_metric_families(client.get("/metrics").text) for s in family.samples]
    return {
        " ".join([s.name.removeprefix("ferrosight_"), *(v for k, v in s.labels.items() if k not in _OWN)]): s.value
        for s in samples
        if s.labels.get("station") == station
    }


_OWN = ("station", "simulated")


@contextmanager
def running_plant(folder, toml):
    plant = Plant(load_config(write_config(folder, toml)))
    plant.start()
    try:
        with TestClient(create_app(plant), "http://localhost") as client:
            client.plant = plant
            yield client
    finally:
        plant.stop()


@contextmanager
def listening(app):
    """The port on which this process serves the application."""
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := Thread(target=server.run, args=([listener],), daemon=True)).start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join(10)


def compose_files(root, port, redis_server):
    """What docker-compose.yml mounts, under `root`, and with free ports on loopback. Returns the configuration."""
    deploy, folder = Path(__file__).parents[2] / "deploy", root / "etc/ferrosight"
    secrets = [root / "secrets" / name for name in ("read-token", "write-token", "redis")]
    for each in (folder, *secrets):
        each.mkdir(parents=True)
    subprocess.run([sys.executable, deploy / "docker/make_secrets.py", *secrets], check=True)
    shutil.copy(deploy / "rules-european.toml", folder)
    toml = (deploy / "docker/plant.toml").read_text()
    for old, new in {
        '"/': f'"{root}/',
        "0.0.0.0": "127.0.0.1",
        "[server]": f"[server]\nport = {port}",
        "5020": str(free_port()),
        "[opcua]": f"[opcua]\nport = {free_port()}",
        "redis:6379": f"127.0.0.1:{redis_server.port}",
    }.items():
        toml = toml.replace(old, new)
    redis_server.client.config_set("requirepass", (secrets[2] / "value").read_text())
    (folder / "plant.toml").write_text(toml)
    return folder / "plant.toml"


class Service(Peer):
    def __init__(self, folder, toml, prefix=(), env=None):
        super().__init__()
        self.port, self.prefix, self.env, self.lines = free_port(), prefix, env, []
        self.config = write_config(folder, toml, self.port)
        self.database = folder / "ferrosight-data" / "ferrosight.sqlite"
        self.http = httpx2.Client(base_url=f"http://127.0.0.1:{self.port}", timeout=30, trust_env=False)

    def start(self):
        command = [*self.prefix, *FERROSIGHT, "serve", self.config]
        self.process = self.spawn(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=self.env)
        Thread(target=self._read_log, args=(self.process.stdout,), daemon=True).start()
        until(lambda: is_listening(self.port) or self.process.poll() is not None, 180, lambda: self.log)
        assert self.process.poll() is None, self.log

    def _read_log(self, output):
        with output:
            for line in output:
                self.lines.append(line)

    @property
    def log(self):
        return "".join(self.lines)

    @property
    def processor_s(self):
        """Of all its threads, those that have ended too."""
        clock = ctypes.c_int()
        assert ctypes.CDLL(None).clock_getcpuclockid(self.process.pid, ctypes.byref(clock)) == 0
        return time.clock_gettime(clock.value)

    def reading(self, station="disc"):
        return self.http.get(f"/v1/stations/{station}").json()

    def status(self, station="disc"):
        return self.http.get("/v1/status").json()["stations"][station]

    def wait_for(self, within_s, station="disc", **wanted):
        def matching():
            reading = self.reading(station)
            return reading if wanted.items() <= reading.items() else None

        return until(matching, within_s, lambda: f"{wanted} in {self.reading(station)}\n{self.log}")
