"""Score a scrap model on simulated loads that it has not seen, with the product's own alarm.

    python benchmarks/scrap_masks.py [--model FILE] [--loads N] [--seed N] [--multi-scale]

A hazard is found if an alarm of its class has a quarter of its pixels in its box, and some of them in its patch.
An alarm is false if no pixel of its patch is truly of its class.
"""

import argparse
from collections import Counter
from pathlib import Path

import ferrosight_models
import numpy as np
from ferrosight.inference.card import ScrapCard
from ferrosight.inference.masks import predict_mask
from ferrosight.inference.model import Model
from ferrosight.scrap.hazards import find_hazards
from ferrosight.scrap.rules import HazardRules
from ferrosight.scrap_classes import CLASS_NAMES, NOT_CARGO, OVER_LENGTH, SEALED
from ferrosight.simulation.scrap.crane import make_magnet, under_magnet
from ferrosight.simulation.scrap.loads import MM_PER_PX, Layer, random_cargo, shares_pct, simulate_load
from ferrosight_export.masks.scoring import confusion_of, iou_pct, mask_scores


def count_alarms(layer: Layer, found: np.ndarray) -> Counter[tuple[str, str]]:
    counts, alarmed = Counter(), np.zeros(found.shape, np.uint8)
    for sighting in find_hazards(found, CLASS_NAMES, HazardRules(measured=()), MM_PER_PX):
        (left, top, right, bottom), label = sighting.box_px, CLASS_NAMES.index(sighting.scrap_class)
        box = np.s_[top:bottom, left:right]
        alarmed[box] |= np.uint8(1 + (sighting.scrap_class == SEALED))
        counts[sighting.scrap_class, "false"] += not ((found[box] == label) & (layer.mask[box] == label)).any()
    for pixels in layer.hazard_pixels:
        label = layer.mask.flat[pixels[0]]
        name = CLASS_NAMES[label]
        in_box = alarmed.flat[pixels] & (1 + (name == SEALED)) > 0
        counts[name, "true"] += 1
        counts[name, "found"] += bool(in_box.mean() >= 0.25 and (found.flat[pixels][in_box] == label).any())
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=ferrosight_models.SCRAP)
    parser.add_argument("--loads", type=int, default=40)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--multi-scale", action="store_true")
    given = parser.parse_args()
    model, rng = Model(given.model, ScrapCard), np.random.default_rng(given.seed)
    confusion, counts, of_loads, of_layers = 0, Counter(), [], []
    for number in range(given.loads):
        load = simulate_load([given.seed, number], random_cargo(rng))
        masks = [predict_mask(model, layer.picture, given.multi_scale) for layer in load.layers]
        for layer, found in zip(load.layers, masks, strict=True):
            confusion += confusion_of(layer.mask, found, len(CLASS_NAMES))
            counts += count_alarms(layer, found)
            of_layers.append(max(abs(pct - layer.shares_pct[name]) for name, pct in shares_pct([found]).items()))
        of_loads.append(max(abs(pct - load.shares_pct[name]) for name, pct in shares_pct(masks).items()))
        # Each load also gives a view with the magnet, as a stream does.
        x_px, y_px = rng.random(2) * load.floor.mask.shape[::-1]
        hidden = under_magnet(load.layers[-1], make_magnet(rng, MM_PER_PX), x_px, y_px)
        found = predict_mask(model, hidden.picture, given.multi_scale)
        confusion += confusion_of(hidden.mask, found, len(CLASS_NAMES))
    each = iou_pct(confusion)
    print(f"{model.name}, {given.loads} loads, {len(of_layers)} layers: {mask_scores(confusion)}")
    print(f"mIoU of the cargo's classes alone: {np.nanmean(each[len(NOT_CARGO) :]):.2f}")
    print(", ".join(f"{name} {pct:.1f}" for name, pct in zip(CLASS_NAMES, each, strict=True)))
    for unit, errors in (("load", np.array(of_loads)), ("layer", np.array(of_layers))):
        spread = f"{errors.mean():.2f} points on average, {errors.max():.2f} at most"
        print(f"the worst class share of a {unit} is off by {spread}; within 3 in {(errors <= 3).mean():.1%}")
    for name in (SEALED, OVER_LENGTH):
        found, true, false = (counts[name, what] for what in ("found", "true", "false"))
        print(f"{name}: {found} of {true} found ({found / max(1, true):.1%}), {false / given.loads:.2f} false a load")


if __name__ == "__main__":
    main()
