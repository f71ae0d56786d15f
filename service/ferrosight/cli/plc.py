"""`ferrosight registers` and `ferrosight clients`."""

from pathlib import Path
from typing import Annotated

import typer

from ferrosight.cli.console import printable
from ferrosight.csv_text import csv_line
from ferrosight.errors import InputError


def registers(
    config: Annotated[Path | None, typer.Argument(metavar="[CONFIG.toml]")] = None,
    csv: Annotated[bool, typer.Option("--csv", help="The stations' registers as CSV, for a tag list.")] = False,
) -> None:
    """Print the register map and its codes; with a configuration, each station's own addresses."""
    from ferrosight.config.loading import load_config
    from ferrosight.outputs.plc_map import general_map, plant_map, station_rows

    if csv and not config:
        raise InputError("--csv needs a configuration")
    if csv and config:
        text = "".join(map(csv_line, station_rows(load_config(config))))
    else:
        text = plant_map(load_config(config)) if config else general_map()
    for line in text.splitlines():
        print(printable(line))


def clients(
    config: Annotated[Path, typer.Argument(metavar="CONFIG.toml")],
    trust: Annotated[str | None, typer.Option(metavar="THUMBPRINT", help="Let this rejected client in.")] = None,
    reject: Annotated[str | None, typer.Option(metavar="THUMBPRINT", help="Refuse its new sessions again.")] = None,
) -> None:
    """List the OPC UA clients that have tried to connect, and trust or reject one. It needs no restart."""
    from ferrosight.config.loading import load_config
    from ferrosight.outputs.opcua_trust import REJECTED, TRUSTED, TrustStore, thumbprint_of

    store = TrustStore(load_config(config).server.data_dir)
    if not store.certificate_path.exists():
        raise InputError(f"{store.certificate_path} is not there yet: add [opcua] to {config} and start the service")
    for thumbprint, state in ((trust, TRUSTED), (reject, REJECTED)):
        if thumbprint is not None:
            store.move(thumbprint, state)
    print(printable(f"server    {thumbprint_of(store.certificate_path.read_bytes())}  {store.certificate_path}"))
    known = store.clients(TRUSTED) + store.clients(REJECTED)
    for client in known:
        print(printable(f"{client.state:8}  {client.thumbprint}  {client.description}"))
    if not known:
        print("No client has tried yet. Connect once, and it is listed here as rejected.")
