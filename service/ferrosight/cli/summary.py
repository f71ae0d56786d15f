"""The table and the plot of `measure`, which pool frames."""

from pathlib import Path

from ferrosight.archive.pool import Pool
from ferrosight.archive.run import Measured, Place
from ferrosight.cli.console import printable
from ferrosight.inference.device import CPU
from ferrosight.pellets.distribution import Distribution, Sieving, distribution_of
from ferrosight.quality import Reason, quality_of

# The name comes last, so that no column's width depends on rows to come, and none need be kept.
_FILE_ROW = "{:>7}  {:>6}  {:>6}  {:>6}  {:>9}  {:19}  {}"
_SIEVE_ROW = "{:>8}  {:>18}  {:>11}"


class Summary:
    """A row for each picture or video as it is done, and then the distribution of all together."""

    def __init__(self, sieving: Sieving, prints: bool) -> None:
        self._sieving, self._prints = sieving, prints
        self._all, self._video = Pool(), Pool()
        self._last: Place | None = None
        self._used: set[str] = set()

    def add(self, measured: Measured) -> None:
        place, result, last = measured.place, measured.result, self._last
        times_seen = self._all.add(result)
        if not self._prints:
            return
        if last is None:
            print(_FILE_ROW.format("Pellets", "D10 mm", "D50 mm", "D90 mm", "On size %", "Quality", "Picture"))
        elif place.path != last.path or (place.frame or 0) <= (last.frame or 0):
            self._finish_video()
        if place.frame is None:
            _print_row(printable(place.path), result.reason, result.distribution)
        else:
            self._video.add(result, times_seen)
        self._last = place
        self._used.add(f"{result.model} on the {'CPU' if result.device == CPU else 'GPU'}")

    def _finish_video(self) -> None:
        if self._last and (pool := self._video).reasons:
            name = f"{printable(self._last.path)} ({pool.used} of {pool.reasons.total()} frames)"
            _print_row(name, pool.reason, distribution_of(pool.tally, self._sieving))
            self._video = Pool()

    def finish(self) -> None:
        if self._last is None:
            return
        self._finish_video()
        print()
        for reason in filter(None, self._all.reasons):
            print(f"{reason}: {reason.advice}")
        if found := distribution_of(self._all.tally, self._sieving):
            print("\n" * any(self._all.reasons) + _SIEVE_ROW.format("Sieve mm", "Passing, % of mass", "% of number"))
            for mass, number in zip(found.passing, found.by_number.passing, strict=True):
                print(_SIEVE_ROW.format(f"{mass.sieve_mm:g}", f"{mass.passing_pct:.1f}", f"{number.passing_pct:.1f}"))
            print("", *self._in_words(found), sep="\n")
        print(f"Measured by {printable(' and '.join(sorted(self._used)))}.")

    def _in_words(self, found: Distribution) -> list[str]:
        noise, (low_mm, high_mm), pool = found.sampling_noise_95, self._sieving.on_size_mm, self._all
        return [
            f"By mass, from {found.count} pellets in the {pool.quality} pictures "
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
        plot_passing(tally, self._sieving, f"quality {self._all.quality}", path)
        return True


def _print_row(name: str, reason: Reason | None, found: Distribution | None) -> None:
    figures = ["-"] * 5
    if found:
        sizes = (f"{size:.2f}" for size in (found.d10_mm, found.d50_mm, found.d90_mm))
        figures = [str(found.count), *sizes, f"{found.on_size_pct:.1f}"]
    print(_FILE_ROW.format(*figures, f"{quality_of(reason)}{f': {reason}' if reason else ''}", name), flush=True)
