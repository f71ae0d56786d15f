"""The table and the plot of `measure`, which pool frames."""

import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from ferrosight.cli.console import printable
from ferrosight.cli.reports import Result
from ferrosight.pellets.analyser import Analyser
from ferrosight.pellets.distribution import Distribution, Sieving, distribution_of
from ferrosight.pellets.repeats import Sighting, follow
from ferrosight.pellets.tally import Tally
from ferrosight.pellets.window import Window
from ferrosight.quality import Quality, Reason, quality_of


@dataclass
class _Pool:
    """Pictures of good quality or, only if there are none, doubtful ones."""

    windows: dict[Quality, Window] = field(default_factory=lambda: {quality: Window(math.inf) for quality in Quality})
    reasons: Counter[Reason | None] = field(default_factory=Counter)

    @property
    def reason(self) -> Reason | None:
        return min(self.reasons, key=lambda reason: (list(Quality).index(quality_of(reason)), -self.reasons[reason]))

    @property
    def used(self) -> int:
        return sum(count for reason, count in self.reasons.items() if quality_of(reason) is quality_of(self.reason))

    @property
    def tally(self) -> Tally:
        return self.windows[quality_of(self.reason)].pooled() if self.reasons else Tally()


class Summary:
    """A row for each picture or video, and the distribution of all together."""

    def __init__(self, analyser: Analyser, sieving: Sieving) -> None:
        self._analyser, self._sieving = analyser, sieving
        self._all, self._file, self._path = _Pool(), _Pool(), Path()
        self._rows: list[list[str]] = []
        self._sighting: Sighting | None = None

    def add(self, result: Result) -> None:
        if result.item.frame is None or result.item.path != self._path:
            self._finish_file()
        self._path, measurement = result.item.path, result.measurement
        self._sighting = follow(self._sighting, *measurement.landmarks(self._analyser.calibration.mm_per_px))
        for pool in (self._all, self._file):
            pool.windows[measurement.quality].add(0, measurement.tally, self._sighting.times_seen)
            pool.reasons[measurement.reason] += 1

    def _finish_file(self) -> None:
        pool, self._file = self._file, _Pool()
        if pool.reasons:
            frames, found = pool.reasons.total(), distribution_of(pool.tally, self._sieving)
            name = printable(self._path.name) + (f" ({pool.used} of {frames} frames)" if frames > 1 else "")
            quality = f"{quality_of(pool.reason)}{f': {pool.reason}' if pool.reason else ''}"
            figures = ["-"] * 5
            if found:
                sizes = (f"{size:.2f}" for size in (found.d10_mm, found.d50_mm, found.d90_mm))
                figures = [str(found.count), *sizes, f"{found.on_size_pct:.1f}"]
            self._rows.append([name, quality, *figures])

    def print(self) -> None:
        self._finish_file()
        if not self._rows:
            return
        console = Console(markup=False, highlight=False, emoji=False)
        console.print(
            _table(["Picture", "Quality", "Pellets", "D10 mm", "D50 mm", "D90 mm", "On size %"], self._rows, 2)
        )
        for reason in filter(None, self._all.reasons):
            console.print(f"{reason}: {reason.advice}")
        if found := distribution_of(self._all.tally, self._sieving):
            sieves = [
                [f"{mass.sieve_mm:g}", f"{mass.passing_pct:.1f}", f"{number.passing_pct:.1f}"]
                for mass, number in zip(found.passing, found.by_number.passing, strict=True)
            ]
            console.print(_table(["Sieve mm", "Passing, % of mass", "% of number"], sieves, 0))
            console.print("\n".join(self._in_words(found)), soft_wrap=True)
        console.print(
            f"Measured by {self._analyser.model_name} on the {'GPU' if self._analyser.device == 'cuda' else 'CPU'}."
        )

    def _in_words(self, found: Distribution) -> list[str]:
        noise, (low_mm, high_mm), pool = found.sampling_noise_95, self._sieving.on_size_mm, self._all
        return [
            f"By mass, from {found.count} pellets in the {quality_of(pool.reason)} pictures "
            f"({pool.used} of {pool.reasons.total()}):",
            f"  D50        {found.d50_mm:.2f} mm ({noise.d50_mm[0]:.2f} to {noise.d50_mm[1]:.2f})",
            f"  On size    {found.on_size_pct:.1f}% ({noise.on_size_pct[0]:.1f} to {noise.on_size_pct[1]:.1f}), "
            f"with {found.undersize_pct:.1f}% under {low_mm:g} mm and {found.oversize_pct:.1f}% over {high_mm:g} mm",
            f"  Classes    {', '.join(f'{name} {share:.1f}%' for name, share in found.class_pct.items()) or '-'}",
            f"By number: mean {found.mean_diameter_mm:.2f} mm, D50 {found.by_number.d50_mm:.2f} mm.",
            "Brackets are 95% intervals from sampling noise only. Not checked against a sieve.",
        ]

    def plot(self, path: Path) -> bool:
        """False when there is nothing to plot."""
        from ferrosight.pellets.plotting import plot_passing

        if not (tally := self._all.tally).count:
            return False
        plot_passing(tally, self._sieving, f"quality {quality_of(self._all.reason)}", path)
        return True


def _table(headings: list[str], rows: list[list[str]], text_columns: int) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for column, heading in enumerate(headings):
        table.add_column(
            heading, justify="left" if column < text_columns else "right", overflow="fold", no_wrap=column > 0
        )
    for row in rows:
        table.add_row(*row)
    return table
