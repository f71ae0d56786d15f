"""Stored loads as a report, and as training data."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, tzinfo
from urllib.parse import quote
from zipfile import ZipFile

from ferrosight.csv_text import csv_text
from ferrosight.scrap.findings import LayerStatus
from ferrosight.scrap.loads import MAIN_CAMERA, Layer, LoadStatus, LoadSummary, Missing
from ferrosight.scrap.rating import cut_out
from ferrosight.scrap.report import Exhibit, local_time, report_html, shown_width_px
from ferrosight.stations.yard import Yard
from ferrosight.storage.layer_pictures import as_jpeg

_MANIFEST = ("folder", "pictures", "ticket", "grade", "proposed_grade", "is_override", "inspector", "reason", "model")


def load_report(yard: Yard, load_id: int, zone: tzinfo | None) -> str:
    load, zone = yard.load(load_id), zone or UTC
    exhibits = []
    for number, layer in enumerate(load.layer_list, 1):
        name = f"Picture {number}" + f", camera {layer.camera}" * (layer.camera != MAIN_CAMERA)
        note = f"{local_time(layer.taken_at, zone)}." + " Excluded by a person: it does not count." * layer.excluded
        try:
            picture = yard.pictures.preview(layer, shown_width_px(layer.rating))
            exhibits.append(Exhibit.of(name, layer.rating, picture, yard.mask(layer.id), note, layer.width_px))
        except Missing:
            exhibits.append(Exhibit(name, layer.rating, f"{note} It is no longer kept."))
    return report_html(load.verdict, exhibits, load, zone)


class _Pipe(io.RawIOBase):
    """What ZipFile has written since it was last drained."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def write(self, chunk: bytes) -> int:  # type: ignore[override]
        self._chunks.append(chunk)
        return len(chunk)

    def drain(self) -> bytes:
        chunks, self._chunks = self._chunks, []
        return b"".join(chunks)


def fit_for_training(loads: Iterable[LoadSummary], with_simulated: bool) -> list[LoadSummary]:
    """Only a person's word is a label: a model must not learn from its own proposals."""
    return [load for load in loads if load.status is LoadStatus.CONFIRMED and (with_simulated or not load.simulated)]


def training_zip(yard: Yard, loads: Sequence[LoadSummary]) -> Iterator[bytes]:
    """GRADE/load-ID/layer-ID.jpg, a picture at a time. One that several loads share is given once."""
    pipe, rows, seen = _Pipe(), list[Sequence[object]]([_MANIFEST]), set[str]()
    with ZipFile(pipe, "w") as archive:
        for load in (yard.load(summary.id) for summary in loads):
            if (decision := load.decisions[-1]).grade is None:
                continue  # rejected since it was listed
            folder, pictures = f"{_folder_name(decision.grade)}/load-{load.id:06d}", 0
            for layer in load.layer_list:
                if layer.digest not in seen and (jpeg := _training_picture(yard, layer)):
                    archive.writestr(f"{folder}/layer-{layer.id:07d}.jpg", jpeg)
                    seen.add(layer.digest)
                    pictures += 1
                    yield pipe.drain()
            said = (load.proposed_grade, decision.is_override, decision.inspector, decision.reason, load.model)
            rows.append((folder, pictures, load.ticket, decision.grade, *said))
        archive.writestr("loads.csv", csv_text(rows))
    yield pipe.drain()


def _folder_name(grade: str) -> str:
    """Percent-encoded. A point at either end would hide the folder, leave it, or be dropped by Windows."""
    name = "".join(letter if letter.isalnum() else quote(letter, safe=" ") for letter in grade)
    return re.sub(r"^\.|\.$", "%2E", name)


def _training_picture(yard: Yard, layer: Layer) -> bytes | None:
    if layer.excluded or layer.rating.status is LayerStatus.UNUSABLE:
        return None
    try:
        if layer.rating.region is None:
            return yard.pictures.jpeg(layer.id)
        return as_jpeg(cut_out(yard.pictures.read(layer.id), layer.rating.region))
    except Missing:
        return None
