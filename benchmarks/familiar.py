"""Which pictures pass as familiar to a model of simulated scrap: python benchmarks/familiar.py WAGON_FRAMES [MODEL]"""

import csv
import sys
from pathlib import Path

import ferrosight_models
import numpy as np
from ferrosight.imaging.pictures import decode_picture, encode_jpeg, read_picture
from ferrosight.inference.card import ScrapCard
from ferrosight.inference.looks import is_familiar
from ferrosight.inference.model import Model
from ferrosight.simulation.scrap.loads import random_cargo, simulate_load
from selection import MARKS, SEEDS

if __name__ == "__main__":
    looks = Model(Path(sys.argv[2]) if sys.argv[2:] else ferrosight_models.SCRAP, ScrapCard).card.looks
    loads = (simulate_load(seed, random_cargo(np.random.default_rng(seed))) for seed in SEEDS)
    sets = {"simulated, as JPEG": [decode_picture(encode_jpeg(each.picture)) for load in loads for each in load.layers]}
    for row in csv.DictReader(MARKS.read_text().splitlines()):
        sets.setdefault(f"real, {row['part']}", []).append(read_picture(Path(sys.argv[1], row["file"])))
    for name, pictures in sets.items():
        print(f"{name}: {sum(is_familiar(looks, picture) for picture in pictures)} of {len(pictures)} pass")
