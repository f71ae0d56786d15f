"""Try a station's parts once, for `ferrosight check`."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Timer

from ferrosight.arrays import Array
from ferrosight.cameras.camera import Camera, CameraError, Frame
from ferrosight.config.schema import StationConfig
from ferrosight.errors import InputError
from ferrosight.imaging.pictures import encode_jpeg
from ferrosight.pellets.distribution import distribution_of
from ferrosight.pellets.drawing import draw_overlay
from ferrosight.quality import Reason
from ferrosight.stations.setup import Setup

_PATIENCE_S = 12.0  # an H.264 stream shows nothing until its next key frame


@dataclass(frozen=True)
class Remark:
    is_fine: bool
    text: str


def check_station(name: str, config: StationConfig, tied_px: tuple[int, int] | None, folder: Path) -> Iterator[Remark]:
    """Snapshots are saved in `folder`, which is in the data folder."""
    try:
        setup = Setup.load(config)
    except InputError as error:
        yield Remark(False, str(error))
        return
    yield Remark(True, f"model {setup.model_name} loads, and runs on {setup.model.device if setup.model else 'cpu'}")
    analyser, camera = setup.analyser(tied_px), setup.camera(folder.parent, set(), lambda _: None)
    if analyser is None:
        yield Remark(False, Reason.NO_SCALE.advice)
    if camera is None:
        return
    try:
        picture = _first_picture(camera)
    except CameraError as error:
        yield Remark(False, str(error))
        return
    folder.mkdir(parents=True, exist_ok=True)
    snapshot = folder / f"{name}.jpg"
    snapshot.write_bytes(encode_jpeg(picture, 95))
    yield Remark(True, f"the camera gives {picture.shape[1]}×{picture.shape[0]} pixels: see {snapshot}")
    if analyser is None:
        return
    measurement, overlay = analyser.measure(picture), folder / f"{name}.overlay.jpg"
    caption = f"{'SIMULATED ' * setup.is_simulated}{name} {measurement.quality}"
    overlay.write_bytes(encode_jpeg(draw_overlay(picture, measurement, caption, config.region)))
    if measurement.reason:
        yield Remark(False, f"quality is {measurement.quality}. {measurement.reason.advice} See {overlay}")
    elif found := distribution_of(measurement.tally, config):
        yield Remark(
            True, f"{found.count} {'simulated ' * setup.is_simulated}pellets, D50 {found.d50_mm:.1f} mm: see {overlay}"
        )


def _first_picture(camera: Camera) -> Array:
    stop, damaged, began_s = Event(), 0, time.monotonic()
    timer = Timer(_PATIENCE_S, stop.set)
    timer.start()
    try:
        with closing(camera.frames(stop)) as frames:
            for frame in frames:
                if isinstance(frame, Frame):
                    return frame.load()
                damaged += 1
    finally:
        timer.cancel()
    waited = f"in {time.monotonic() - began_s:.0f} s"
    if damaged:
        raise CameraError(
            f"only damaged frames came {waited}: check the cable, the packet size and the key frame interval"
        )
    raise CameraError(f"no picture came {waited}: check that the camera is triggered, or that the folder holds one")
