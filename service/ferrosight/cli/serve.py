"""`ferrosight serve` and `ferrosight demo`."""

import gc
import logging
import os
import signal
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from ferrosight.cli.heap import keep_heap_small
from ferrosight.errors import InputError, first_problem

if TYPE_CHECKING:
    from ferrosight.config.schema import Config

_REQUEST_GRACE_S = 1
_KEEP_ALIVE_S = 75  # longer than a PLC's or a proxy's pause between requests


def serve(
    config: Annotated[Path, typer.Argument(metavar="CONFIG.toml")],
    device: Annotated[str | None, typer.Option(help="auto, cpu, cuda or cuda:N, in place of server.device.")] = None,
) -> None:
    """Run the service on the stations of a configuration file."""
    from ferrosight.config.loading import load_config

    _run(load_config(config, device))
    _leave()


def demo(
    port: Annotated[int, typer.Option(min=1, max=65535, help="Port to listen on.")] = 8000,
    modbus_port: Annotated[int | None, typer.Option(min=1, max=65535, help="Also serve Modbus TCP.")] = None,
    opcua_port: Annotated[int | None, typer.Option(min=1, max=65535, help="Also serve OPC UA, unsecured.")] = None,
) -> None:
    """Run the service on simulated cameras, for this machine only. Nothing is kept afterwards."""
    from pydantic import ValidationError

    from ferrosight.config.demo import demo_config

    with tempfile.TemporaryDirectory(prefix="ferrosight-demo-") as folder:
        try:
            config = demo_config(Path(folder), port, modbus_port, opcua_port)
        except ValidationError as error:
            raise InputError(first_problem(error)) from None
        _run(config)
    _leave()


def _run(config: Config) -> None:
    keep_heap_small()

    import cv2
    import uvicorn

    from ferrosight.api.app import create_app
    from ferrosight.config.network import in_url, is_loopback
    from ferrosight.faults import log
    from ferrosight.outputs.server_thread import check_free
    from ferrosight.plant import Plant
    from ferrosight.storage.database import StorageError

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    # uvicorn raises the signal again once it has stopped. Both then end up here, and during start-up too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    server = config.server
    try:
        plant = Plant(config)
    except StorageError as error:
        raise InputError(f"{server.data_dir}: {error}") from error
    try:
        cv2.setNumThreads(plant.threads_per_frame)
        check_free("HTTP", server.host, server.port)
        log.info("loading; the very first start also compiles, for up to a minute")
        plant.start()
        if not is_loopback(server.host) and not server.tls_certificate:
            log.warning("tokens cross the network in the clear: set tls_certificate and tls_key in [server]")
        address = f"http{'s' * bool(server.tls_certificate)}://{in_url(server.host)}:{server.port}"
        log.info("page:     %s/", address)
        log.info("readings: %s/v1/stations/%s", address, next(iter(plant.all_stations)))
        log.info("API:      %s/docs", address)
        for each in plant.servers:
            log.info("%-9s %s, port %d", f"{each.name}:", each.host, each.port)
        app = create_app(plant)
        gc.freeze()  # or each full collection stops every thread while it walks all that was imported
        sys.setswitchinterval(0.001)  # or a poll can wait 5 ms for a busy thread, several times over
        uvicorn.run(
            app,
            host=server.host,
            port=server.port,
            ssl_certfile=server.tls_certificate,
            ssl_keyfile=server.tls_key,
            proxy_headers=False,  # a header must not choose the address that read_from sees
            server_header=False,
            log_level="warning",
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_graceful_shutdown=_REQUEST_GRACE_S,
        )
    except KeyboardInterrupt:
        pass
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        plant.stop()


def _leave() -> NoReturn:
    """All is stored. A thread may still wait on a dead camera in C code, which Python's own exit would trip over."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
