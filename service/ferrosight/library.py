"""The Python API. It checks its arguments and calls what the commands call."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Literal, NoReturn

import ferrosight_models
import numpy as np
from pydantic import TypeAdapter, ValidationError

from ferrosight.archive.job import Job, Meter
from ferrosight.archive.pool import Pool
from ferrosight.archive.result import PelletResult
from ferrosight.arrays import Array
from ferrosight.config.scrap import read_rules
from ferrosight.errors import InputError, first_problem
from ferrosight.imaging import pictures as reading
from ferrosight.imaging.calibration import Calibration, Positive
from ferrosight.imaging.region import Polygon
from ferrosight.inference.card import GradesCard, ScrapCard
from ferrosight.inference.device import AUTO, checked_device
from ferrosight.inference.model import Model
from ferrosight.micrographs.options import Options
from ferrosight.micrographs.results import Analysis
from ferrosight.micrographs.specimen import analyse_files
from ferrosight.pellets.distribution import Distribution, Sieving, distribution_of
from ferrosight.pellets.method import Method
from ferrosight.quality import Quality, Reason
from ferrosight.scrap.findings import Rating, Verdict
from ferrosight.scrap.loads import MAIN_CAMERA
from ferrosight.scrap.rating import Rater, ScrapModel, digest_of, refuse_simulated
from ferrosight.scrap.rules import Rules
from ferrosight.scrap.verdict import judge

__all__ = ["InputError", "PelletMeter", "PelletResult", "PelletSample", "Quality", "ScrapRater", "analyse_phases"]

File = str | PathLike[str]
Picture = File | bytes | Array
Corners = Sequence[tuple[float, float]]

_USUAL = Sieving()


@dataclass(frozen=True)
class PelletSample:
    """Several pictures together. Only the good ones are `used` or, if there are none, the uncertain ones."""

    quality: Quality
    reason: Reason | None
    used: int
    distribution: Distribution | None


class PelletMeter:
    """Measures pellets, as `ferrosight measure` does. Make one and keep it; threads may share it."""

    def __init__(
        self,
        *,
        mm_per_px: float | None = None,
        calibration: File | None = None,
        method: Literal["star", "watershed", "hybrid"] = "star",
        model: File | None = None,
        region: Corners | None = None,
        sieves_mm: Sequence[float] = _USUAL.sieves_mm,
        on_size_mm: tuple[float, float] = _USUAL.on_size_mm,
        device: str = AUTO,
        threads: int | None = None,
    ) -> None:
        if (mm_per_px is None) == (calibration is None):
            raise InputError("give the scale once, as mm_per_px or as a calibration file")
        with _checking():
            scale = (
                Calibration(mm_per_px=mm_per_px or 0) if calibration is None else Calibration.load(Path(calibration))
            )
            sieving = Sieving(sieves_mm=tuple(sieves_mm), on_size_mm=on_size_mm)
            job = Job(scale, sieving, Method(method), _path(model), _polygon(region), checked_device(device))
        if threads is not None and threads < 1:
            raise InputError("threads: give 1 or more, or None for every core")
        self._meter = Meter(job, threads)

    def measure(self, picture: Picture) -> PelletResult:
        """Check its `quality` before using its `distribution`."""
        return self._meter.measure(lambda: _pixels(picture)).result

    def pool(self, results: Iterable[PelletResult]) -> PelletSample:
        """Their distribution together, which is not the mean of theirs. A pellet in consecutive results counts once."""
        pool = Pool()
        for result in results:
            pool.add(result)
        return PelletSample(pool.quality, pool.reason, pool.used, distribution_of(pool.tally, self._meter.job.sieving))


class ScrapRater:
    """Rates scrap, as `ferrosight rate` does. Make one and keep it; threads may share it."""

    def __init__(
        self,
        model: File | None = None,
        *,
        rules: File | None = None,
        region: Corners | None = None,
        mm_per_px: float | None = None,
        multi_scale: bool = False,
        allow_simulated_model: bool = False,
        device: str = AUTO,
    ) -> None:
        with _checking("mm_per_px: "):
            self._mm_per_px: float | None = TypeAdapter(Positive | None).validate_python(mm_per_px)
        with _checking():
            self._region_px, device = _polygon(region), checked_device(device)
        loaded: ScrapModel = Model(_path(model) or ferrosight_models.SCRAP, ScrapCard, GradesCard, device=device)
        if not allow_simulated_model:
            refuse_simulated(loaded)
        self._rater = Rater(loaded, Rules() if rules is None else read_rules(Path(rules)), multi_scale)

    def rate(self, picture: Picture) -> Rating:
        """One layer. No hazard found never means that it is safe."""
        return self._rater.rate(_pixels(picture), self._region_px, self._mm_per_px).rating

    def judge(self, layers: Iterable[Picture], declared: str | None = None) -> Verdict:
        """One load, from its layers' pictures from the top down. A repeated picture counts once."""
        ratings = {digest_of(pixels): self.rate(pixels) for pixels in map(_pixels, _several(layers))}
        return judge({MAIN_CAMERA: list(ratings.values())}, self._rater.rules, declared)


