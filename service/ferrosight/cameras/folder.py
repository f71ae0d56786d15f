"""A folder that a camera drops pictures into."""

import os
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from ferrosight.cameras.camera import CameraError, Damaged, Frame, Frames
from ferrosight.errors import InputError
from ferrosight.imaging.pictures import SUFFIXES, read_picture

_POLL_S = 0.3
_SCAN_SHARE = 0.02  # of the time, at most, so that a huge folder is scanned less often
_PATIENCE_S = 10.0  # with a file that does not change and cannot be read


@dataclass(frozen=True)
class FolderCamera:
    """Files are never changed or removed. One is known by name, size and time, so a rewritten one is new."""

    path: Path
    measured: set[str]
    forget: Callable[[set[str]], None]  # is told of measured files that have gone
    own: Path | None = None  # the service's data folder, resolved: its kept frames must not be measured again

    def frames(self, stop: Event) -> Frames:
        before: dict[str, tuple[float, Path]] = {}
        unreadable_since_s: dict[str, float] = {}
        scans_s = deque([0.0], maxlen=5)  # the quickest tells the folder's size; a slow one may be a hiccup
        while True:
            began_s = time.monotonic()
            files = self._scan()
            scans_s.append(time.monotonic() - began_s)
            if files and (gone := self.measured - files.keys()):  # an empty folder may be a share that is not mounted
                self.measured.difference_update(gone)
                self.forget(gone)
            unreadable_since_s = {key: since_s for key, since_s in unreadable_since_s.items() if key in files}
            # Only files that have stopped changing since the last scan.
            for key in sorted((files.keys() & before.keys()) - self.measured, key=files.__getitem__):
                if stop.is_set():
                    return
                arrived_at, path = files[key]
                try:
                    picture = read_picture(path)
                    if self._key(path, path.stat()) != key:  # finished since the scan: it comes again, under a new key
                        continue
                except FileNotFoundError:  # cleared away once it had been read
                    pass
                except InputError, OSError:
                    if began_s - unreadable_since_s.setdefault(key, began_s) >= _PATIENCE_S:
                        self.measured.add(key)
                        yield Damaged()
                    continue
                self.measured.add(key)
                # A backlog is measured for the history, but is not passed off as new.
                yield Frame(picture.view, time.monotonic() - max(0, time.time() - arrived_at), key)
            before = files
            if stop.wait(max(_POLL_S, min(scans_s) / _SCAN_SHARE)):
                return

    def _scan(self) -> dict[str, tuple[float, Path]]:
        """When each picture arrived, and where it is. The change time is this file system's own; a camera may set
        the modification time by a wrong clock."""

        def fail(error: OSError) -> None:
            if error.filename == str(self.path):
                raise CameraError(f"{self.path}: {error.strerror}")

        files = {}
        for folder, subfolders, names in os.walk(self.path, onerror=fail):
            subfolders[:] = [
                name for name in subfolders if not name.startswith(".") and Path(folder, name).resolve() != self.own
            ]
            for path in (Path(folder, name) for name in names if not name.startswith(".")):
                if path.suffix.lower() in SUFFIXES:
                    try:
                        status = path.stat()
                    except OSError:  # renamed or removed since it was listed
                        continue
                    files[self._key(path, status)] = (status.st_ctime, path)
        return files

    def _key(self, path: Path, status: os.stat_result) -> str:
        return f"{status.st_size} {status.st_mtime_ns} {str(path.relative_to(self.path))!a}"
