"""Share one frame's jobs among threads. The jobs must release the GIL to gain from it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from ferrosight.inference.device import usable_cores

_HELPERS = ThreadPoolExecutor(usable_cores(), "helper")


def shared_out[ResultT](jobs: Sequence[Callable[[], ResultT]], threads: int) -> list[ResultT]:
    """Jobs begin in order. The caller works too, and never waits for a helper that has not begun."""
    waiting, results = iter(range(len(jobs))), {}

    def work() -> None:
        for index in waiting:
            results[index] = jobs[index]()

    helpers = [_HELPERS.submit(work) for _ in range(min(threads, len(jobs)) - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[index] for index in range(len(jobs))]
