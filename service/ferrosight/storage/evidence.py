"""Frames that are worth keeping, within a quota."""

import contextlib
from collections import deque
from datetime import datetime
from pathlib import Path
from queue import Full, Queue
from threading import Thread

from ferrosight.arrays import Array
from ferrosight.faults import Fault
from ferrosight.imaging.pictures import encode_jpeg

ALARM, DOUBTFUL = "alarm", "doubtful"
_MOST_WAITING = 8
_DOUBTFUL_SHARE = 0.25  # of the quota, so that a foggy week cannot push out the alarms
_JPEG_QUALITY = 95  # fit to label and train on


class Evidence:
    """Pictures are kept as the camera took them. The oldest of a kind make room for the newest."""

    def __init__(self, folder: Path, quota_bytes: float) -> None:
        self._folder = folder
        self._quota_bytes = {ALARM: quota_bytes * (1 - _DOUBTFUL_SHARE), DOUBTFUL: quota_bytes * _DOUBTFUL_SHARE}
        self._waiting: Queue[tuple[str, str, Array] | None] = Queue(_MOST_WAITING)
        self._kept = {kind: deque[tuple[Path, int]]() for kind in self._quota_bytes}
        for path in sorted(folder.glob("*.jpg")):
            if (kind := _kind_of(path.name)) in self._kept:
                self._kept[kind].append((path, path.stat().st_size))
        self._thread = Thread(target=self._run, name="evidence", daemon=True)
        self._thread.start()
        self.fault = Fault(f"evidence in {folder}")

    def keep(self, kind: str, cause: str, sequence: int, time: datetime, picture: Array) -> None:
        try:
            self._waiting.put_nowait((kind, f"{sequence:012d}_{time:%Y%m%dT%H%M%SZ}_{kind}_{cause}.jpg", picture))
        except Full:
            self.fault.report("the disk is too slow, so frames are not kept")

    def files(self, kind: str | None = None) -> dict[str, Path]:
        """By name, oldest first."""
        kinds = [kind] if kind else self._kept
        return dict(sorted((path.name, path) for each in kinds for path, _ in self._kept[each].copy()))

    def close(self, timeout_s: float) -> None:
        with contextlib.suppress(Full):
            self._waiting.put_nowait(None)
        self._thread.join(timeout_s)

    def _run(self) -> None:
        while item := self._waiting.get():
            try:
                self._save(*item)
                self.fault.clear()
            except OSError as error:
                self.fault.report(error.strerror or str(error))
            del item  # a picture is large, and the next may be long in coming

    def _save(self, kind: str, name: str, picture: Array) -> None:
        content, kept = encode_jpeg(picture, _JPEG_QUALITY), self._kept[kind]
        if len(content) > self._quota_bytes[kind]:
            return
        used_bytes = sum(size for _, size in kept)
        while used_bytes + len(content) > self._quota_bytes[kind]:
            oldest, size = kept.popleft()
            oldest.unlink(missing_ok=True)
            used_bytes -= size
        self._folder.mkdir(parents=True, exist_ok=True)
        partial = self._folder / "partial"
        partial.write_bytes(content)
        kept.append((partial.replace(self._folder / name), len(content)))


def _kind_of(name: str) -> str:
    return "".join(name.split("_")[2:3])
