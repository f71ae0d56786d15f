"""Loads and their layers in the database."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from ferrosight.scrap.ledger import Ledger, StoredLayer
from ferrosight.scrap.loads import MOST_LAYERS, LoadStatus, Missing

Id = Annotated[int, Field(ge=1, lt=2**63)]


class Search(BaseModel):
    model_config = ConfigDict(extra="forbid")

    bay: str | None = Field(None, description="A scrap station's id")
    status: list[LoadStatus] = Field([], description="Any of these")
    search: str = Field(
        "", max_length=200, description="Words in the ticket, vehicle, supplier or a grade, in any case"
    )
    supplier: str | None = Field(None, description="The whole name, in any case")
    grade: str | None = Field(None, description="The inspector's, or else the proposal")
    start: AwareDatetime | None = Field(None, description="Opened from this time on, with its offset")
    end: AwareDatetime | None = Field(None, description="Opened before this time")
    before: Id | None = Field(None, description="Only loads with a lower id: the last id of the page before")


def save_load(connection: sqlite3.Connection, ledger: Ledger) -> Ledger:
    """One with no id gets it here."""
    summary = ledger.summary()
    words = (summary.ticket, summary.vehicle, summary.supplier, summary.declared_grade, summary.grade)
    row = (
        *(ledger.id or None, summary.bay, summary.ticket, summary.status, summary.opened_at.timestamp()),
        *((summary.supplier or "").casefold(), summary.grade or "", " ".join(filter(None, words)).casefold()),
        *(summary.model_dump_json(), ledger.model_dump_json()),
    )
    query = """INSERT INTO loads VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET
               (status, supplier, grade, words, summary, ledger) = (excluded.status, excluded.supplier, excluded.grade,
               excluded.words, excluded.summary, excluded.ledger) RETURNING id"""
    (load_id,) = connection.execute(query, row).fetchone()
    return ledger if ledger.id else save_load(connection, ledger.model_copy(update={"id": load_id}))


def _load_where(connection: sqlite3.Connection, condition: str, value: object) -> Ledger | None:
    row = connection.execute(
        f"SELECT ledger FROM loads WHERE {condition} ORDER BY id DESC LIMIT 1", (value,)
    ).fetchone()
    return Ledger.model_validate_json(row[0]) if row else None


def load(connection: sqlite3.Connection, load_id: int) -> Ledger:
    if (ledger := _load_where(connection, "id = ?", load_id)) is None:
        raise Missing(f"there is no load {load_id}")
    return ledger


def load_with_ticket(connection: sqlite3.Connection, ticket: str) -> Ledger | None:
    return _load_where(connection, "ticket = ?", ticket)


def last_load(connection: sqlite3.Connection, bay: str) -> Ledger | None:
    """If the bay has an open load, this is it."""
    return _load_where(connection, "bay = ?", bay)


def summaries(connection: sqlite3.Connection, search: Search, limit: int) -> list[str]:
    """Newest first, as the JSON of a `LoadSummary`, which is far smaller."""
    conditions = [
        ("bay = ?", search.bay),
        ("status IN (SELECT value FROM json_each(?))", search.status and json.dumps(search.status)),
        ("supplier = ?", search.supplier and search.supplier.strip().casefold()),
        ("grade = ? COLLATE NOCASE", search.grade),
        ("opened_s >= ?", search.start and search.start.timestamp()),
        ("opened_s < ?", search.end and search.end.timestamp()),
        ("id < ?", search.before),
        *(("instr(words, ?)", word) for word in search.search.casefold().split()),
    ]
    given = [(condition, value) for condition, value in conditions if value not in (None, "", [])]
    where = " AND ".join(condition for condition, _ in given) or "1"
    query = f"SELECT summary FROM loads WHERE {where} ORDER BY id DESC LIMIT ?"
    return [row for (row,) in connection.execute(query, [*(value for _, value in given), limit])]


def grades_given(connection: sqlite3.Connection) -> list[str]:
    query = "SELECT DISTINCT grade FROM loads WHERE status = ? ORDER BY grade"
    return [grade for (grade,) in connection.execute(query, (LoadStatus.CONFIRMED,))]


def save_layer(connection: sqlite3.Connection, layer: StoredLayer) -> StoredLayer:
    """One with no id gets it here."""
    row = (layer.id or None, layer.load_id, layer.bay, layer.digest, layer.taken_at.timestamp(), layer.has_picture)
    query = """INSERT INTO layers VALUES (?, ?, ?, ?, ?, ?, ?, NULL) ON CONFLICT (id) DO UPDATE SET
               (load_id, has_picture, layer) = (excluded.load_id, excluded.has_picture, excluded.layer) RETURNING id"""
    (layer_id,) = connection.execute(query, (*row, layer.model_dump_json())).fetchone()
    return layer if layer.id else save_layer(connection, layer.model_copy(update={"id": layer_id}))


def _layers_where(connection: sqlite3.Connection, condition: str, *values: object) -> list[StoredLayer]:
    rows = connection.execute(f"SELECT layer FROM layers WHERE {condition}", values)
    return [StoredLayer.model_validate_json(row) for (row,) in rows]


def layer(connection: sqlite3.Connection, layer_id: int) -> StoredLayer:
    if not (found := _layers_where(connection, "id = ?", layer_id)):
        raise Missing(f"there is no layer {layer_id}")
    return found[0]


def layers_of(connection: sqlite3.Connection, load_id: int) -> list[StoredLayer]:
    return _layers_where(connection, "load_id = ? ORDER BY id", load_id)


def unassigned(connection: sqlite3.Connection, bay: str | None) -> list[StoredLayer]:
    return _layers_where(connection, "load_id IS NULL AND ? IN (bay, '') ORDER BY id", bay or "")


def with_digest(connection: sqlite3.Connection, digest: str) -> list[StoredLayer]:
    return _layers_where(connection, "digest = ? ORDER BY id", digest)


def newest_layer(connection: sqlite3.Connection, bay: str) -> StoredLayer | None:
    return next(iter(_layers_where(connection, "bay = ? ORDER BY id DESC LIMIT 1", bay)), None)


def expired(connection: sqlite3.Connection, bay: str, before_s: float, only_simulated: bool) -> list[StoredLayer]:
    """Layers of loads whose pictures may go: at most twice what a load can bring."""
    condition = """has_picture AND bay = ? AND taken_s < ? AND load_id IS NOT NULL
                   AND json_extract(layer, '$.simulated') >= ? LIMIT ?"""
    return _layers_where(connection, condition, bay, before_s, only_simulated, 2 * MOST_LAYERS)


def shares_a_picture(connection: sqlite3.Connection, load_id: int) -> bool:
    query = """SELECT 1 FROM layers AS own JOIN layers AS other USING (digest)
               WHERE own.load_id = ? AND other.load_id != own.load_id LIMIT 1"""
    return connection.execute(query, (load_id,)).fetchone() is not None


def remove_layers(connection: sqlite3.Connection, layers: Sequence[StoredLayer]) -> None:
    connection.executemany("DELETE FROM layers WHERE id = ?", [(each.id,) for each in layers])


def set_mask(connection: sqlite3.Connection, layer_id: int, mask: bytes | None) -> None:
    connection.execute("UPDATE layers SET mask = ? WHERE id = ?", (mask, layer_id))


def mask(connection: sqlite3.Connection, layer_id: int) -> bytes | None:
    row = connection.execute("SELECT mask FROM layers WHERE id = ?", (layer_id,)).fetchone()
    return row[0] if row else None
