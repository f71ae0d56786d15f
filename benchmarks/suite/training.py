"""`ferrosight train` on the simulators, from a cold start to the checked export."""

from suite.common import FERROSIGHT, Bench, command

STEPS = {"pellets": 20, "scrap": 10}


def run(bench: Bench) -> None:
    for task, steps in STEPS.items():
        words = (FERROSIGHT, "train", task, "--seed", bench.seed, "--out")
        few, many = (command(*words, bench.folder / f"{task}-{n}.onnx", "--steps", n) for n in (steps, 10 * steps))
        bench.report(f"train {task}, {steps} steps", few.wall_s, "s", peak_mb=few.peak_mb)
        bench.report(f"train {task}, {10 * steps} steps", many.wall_s, "s", peak_mb=many.peak_mb)
