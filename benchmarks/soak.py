"""Run `ferrosight serve` with eight stations under load, while cameras and Redis fail at random. Linux only.

It judges by its own record of what it sent and when it broke what, and exits with 1 if a check fails.
"""

import argparse
import random
import secrets
import sys
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from soaking import checks, clients
from soaking.chaos import break_at_random
from soaking.record import Record
from soaking.rig import Rig


def soak(folder: Path, seconds: float, seed: int) -> tuple[Record, str]:
    record, stop = Record(), Event()
    with ExitStack() as stack:
        rig = Rig(folder, stack, record, seconds, seed)
        record.began_s = time.monotonic()
        record.ended_s = record.began_s + seconds
        jobs = [partial(job, stop) for job in rig.senders] + clients.jobs(rig, record, stop)
        for name, faults in rig.faults.items():
            rng = random.Random(f"{seed} {name}")
            jobs.append(partial(break_at_random, name, faults, rng, record, stop))
        with ThreadPoolExecutor(len(jobs)) as pool:
            running = [pool.submit(job) for job in jobs]
            try:
                wait(running, seconds, FIRST_EXCEPTION)
            finally:
                stop.set()
        if error := next(filter(None, (job.exception() for job in running)), None):
            raise RuntimeError(f"a client or camera has failed. The service's log:\n{rig.service.log}") from error
        rig.finish()
    return record, rig.service.log


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    given = parser.parse_args()
    if not 2 <= given.minutes <= 360:  # time to break each part; Modbus's sequence would wrap
        parser.error("--minutes must be from 2 to 360")
    print(f"{given.minutes:g} minutes, seed {given.seed}", flush=True)
    with TemporaryDirectory() as folder:
        record, log = soak(Path(folder), 60 * given.minutes, given.seed)
    print(checks.overview(record))
    results = [check(record) for check in checks.ALL]
    for result in results:
        print(f"{'FAILED' if result.failures else 'ok':6} {result.summary}", *result.failures[:8], sep="\n       - ")
    if has_failed := any(result.failures for result in results):
        print(f"The service's log:\n{log}", file=sys.stderr)
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
