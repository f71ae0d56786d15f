"""Time every feature through each interface, on small and large inputs from a fresh seed.

Each part runs in a process of its own. The run fails if a part does, or if an aim is missed.
"""

import argparse
import importlib
import json
import secrets
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from suite.common import FIGURES, ROOT, Bench

PARTS = ("pellets", "peak", "peers", "commands", "service", "history", "scrap", "loads", "phases", "training")


def main() -> None:
    parser = argparse.ArgumentParser(prog="suite", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--within", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    if given.within:
        sys.path.append(str(ROOT / "tests"))
        importlib.import_module(f"suite.{given.parts[0]}").run(Bench(given.seed, given.within))
        return
    with TemporaryDirectory() as folder:
        failed, began_s = [], time.monotonic()
        Path(folder, FIGURES).touch()
        for part in given.parts or PARTS:
            print(f"\n{part}, seed {given.seed}, after {time.monotonic() - began_s:.0f} s", flush=True)
            words = [sys.executable, "-m", "suite", part, "--seed", str(given.seed), "--within", folder]
            failed += [f"{part} failed"] * bool(subprocess.run(words).returncode)
        aims = [row for row in map(json.loads, Path(folder, FIGURES).read_text().splitlines()) if row["aim"]]
    missed = [row["line"] for row in aims if not row["met"]]
    print(f"\n{len(aims) - len(missed)} of {len(aims)} aims are met.", *missed, *failed, sep="\n")
    sys.exit(bool(missed or failed))


if __name__ == "__main__":
    main()
