"""Keep a stored load's ratings and verdict in step with its bay's model and rules."""

from collections import defaultdict
from sqlite3 import Connection

from ferrosight.imaging.region import Polygon
from ferrosight.scrap.findings import Flag, LayerStatus, Rating
from ferrosight.scrap.ledger import Ledger, StoredLayer
from ferrosight.scrap.loads import (
    Missing,
)
from ferrosight.scrap.rating import Rated, Rater
from ferrosight.scrap.verdict import judge
from ferrosight.stations.yard_bay import BayState
from ferrosight.storage import loads as stored
from ferrosight.storage.layer_pictures import LayerPictures


def rate_again(pictures: LayerPictures, layer: StoredLayer, rater: Rater, region_px: Polygon | None) -> Rated:
    try:
        rated = rater.rate(pictures.read(layer.id), region_px, layer.mm_per_px)
    except Missing:
        rated = Rated(rater.unreadable(region_px))
    return Rated(rated.rating.with_alarms_of(layer.rating), rated.mask)


def store_verdict(connection: Connection, bay: BayState, ledger: Ledger) -> Ledger:
    """A layer that another model or other rules rated counts only with its alarms."""
    rater, layers = bay.setup.rater, stored.layers_of(connection, ledger.id)
    cameras, excluded = defaultdict[str, list[Rating]](list), list[Rating]()
    for layer in layers:
        rating = layer.rating
        if layer.rated_with != rater.fingerprint(rating.region) and rating.status is not LayerStatus.UNUSABLE:
            rating = rater.blank(LayerStatus.RECORDED, None, rating.region).with_alarms_of(rating)
        (excluded if layer.excluded else cameras[layer.camera]).append(rating)
    verdict = judge(cameras, rater.rules, ledger.entries.declared_grade, excluded, ledger.has_gap)
    simulated = ledger.simulated or any(layer.simulated for layer in layers)
    reused = [Flag.REUSED_PICTURE] * (not simulated and stored.shares_a_picture(connection, ledger.id))
    verdict = verdict.model_copy(update={"flags": verdict.flags + reused, **rater.credit})
    update = {"verdict": verdict, "rules": rater.rules, "model_grades": rater.model_grades, "simulated": simulated}
    return stored.save_load(connection, ledger.model_copy(update=update))
