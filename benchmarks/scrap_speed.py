"""Time and peak memory of one 4K layer, with every pixel given to the network: small, and at the paper's size.

    python benchmarks/scrap_speed.py [--multi-scale]

The paper's size has random weights, which cost the same. Each model runs in a fresh process, without PyTorch.
"""

import argparse
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import ferrosight_models
from ferrosight.imaging.pictures import encode_jpeg, read_picture
from ferrosight.inference.card import ScrapCard
from ferrosight.inference.masks import at_working_scale, predict_mask
from ferrosight.inference.model import Model

WIDTH_PX = 3840


def measure(path: Path, photo: Path, mm_per_px: float | None, multi_scale: bool) -> None:
    model, picture = Model(path, ScrapCard, device="cpu"), read_picture(photo)
    predict_mask(model, picture[:224, :224])
    started_s, used_s = time.perf_counter(), time.process_time()
    predict_mask(model, at_working_scale(picture, mm_per_px, model.card.working_mm_per_px), multi_scale)
    times = f"{time.perf_counter() - started_s:.2f} s, {time.process_time() - used_s:.2f} s of CPU"
    peak_mb = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6
    print(f"{model.card.network}, {'rescaled' if mm_per_px else 'every pixel'}: {times}, {peak_mb:.0f} MB")


def compare(folder: Path, options: list[str]) -> None:
    from ferrosight.simulation.scrap.loads import Cargo, simulate_load
    from ferrosight_export.masks.networks import MaskNetwork
    from ferrosight_export.masks.recipe import export_masks

    load, photo, large = simulate_load(0, Cargo(layers=1), WIDTH_PX), folder / "layer.jpg", folder / "paper.onnx"
    photo.write_bytes(encode_jpeg(load.layers[0].picture))
    card = Model(ferrosight_models.SCRAP, ScrapCard).card.model_copy(update={"network": "wave-paper"})
    export_masks(MaskNetwork(card.network, len(card.classes)), card, large)
    for path in (ferrosight_models.SCRAP, large):
        for scale in ([], ["--mm-per-px", str(load.mm_per_px)]):
            subprocess.run([sys.executable, __file__, "--only", path, photo, *scale, *options], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--multi-scale", action="store_true")
    parser.add_argument("--only", nargs=2, type=Path, metavar=("MODEL", "PICTURE"))
    parser.add_argument("--mm-per-px", type=float)
    given = parser.parse_args()
    if given.only:
        measure(*given.only, given.mm_per_px, given.multi_scale)
        return
    with TemporaryDirectory() as folder:
        compare(Path(folder), ["--multi-scale"] * given.multi_scale)


if __name__ == "__main__":
    main()