def analyse_phases(
    files: Iterable[File],
    model: File | None = None,
    *,
    phases: int | None = None,
    um_per_px: float | None = None,
    strip_px: int = 0,
    leave_out: Iterable[tuple[int, int, int, int]] = (),
    least_grain_px: int = Options().least_grain_px,
    bits: Literal[8, 10, 12, 14, 16] | None = None,
    device: str = AUTO,
) -> Analysis:
    """The micrographs of one specimen, as `ferrosight phases` analyses them."""
    with _checking():
        device = checked_device(device)
        options = Options(
            phases=phases,
            um_per_px=um_per_px,
            strip_px=strip_px,
            leave_out=[",".join(map(str, box)) for box in leave_out],
            least_grain_px=least_grain_px,
            bits=bits,
        )
    named = [(str(path), path) for path in map(Path, _several(files))]
    analysis = analyse_files(named, _path(model), device, options, lambda *_: None, _refuse)
    if analysis is None:
        raise InputError("there are no pictures")
    return analysis


def _refuse(name: object, error: InputError) -> NoReturn:
    raise InputError(f"{name}: {error}") from error


@contextmanager
def _checking(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise InputError(prefix + first_problem(error)) from error
    except ValueError as error:
        raise InputError(prefix + str(error)) from error


def _path(file: File | None) -> Path | None:
    return None if file is None else Path(file)


def _polygon(region: Corners | None) -> Polygon | None:
    with _checking("region: "):
        polygon: Polygon | None = TypeAdapter(Polygon | None).validate_python(region)
    return polygon


def _several[ItemT](items: Iterable[ItemT]) -> Iterable[ItemT]:
    """One name or one picture can be iterated too, as letters or rows."""
    if isinstance(items, str | bytes | PathLike | np.ndarray):
        raise InputError("give a list, even of one picture")
    return items


def _pixels(picture: Picture) -> Array:
    if isinstance(picture, bytes):
        return reading.decode_picture(picture)
    if isinstance(picture, str | PathLike):
        try:
            return reading.read_picture(Path(picture))
        except InputError as error:
            _refuse(picture, error)
    if not isinstance(picture, np.ndarray) or picture.dtype not in (np.uint8, np.uint16):
        raise InputError("a picture is a file's path, a file's bytes, or a NumPy array of uint8 or uint16")
    if picture.ndim < 2 or picture.shape[2:] not in ((), (3,)):
        raise InputError(f"a picture's shape is (rows, columns) or, for RGB, (rows, columns, 3); not {picture.shape}")
    reading.check_size(picture.shape[1], picture.shape[0])
    return reading.to_8_bits(np.ascontiguousarray(picture))
