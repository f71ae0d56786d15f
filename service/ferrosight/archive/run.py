"""Keep the workers busy, and give their results in the files' order."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ferrosight.archive.files import OVERLAY_SUFFIX, Failure, pieces_of, unused_name
from ferrosight.archive.journal import Journal, Kept, stamp_of
from ferrosight.archive.result import PelletResult
from ferrosight.archive.workers import Pending, Workers
from ferrosight.errors import InputError


@dataclass(frozen=True)
class Place:
    path: Path
    frame: int | None  # of a video, from 0
    time_s: float | None
    files_done: float


@dataclass(frozen=True)
class Measured:
    place: Place
    result: PelletResult


_Step = Callable[[], Measured | Failure | None]  # taken in order, once those before it are done


@dataclass(frozen=True)
class _File:
    path: Path
    stamp: bytes  # taken before it is read, so that a change during the reading shows next time
    overlay_stem: Path | None

    def overlay(self, frame: int | None) -> Path | None:
        in_video = "" if frame is None else f".frames/{frame:06d}"
        return self.overlay_stem and Path(f"{self.overlay_stem}{in_video}{OVERLAY_SUFFIX}")


@dataclass(frozen=True)
class Run:
    """What the journal holds is given as if it had just been measured, so a resumed run equals an unbroken one."""

    workers: Workers
    journal: Journal
    every: int = 1
    overlays: Path | None = None

    def measure(self, files: Iterable[Path | Failure]) -> Iterator[Measured | Failure]:
        under_way: deque[_Step] = deque()

        def take(leaving: int) -> Iterator[Measured | Failure]:
            while len(under_way) > leaving:
                if outcome := under_way.popleft()():
                    yield outcome

        for step in self._steps(files):
            under_way.append(step)
            yield from take(self.workers.room - 1)
        yield from take(0)

    def _steps(self, files: Iterable[Path | Failure]) -> Iterator[_Step]:
        names = Counter[str]()
        for number, path in enumerate(files):
            if isinstance(path, Failure):
                yield partial(Failure, path.path, path.cause)
                continue
            file = _File(path, stamp_of(path) or b"", self.overlays and self.overlays / unused_name(path.stem, names))
            try:
                yield from self._steps_of(file, number)
            except InputError as error:
                yield partial(Failure, path, str(error))

    def _steps_of(self, file: _File, number: int) -> Iterator[_Step]:
        given = -1  # the last frame that the journal has given
        if (last := self.journal.last_frame(file.stamp)) is not None:
            for frame in range(0, last + 1, self.every):
                if not (kept := self._kept(file, frame)):
                    break
                yield partial(Measured, Place(file.path, frame, kept.time_s, number + frame / (last + 1)), kept.result)
                given = frame
            else:
                return
        last = None
        for piece in pieces_of(file.path, self.every):
            place, last = Place(file.path, piece.frame, piece.time_s, number + piece.share_done), piece.frame
            if piece.frame is not None and piece.frame <= given:
                continue
            if kept := self._kept(file, piece.frame):
                yield partial(Measured, place, kept.result)
            else:
                yield partial(self._finish, file, place, self.workers.submit(piece.source))
        if last is not None:
            yield partial(self.journal.keep_whole, file.stamp, last)

    def _kept(self, file: _File, frame: int | None) -> Kept | None:
        """An overlay that has been deleted or drawn over since must be made again."""
        kept, overlay = self.journal.find(file.stamp, frame), file.overlay(frame)
        return kept if kept and kept.overlay == (overlay and stamp_of(overlay)) else None

    def _finish(self, file: _File, place: Place, pending: Pending) -> Measured | Failure:
        try:
            result, jpeg = pending()
        except InputError as error:
            return Failure(file.path, str(error) if place.frame is None else f"frame {place.frame}: {error}")
        if (overlay := file.overlay(place.frame)) and jpeg:
            overlay.parent.mkdir(exist_ok=True)
            overlay.write_bytes(jpeg)
        if file.stamp:
            drawn = stamp_of(overlay) if overlay else None
            self.journal.keep(file.stamp, place.frame, Kept(place.time_s, drawn, result))
        return Measured(place, result)
