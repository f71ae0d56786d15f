"""A layer from pixels to mask, in Python: the small network beside the paper's size, whose weights are random."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import ferrosight_models
from ferrosight.arrays import Array
from ferrosight.imaging.pictures import encode_jpeg, read_picture
from ferrosight.inference.card import ScrapCard
from ferrosight.inference.device import CPU
from ferrosight.inference.masks import at_working_scale, predict_mask
from ferrosight.inference.model import Model
from ferrosight.simulation.scrap.loads import Cargo, simulate_load

from suite.common import Bench, median_ms, memory_mb

WIDTH_PX = 3840


@cache
def _loaded(path: Path, photo: Path) -> tuple[Model[ScrapCard], Array]:
    return Model(path, ScrapCard, device=CPU), read_picture(photo)


def _mask(path: Path, photo: Path, mm_per_px: float | None) -> None:
    model, picture = _loaded(path, photo)
    predict_mask(model, at_working_scale(picture, mm_per_px, model.card.working_mm_per_px))


def _run_in(process: ProcessPoolExecutor, *arguments: object) -> None:
    process.submit(_mask, *arguments).result()


def run(bench: Bench) -> None:
    from ferrosight_export.masks.networks import MaskNetwork
    from ferrosight_export.masks.recipe import export_masks

    load = simulate_load(bench.seed, Cargo(layers=1), WIDTH_PX)
    photo, large = bench.folder / "layer.jpg", bench.folder / "paper.onnx"
    photo.write_bytes(encode_jpeg(load.layers[0].picture))
    card = Model(ferrosight_models.SCRAP, ScrapCard).card.model_copy(update={"network": "wave-paper"})
    export_masks(MaskNetwork(card.network, len(card.classes)), card, large)
    fresh = partial(ProcessPoolExecutor, 1, multiprocessing.get_context("spawn"))  # without PyTorch
    for name, mm_per_px, rounds in (("rescaled to 8 mm/px", load.mm_per_px, 15), ("every pixel", None, 3)):
        with fresh() as one, fresh() as other:
            jobs = {
                "small": partial(_run_in, one, ferrosight_models.SCRAP, photo, mm_per_px),
                "paper": partial(_run_in, other, large, photo, mm_per_px),
            }
            small_ms, paper_ms = median_ms(jobs, rounds).values()
            small_mb, paper_mb = (process.submit(memory_mb).result() for process in (one, other))
        bench.report(f"4K layer, {name}: wave-small", small_ms, "ms")
        bench.report("  its peak memory", small_mb, "MB", at_most=1000)
        bench.report(f"4K layer, {name}: wave-paper", paper_ms, "ms", peak_mb=paper_mb)
        bench.report("  against wave-small", paper_ms / small_ms, "×", at_least=10)
