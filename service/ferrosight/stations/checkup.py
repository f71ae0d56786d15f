"""Try a station's parts once, for `ferrosight check`."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Timer

from ferrosight.arrays import Array
from ferrosight.cameras.camera import Camera, CameraError, Frame
from ferrosight.cameras.simulated_bay import SimulatedBay
from ferrosight.config.bay import BayConfig
from ferrosight.config.schema import StationConfig
from ferrosight.errors import InputError
from ferrosight.imaging.pictures import encode_jpeg
from ferrosight.inference.card import ScrapCard
from ferrosight.inference.model import DeviceFailure
from ferrosight.pellets.distribution import distribution_of
from ferrosight.pellets.drawing import draw_overlay
from ferrosight.quality import Reason
from ferrosight.scrap.clear_view import Glance
from ferrosight.scrap.loads import MAIN_CAMERA
from ferrosight.stations.bay_setup import ScrapSetup
from ferrosight.stations.commissioning import bay_signs
from ferrosight.stations.feed import real_camera
from ferrosight.stations.models import Models
from ferrosight.stations.settings import SetBy
from ferrosight.stations.setup import Setup
from ferrosight.storage.database import StorageError, peek_settings

_PATIENCE_S = 12.0  # an H.264 stream shows nothing until its next key frame


@dataclass(frozen=True)
class Remark:
    is_fine: bool
    text: str


def check_station(name: str, config: StationConfig | BayConfig, data_dir: Path) -> Iterator[Remark]:
    """With the settings that were made through the API. Snapshots are saved in the data folder."""
    try:
        changes, models = peek_settings(data_dir, name), Models(data_dir)
        if isinstance(config, BayConfig):
            yield from _check_bay(name, ScrapSetup.load(config, changes, models), data_dir)
        else:
            yield from _check_pellets(name, Setup.load(config, changes, models), data_dir)
    except (InputError, CameraError, StorageError, DeviceFailure) as error:
        yield Remark(False, str(error))


def _check_pellets(name: str, setup: Setup, data_dir: Path) -> Iterator[Remark]:
    yield _loads(setup)
    analyser = setup.analyser(setup.tied_px)
    if analyser is None:
        yield Remark(False, Reason.NO_SCALE.advice)
    camera = setup.simulator() if setup.is_simulated else real_camera(setup.config, data_dir, set(), lambda _: None)
    if camera is None:
        return
    picture = _first_picture(camera)
    yield Remark(True, f"the camera {_snapshot(picture, data_dir, name)}")
    if analyser is None:
        return
    measurement, overlay = analyser.measure(picture), data_dir / "snapshots" / f"{name}.overlay.jpg"
    caption = f"{'SIMULATED ' * setup.is_simulated}{name} {measurement.quality}"
    overlay.write_bytes(encode_jpeg(draw_overlay(picture, measurement, caption, setup.region_px)))
    if measurement.reason:
        yield Remark(False, f"quality is {measurement.quality}. {measurement.reason.advice} See {overlay}")
    elif found := distribution_of(measurement.tally, setup.config):
        yield Remark(
            True, f"{found.count} {'simulated ' * setup.is_simulated}pellets, D50 {found.d50_mm:.1f} mm: see {overlay}"
        )


def _check_bay(name: str, setup: ScrapSetup, data_dir: Path) -> Iterator[Remark]:
    setup.warm_up(None)
    yield _loads(setup) if setup.model else Remark(True, "there is no model: layers are recorded for an inspector")
    if not (setup.model and isinstance(setup.model.card, ScrapCard)):
        yield Remark(True, "hazards are not checked: that takes a model from 'ferrosight train scrap'")
    for camera in setup.views:
        try:
            yield from _check_bay_camera(name, camera, setup, data_dir)
        except CameraError as error:
            yield Remark(False, f"camera {camera}: {error}")


def _check_bay_camera(name: str, camera: str, setup: ScrapSetup, data_dir: Path) -> Iterator[Remark]:
    config, view = setup.config, setup.views[camera]
    source = config.all_cameras[camera]
    opened = real_camera(source, data_dir, set(), lambda _: None)
    if (opened := SimulatedBay(config.simulator, source.max_fps) if setup.is_simulated else opened) is None:
        return
    picture = _first_picture(opened)
    label = name if camera == MAIN_CAMERA else f"{name}.{camera}"
    yield Remark(True, f"camera {camera} {_snapshot(picture, data_dir, label)}")
    if not view.fits(picture, view.region_px):
        yield Remark(False, f"camera {camera}: {Reason.WRONG_RESOLUTION.advice}")
        return
    for sign in bay_signs(picture, view.region_px, config.selection):
        if sign.state == "poor":
            yield Remark(False, f"camera {camera}: {sign.advice}")
    if source.runs_free:  # an empty bay, or a magnet in view, is no fault
        skip = config.selection.judge(Glance.at(picture, view.region_px))
        yield Remark(True, f"camera {camera}: at rest, this view would be {f'skipped: {skip}' if skip else 'a layer'}")


def _loads(setup: Setup | ScrapSetup) -> Remark:
    origin = " (uploaded)" * (setup.model_setting.set_by is SetBy.API)
    return Remark(True, f"model {setup.model_name}{origin} loads, and runs on {setup.device}")


def _snapshot(picture: Array, data_dir: Path, name: str) -> str:
    path = data_dir / "snapshots" / f"{name}.jpg"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_jpeg(picture, 95))
    return f"gives {picture.shape[1]}×{picture.shape[0]} pixels: see {path}"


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
