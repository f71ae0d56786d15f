"""`ferrosight serve` and `ferrosight demo`."""

import logging
import os
import signal
import socket
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from ferrosight.errors import InputError

if TYPE_CHECKING:
    from ferrosight.config.schema import Config

_DEMO_STATIONS = {
    "disc-1": {"source": "simulator"},
    "belt-1": {"source": "simulator", "simulator": {"bed": "sparse", "median_mm": 11, "speed_mm_s": 150, "seed": 1}},
}
_REQUEST_GRACE_S = 1


def serve(config: Annotated[Path, typer.Argument(metavar="CONFIG.toml")]) -> None:
    """Run the service on the stations of a configuration file."""
    from ferrosight.config.loading import load_config

    _run(load_config(config))
    _leave()


def demo(
    host: Annotated[str, typer.Option(help="Address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="Port to listen on.")] = 8000,
) -> None:
    """Run the service on simulated cameras. Nothing is kept afterwards."""
    from ferrosight.config.schema import Config

    with tempfile.TemporaryDirectory(prefix="ferrosight-demo-") as folder:
        server = {"host": host, "port": port, "data_dir": folder, "timezone": "UTC"}
        _run(Config.model_validate({"server": server, "stations": _DEMO_STATIONS}))
    _leave()


def _run(config: "Config") -> None:
    import uvicorn

    from ferrosight.api.app import create_app
    from ferrosight.api.guard import is_loopback
    from ferrosight.faults import log
    from ferrosight.plant import Plant
    from ferrosight.storage.database import StorageError

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    # uvicorn raises the signal again once it has stopped. Both then end up here, and during start-up too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    host, port = config.server.host, config.server.port
    try:
        plant = Plant(config)
    except StorageError as error:
        raise InputError(f"{config.server.data_dir}: {error}") from error
    try:
        _check_free(host, port)
        log.info("loading; the very first start also compiles, for up to a minute")
        plant.start()
        if not is_loopback(host):
            log.warning("anyone who can reach %s can read, upload and change lab data: there is no login", host)
        address, first = f"http://{f'[{host}]' if ':' in host else host}:{port}", next(iter(plant.stations))
        log.info("readings: %s/v1/stations/%s", address, first)
        log.info("picture:  %s/v1/stations/%s/overlay.jpg", address, first)
        log.info("API:      %s/docs", address)
        app = create_app(plant)
        uvicorn.run(app, host=host, port=port, log_level="warning", timeout_graceful_shutdown=_REQUEST_GRACE_S)
    except KeyboardInterrupt:
        pass
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        plant.stop()


def _check_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from error


def _leave() -> NoReturn:
    """All is stored. A thread may still wait on a dead camera in C code, which Python's own exit would trip over."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
