"""How often the 95% intervals hold the long-run value, on simulated windows measured from pixels.

    python benchmarks/intervals.py [WINDOWS]

Each window looks at a stretch of belt of its own. The long-run value is that of all windows pooled.
"""

import sys

import numpy as np
from ferrosight.imaging.calibration import Calibration
from ferrosight.pellets.analyser import Analyser, model_for
from ferrosight.pellets.distribution import Sieving, distribution_of
from ferrosight.pellets.method import Method
from ferrosight.pellets.repeats import follow
from ferrosight.pellets.tally import Tally
from ferrosight.pellets.window import Window
from ferrosight.simulation.optics import Optics, photograph
from ferrosight.simulation.pellets.beds import Bed, render

MM_PER_PX, FRAME_PX, STRETCH_PX = 0.6, (400, 320), 1200
FRAMES = {0.0: 3, 0.5: 5, 0.95: 30}  # in a window, by overlap


def main() -> None:
    rng, analyser = np.random.default_rng(0), Analyser(Calibration(mm_per_px=MM_PER_PX), model_for(Method.STAR))
    pooled: dict[float, list[Tally]] = {overlap: [] for overlap in FRAMES}
    for _ in range(int(sys.argv[1]) if sys.argv[1:] else 300):
        belt = render(Bed(layers=2), (STRETCH_PX, FRAME_PX[1]), MM_PER_PX, rng).radiance
        for overlap, frames in FRAMES.items():
            window, sighting = Window(frames), None
            for frame in range(frames):
                left = round(frame * (1 - overlap) * FRAME_PX[0])
                found = analyser.measure(photograph(belt[:, left : left + FRAME_PX[0]], Optics(defocus_px=0.4), rng))
                sighting = follow(sighting, *found.landmarks(MM_PER_PX))
                window.add(frame, found.tally, sighting.times_seen)
            pooled[overlap].append(window.pooled())
    for overlap, tallies in pooled.items():
        long_run, *windows = (distribution_of(tally, Sieving()) for tally in (sum(tallies, Tally()), *tallies))
        held = [[low <= getattr(long_run, name) <= high for name, (low, high) in w.sampling_noise_95] for w in windows]
        d50_pct, on_size_pct = 100 * np.mean(held, axis=0)
        print(f"overlap {overlap:4.0%}: D50 {d50_pct:.1f}%, on size {on_size_pct:.1f}% of {len(windows)} windows")


if __name__ == "__main__":
    main()
