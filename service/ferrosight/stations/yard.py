"""The loads of all bays. A change is on disk before it is answered, and a repeated one changes nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from sqlite3 import Connection

from ferrosight.arrays import Array
from ferrosight.config.scrap import YardConfig
from ferrosight.errors import InputError
from ferrosight.faults import log
from ferrosight.imaging.pictures import decode_picture
from ferrosight.imaging.region import Polygon
from ferrosight.scrap.ledger import Ledger, StoredLayer
from ferrosight.scrap.loads import (
    MAIN_CAMERA,
    MOST_LAYERS,
    Amendment,
    BaySummary,
    Conflict,
    Delivery,
    Layer,
    Load,
    Ruling,
)
from ferrosight.scrap.verdict import judge
from ferrosight.stations.inbox import MOST_QUEUED, Busy
from ferrosight.stations.yard_bay import BaySetup, BayState, View
from ferrosight.stations.yard_records import YardRecords
from ferrosight.stations.yard_verdicts import rate_again, store_verdict
from ferrosight.storage import loads as stored
from ferrosight.storage.database import Database
from ferrosight.storage.layer_pictures import as_jpeg


class Yard(YardRecords):
    """Any thread may call."""

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._bays: dict[str, BayState] = {}
        self._former_bays: dict[str, BayState] = {}

    def set_bay(self, name: str, setup: BaySetup) -> None:
        """An open load's earlier layers are rated again when it is closed."""
        _ = setup.rater  # raises if the rules do not fit the model
        bay = self._bays.get(name) or BayState(name, setup)
        with bay.lock, self._database.transaction() as connection:
            bay.setup, (bay.summary, bay.open_load) = setup, bay.refresh(connection)
        self._bays[name] = bay

    def summary(self, bay: str) -> BaySummary:
        return self._bays[bay].summary

    def region(self, bay: str, camera: str = MAIN_CAMERA) -> Polygon | None:
        """The open load's own."""
        load = self._bays[bay].open_load
        return load.entries.region_of(camera) if load else None

    def classes(self) -> list[str]:
        return [name for bay in self._bays.values() if bay.setup.model for name in bay.setup.model.card.classes]

    def open(self, delivery: Delivery) -> Load:
        if (bay := self._bays.get(delivery.bay)) is None:
            raise InputError(
                f"there is no bay {delivery.bay}; the scrap stations are: {', '.join(self._bays) or 'none'}"
            )
        with self._changing(bay), self._writing(bay) as connection:
            if ledger := stored.load_with_ticket(connection, delivery.ticket):
                if ledger.delivery != delivery:
                    raise Conflict(f"ticket {delivery.ticket} belongs to load {ledger.id}, which has other particulars")
            elif bay.open_load:
                raise Conflict(f"{bay.name} has load {bay.open_load.id} open; close it first")
            else:
                rules = bay.setup.config.rules
                ledger = Ledger(
                    delivery=delivery,
                    entries=Amendment(**delivery.model_dump(exclude={"bay", "ticket"})),
                    simulated=bay.setup.simulated,
                    opened_at=datetime.now(UTC),
                    verdict=judge({}, rules),
                    rules=rules,
                )
                ledger = store_verdict(connection, bay, ledger)
        return self.load(ledger.id)

    def add_layer(self, load_id: int, file: bytes, name: str, camera: str = MAIN_CAMERA) -> Layer:
        ledger = self._ledger(load_id)
        ledger.check_open()
        bay = self._bay(ledger.delivery.bay, ledger)
        if not bay.uploads.acquire(blocking=False):
            raise Busy(f"{MOST_QUEUED} pictures are already waiting")
        try:
            try:
                picture = decode_picture(file)
                if (size_px := bay.setup.sizes_px.get(camera)) not in (None, picture.shape[1::-1]):
                    raise InputError(f"the bay's scale is for {size_px} pixels, and this has {picture.shape[1::-1]}")
            except InputError as error:
                raise InputError(f"{name}: {error}") from error
            with self._changing_load(load_id) as (bay, ledger):
                ledger.check_open()
                digest, twins = self._twins(picture)
                twin = next((layer for layer in twins if layer.load_id == load_id), None)
                return twin or self._add(bay, camera, bay.setup.view(camera), picture, digest, as_jpeg(picture, file))
        finally:
            bay.uploads.release()

    def add_frame(
        self,
        bay: str,
        picture: Array,
        camera: str = MAIN_CAMERA,
        region: Polygon | None = None,
        mm_per_px: float | None = None,
    ) -> Layer:
        """It joins the open load, or waits for assignment. A late retry must not join the next load."""
        with self._changing(self._bays[bay]) as held:
            digest, twins = self._twins(picture)
            open_id = held.open_load and held.open_load.id
            # The simulator shows the same pictures after each start.
            for twin in twins:
                if twin.bay == bay and (twin.load_id == open_id or not held.setup.simulated):
                    log.info("%s: this picture is layer %d already, and does not count again", bay, twin.id)
                    return twin
            own_region, own_mm_per_px = held.setup.view(camera)
            view = (region or own_region, mm_per_px or own_mm_per_px)
            return self._add(held, camera, view, picture, digest, as_jpeg(picture))

    def note_gap(self, bay: str, load_id: int) -> None:
        """A camera was lost or blind while this load was open."""
        with self._changing(self._bays[bay]) as held:
            if (ledger := held.open_load) and ledger.id == load_id and not ledger.has_gap:
                with self._writing(held) as connection:
                    store_verdict(connection, held, ledger.model_copy(update={"has_gap": True}))

    def exclude(self, layer_id: int, excluded: bool) -> Layer:
        if (load_id := self.layer(layer_id).load_id) is None:
            raise Conflict(f"layer {layer_id} is in no load; discard it instead")
        with self._changing_load(load_id) as (bay, ledger), self._writing(bay) as connection:
            ledger.check_open()
            layer = stored.layer(connection, layer_id).model_copy(update={"excluded": excluded})
            stored.save_layer(connection, layer)
            store_verdict(connection, bay, ledger)
        return layer

    def assign(self, load_id: int, layer_ids: Sequence[int]) -> Load:
        """All of the frames, or none."""
        with self._changing_load(load_id) as (bay, ledger):
            ledger.check_open()
            layers = {layer.digest: layer for layer in self._layers(load_id)}
            for frame in map(self.layer, layer_ids):
                if frame.bay != bay.name or frame.load_id not in (None, load_id):
                    owner = f"load {frame.load_id}" if frame.load_id else frame.bay
                    raise Conflict(f"layer {frame.id} belongs to {owner}")
                if (twin := layers.setdefault(frame.digest, frame)).id != frame.id:
                    raise Conflict(f"the load has the picture of frame {frame.id} already, as layer {twin.id}")
            _check_room(len(layers))
            self._settle(bay, ledger, list(layers.values()))
        return self.load(load_id)

    def discard(self, layer_id: int) -> None:
        with self._changing(self._bay(self.layer(layer_id).bay)) as bay:
            with self._writing(bay) as connection:
                if (frame := stored.layer(connection, layer_id)).load_id:
                    raise Conflict(f"layer {layer_id} belongs to load {frame.load_id}")
                stored.remove_layers(connection, [frame])
            self.pictures.remove(layer_id)

    def amend(self, load_id: int, amendment: Amendment) -> Load:
        with self._changing_load(load_id) as (bay, ledger):
            amended = ledger.amended(amendment, datetime.now(UTC))
            if ledger.closed_at:
                with self._writing(bay) as connection:
                    stored.save_load(connection, amended)
            else:
                self._settle(bay, amended, self._layers(load_id))
        return self.load(load_id)

    def close(self, load_id: int) -> Load:
        """A layer that a camera has taken counts, though it is still being rated."""
        ledger = self._ledger(load_id)
        self._bay(ledger.delivery.bay, ledger).setup.wait_for_layers()
        with self._changing_load(load_id) as (bay, ledger):
            if not ledger.closed_at:
                has_gap = ledger.has_gap or not bay.setup.saw_all_of(load_id)
                closed = ledger.model_copy(update={"closed_at": datetime.now(UTC), "has_gap": has_gap})
                self._settle(bay, closed, self._layers(load_id))
                self._drop_old_pictures(bay, datetime.now(UTC).timestamp())
        return self.load(load_id)

    def decide(self, load_id: int, ruling: Ruling) -> Load:
        with self._changing_load(load_id) as (bay, ledger), self._writing(bay) as connection:
            stored.save_load(connection, ledger.decided(ruling, stored.grades_given(connection), datetime.now(UTC)))
        return self.load(load_id)

    def _bay(self, name: str, ledger: Ledger | None = None) -> BayState:
        """The loads of a bay that is no longer configured can still be closed, weighed and decided."""
        if name in self._bays:
            return self._bays[name]
        bay = self._former_bays.setdefault(name, BayState(name, BaySetup()))
        if ledger and not ledger.closed_at:
            bay.setup, bay.open_load = BaySetup(YardConfig(rules=ledger.rules, pictures_d=36500)), ledger
        return bay

    @contextmanager
    def _changing(self, bay: BayState) -> Iterator[BayState]:
        with bay.lock:
            yield bay
        bay.setup.on_change()

    @contextmanager
    def _changing_load(self, load_id: int) -> Iterator[tuple[BayState, Ledger]]:
        ledger = self._ledger(load_id)
        with self._changing(self._bay(ledger.delivery.bay, ledger)) as bay:
            yield bay, self._ledger(load_id)

    @contextmanager
    def _writing(self, bay: BayState) -> Iterator[Connection]:
        """What the outputs see changes only once the database has."""
        with self._database.transaction(writing=True) as connection:
            yield connection
            state = bay.refresh(connection)
        bay.summary, bay.open_load = state

    def _add(self, bay: BayState, camera: str, view: View, picture: Array, digest: str, jpeg: bytes) -> Layer:
        ledger, rater, taken_at = bay.open_load, bay.setup.rater, datetime.now(UTC)
        if ledger:
            _check_room(len(self._layers(ledger.id)) + 1)
        region_px = (ledger and ledger.entries.region_of(camera)) or view[0]
        rated = rater.rate(picture, region_px, view[1])
        layer = StoredLayer(
            id=0,
            load_id=ledger and ledger.id,
            bay=bay.name,
            camera=camera,
            taken_at=taken_at,
            width_px=picture.shape[1],
            height_px=picture.shape[0],
            digest=digest,
            simulated=bay.setup.simulated,
            excluded=False,
            has_picture=True,
            rating=rated.rating,
            camera_region=view[0],
            mm_per_px=view[1],
            rated_with=rater.fingerprint(region_px),
        )
        dropped: list[StoredLayer] = []
        with self._writing(bay) as connection:
            layer = stored.save_layer(connection, layer)
            stored.set_mask(connection, layer.id, rated.mask)
            if ledger:
                store_verdict(connection, bay, ledger)
            else:
                # The oldest make room, and those with an alarm last of all.
                waiting = sorted(stored.unassigned(connection, bay.name)[:-1], key=lambda f: bool(f.rating.hazards))
                dropped = waiting[: max(0, len(waiting) + 1 - bay.setup.config.most_unassigned)]
                stored.remove_layers(connection, dropped)
            self.pictures.save(layer.id, jpeg)
        for frame in dropped:
            self.pictures.remove(frame.id)
        return layer

    def _settle(self, bay: BayState, ledger: Ledger, layers: list[StoredLayer]) -> None:
        """Stores the load with these layers, all rated by the present model, rules and regions."""
        rater, changed = bay.setup.rater, []
        for layer in layers:
            region_px = ledger.entries.region_of(layer.camera) or layer.camera_region
            if layer.rated_with != rater.fingerprint(region_px):
                rated = rate_again(self.pictures, layer, rater, region_px)
                update = {"rating": rated.rating, "rated_with": rater.fingerprint(region_px)}
                changed.append((layer.model_copy(update=update), rated))
        with self._writing(bay) as connection:
            for layer, rated in changed:
                stored.set_mask(connection, layer.id, rated.mask)
            for layer in ({layer.id: layer for layer in layers} | {layer.id: layer for layer, _ in changed}).values():
                stored.save_layer(connection, layer.model_copy(update={"load_id": ledger.id}))
            store_verdict(connection, bay, ledger)


def _check_room(layers: int) -> None:
    if layers > MOST_LAYERS:
        raise Conflict(f"a load takes at most {MOST_LAYERS} pictures; close it")
