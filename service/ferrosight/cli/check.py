"""`ferrosight check` and `ferrosight cameras`."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ferrosight.cli.console import printable
from ferrosight.errors import InputError

if TYPE_CHECKING:
    from ferrosight.config.schema import Config
    from ferrosight.stations.checkup import Remark


def check(config: Annotated[Path, typer.Argument(metavar="CONFIG.toml")]) -> None:
    """Open each camera, save a snapshot, load each model and reach Redis. Says what is wrong."""
    from ferrosight.config.loading import load_config

    is_fine = True
    for part, remark in _remarks(load_config(config)):
        print(printable(f"{'ok  ' if remark.is_fine else 'FAIL'}  {part}: {remark.text}"), flush=True)
        is_fine &= remark.is_fine
    raise typer.Exit(int(not is_fine))


def _remarks(config: Config) -> Iterator[tuple[str, Remark]]:
    import redis

    from ferrosight.inference.card import PhasesCard
    from ferrosight.inference.device import CPU
    from ferrosight.inference.model import Model
    from ferrosight.outputs.redis_output import connect
    from ferrosight.stations.checkup import Remark, check_station

    folder = config.server.data_dir
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        yield "data folder", Remark(True, f"{folder} can be written")
    except OSError as error:
        yield "data folder", Remark(False, f"{error}. Set data_dir in [server] to a folder that this user may write.")
        folder = Path(tempfile.mkdtemp(prefix="ferrosight-"))
    for name, station in config.stations.items():
        yield from ((name, remark) for remark in check_station(name, station, folder))
    for name, path in config.phases.models.items():
        try:
            yield name, Remark(True, f"model {Model(path, PhasesCard, device=CPU).name} loads")
        except InputError as error:
            yield name, Remark(False, str(error))
    if config.redis:
        try:
            connect(config.redis).ping()
            yield "Redis", Remark(True, "it answers")
        except (redis.RedisError, OSError) as error:
            yield "Redis", Remark(False, f"{error} Check that it runs, and the url in [redis].")


def cameras() -> None:
    """List the GigE Vision cameras that answer a broadcast on this machine's networks."""
    from ferrosight.cameras.camera import CameraError
    from ferrosight.cameras.gige import list_cameras

    try:
        found = list_cameras()
    except CameraError as error:
        raise InputError(str(error)) from error
    for address, name in found:
        print(printable(f"gige://{address}  {name}"))
    if not found:
        print("No camera answered. It must be on one of this machine's subnets, with UDP port 3956 open.")
