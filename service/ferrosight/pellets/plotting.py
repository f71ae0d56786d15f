"""Plot a passing curve."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ferrosight.pellets.distribution import Cumulative, Sieving
from ferrosight.pellets.tally import EDGES_MM, Tally


def plot_passing(tally: Tally, sieving: Sieving, remark: str, path: Path) -> None:
    mass, number = Cumulative(tally.mass), Cumulative(tally.number)
    figure = Figure(figsize=(8, 5), dpi=130, layout="constrained")
    axes = figure.subplots()
    axes.axvspan(*sieving.on_size_mm, color="0.92", label="On size")
    for curve, label, colour, style in ((mass, "By mass", "#1f4e79", "-"), (number, "By number", "0.45", "--")):
        axes.plot(EDGES_MM, [100 * curve.share_under(size) for size in EDGES_MM], style, color=colour, label=label)
    passing_pct = [100 * mass.share_under(size) for size in sieving.sieves_mm]
    axes.plot(sieving.sieves_mm, passing_pct, "o", color="#1f4e79", clip_on=False, label="Sieves")
    for size_mm, share_pct in zip(sieving.sieves_mm, passing_pct, strict=True):
        axes.annotate(f"{share_pct:.0f}", (size_mm, share_pct), xytext=(-4, 6), textcoords="offset points", ha="right")
    sizes = ", ".join(f"D{share} {mass.size_at(share / 100):.2f}" for share in (10, 50, 90))
    axes.set_title(f"{sizes} mm by mass\n{tally.new_count} pellets, {remark}; not checked against a sieve")
    widest_mm = np.ceil(max(mass.size_at(0.995), *sieving.sieves_mm, *sieving.on_size_mm)) + 1
    axes.set(xlabel="Size, mm", ylabel="Passing, %", xlim=(0, widest_mm), ylim=(0, 105))
    axes.grid(color="0.85", linewidth=0.6)
    axes.legend(loc="upper left")
    figure.savefig(path)
