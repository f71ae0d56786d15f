"""What is stored of all bays' loads, and how long its pictures are kept."""

from collections.abc import Iterator, Sequence

from ferrosight.arrays import Array
from ferrosight.errors import InputError
from ferrosight.scrap.drawing import draw_layer
from ferrosight.scrap.ledger import Ledger, StoredLayer
from ferrosight.scrap.loads import (
    Layer,
    Load,
    LoadSummary,
)
from ferrosight.scrap.rating import digest_of
from ferrosight.stations.yard_bay import BayState
from ferrosight.storage import loads as stored
from ferrosight.storage.database import Database
from ferrosight.storage.layer_pictures import LayerPictures

_DAY_S, _SIMULATED_PICTURES_S = 86400, 3600


class YardRecords:
    """Any thread may call."""

    def __init__(self, database: Database) -> None:
        self._database, self.pictures = database, LayerPictures(database.folder / "layers")

    def load(self, load_id: int) -> Load:
        with self._database.transaction() as connection:
            layers, grades = stored.layers_of(connection, load_id), stored.grades_given(connection)
            return stored.load(connection, load_id).load(layers, grades)

    def search(self, search: stored.Search, limit: int) -> list[LoadSummary]:
        with self._database.transaction() as connection:
            return list(map(LoadSummary.model_validate_json, stored.summaries(connection, search, limit)))

    def export(self, search: stored.Search, most: int) -> Iterator[LoadSummary]:
        """Oldest first, and one at a time: thousands of them at once keep the garbage collector busy."""
        with self._database.transaction() as connection:
            found = stored.summaries(connection, search, most + 1)
        if len(found) > most:
            raise InputError(f"an export takes at most {most} loads; narrow it with start and end")
        return map(LoadSummary.model_validate_json, reversed(found))

    def layer(self, layer_id: int) -> StoredLayer:
        with self._database.transaction() as connection:
            return stored.layer(connection, layer_id)

    def unassigned(self, bay: str | None) -> Sequence[Layer]:
        with self._database.transaction() as connection:
            return stored.unassigned(connection, bay)

    def mask(self, layer_id: int) -> bytes | None:
        with self._database.transaction() as connection:
            return stored.mask(connection, layer_id)

    def overlay(self, layer_id: int, width_px: int | None = None) -> Array:
        layer = self.layer(layer_id)
        picture = self.pictures.preview(layer, width_px)
        return draw_layer(picture, layer.rating, self.mask(layer_id), width_px, layer.width_px)

    def _ledger(self, load_id: int) -> Ledger:
        with self._database.transaction() as connection:
            return stored.load(connection, load_id)

    def _layers(self, load_id: int) -> list[StoredLayer]:
        with self._database.transaction() as connection:
            return stored.layers_of(connection, load_id)

    def _twins(self, picture: Array) -> tuple[str, list[StoredLayer]]:
        """The picture's digest, and the layers that have the same."""
        digest = digest_of(picture)
        with self._database.transaction() as connection:
            return digest, stored.with_digest(connection, digest)

    def _drop_old_pictures(self, bay: BayState, now_s: float) -> None:
        setup = bay.setup
        kept_s = _SIMULATED_PICTURES_S if setup.simulated else setup.config.pictures_d * _DAY_S
        with self._database.transaction(writing=True) as connection:
            old = stored.expired(connection, bay.name, now_s - kept_s, only_simulated=setup.simulated)
            for layer in old:
                stored.save_layer(connection, layer.model_copy(update={"has_picture": False}))
                stored.set_mask(connection, layer.id, None)
        for layer in old:
            self.pictures.remove(layer.id)
