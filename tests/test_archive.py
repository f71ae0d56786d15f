"""`measure` on many files: in parallel, interrupted, and on a cluster."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

import ferrosight
import ferrosight_models
import pytest
from ferrosight.archive.files import Failure, list_files, unused_name
from ferrosight.archive.job import Done, Job, Meter
from ferrosight.archive.journal import Journal, journal_path
from ferrosight.archive.result import PelletResult
from ferrosight.archive.run import Run
from ferrosight.imaging.calibration import Calibration
from ferrosight.pellets.distribution import Sieving
from ferrosight.pellets.method import Method
from hypothesis import given, settings
from hypothesis import strategies as st
from support.cluster import DaskCluster
from support.onnx_bytes import with_metadata
from support.scenes import MM_PER_PX, belt_frame, png, write_clip
from support.service import FERROSIGHT, run

PICTURES, FRAMES = 8, 12
COMMAND = ["measure", "in", "--mm-per-px", str(MM_PER_PX), "--json", "--csv", "out.csv", "--overlay", "drawn"]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive") / "in"
    folder.mkdir()
    for number in range(PICTURES):
        (folder / f"{number}.png").write_bytes(png(belt_frame(200 * number, seed=number)))
    (folder / "1-cut.png").write_bytes((folder / "1.png").read_bytes()[:9000])
    write_clip(folder / "2-belt.mkv", "h264", step_px=32, frames=FRAMES)
    return folder


@pytest.fixture
def here(originals, tmp_path, monkeypatch):
    shutil.copytree(originals, tmp_path / "in")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path


def written(folder):
    files = [folder / "out.csv", *(folder / "drawn").rglob("*.jpg")]
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def unbroken(originals):
    done = run(*COMMAND, "--jobs", 1, cwd=originals.parent)
    assert (done.returncode, len(done.stdout.splitlines())) == (1, PICTURES + FRAMES)
    return done.stdout, written(originals.parent)


def journals():
    return list(Path("cache").rglob("*.sqlite*"))


def started(cleanup, *options, lines):
    """It cannot get far ahead of those lines, since each all but fills the pipe."""
    process = subprocess.Popen(
        [*FERROSIGHT, *COMMAND, *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    )
    cleanup.enter_context(process)
    cleanup.callback(process.kill)
    return process, "".join(process.stdout.readline() for _ in range(lines))


@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_an_interrupted_run_goes_on_and_equals_an_unbroken_one(here, unbroken, cleanup, how, status):
    process, _ = started(cleanup, "--jobs", "3", lines=6)
    process.send_signal(how)
    said = process.communicate()[1]
    assert process.returncode == status and "Traceback" not in said
    assert ("Run the same command" in said) == (how == signal.SIGINT)
    first = sorted(Path("drawn").rglob("*.jpg"))[:6]
    drawn_at = [path.stat().st_mtime_ns for path in first]

    done = run(*COMMAND)
    assert (done.stdout, written(here)) == unbroken
    assert done.returncode == 1 and "1-cut.png: the picture is truncated" in done.stderr and "Going on" in done.stderr
    assert [path.stat().st_mtime_ns for path in first] == drawn_at
    assert not journals()


def test_a_journal_is_only_for_the_same_settings_model_and_inputs(tmp_path):
    job, inputs = Job(Calibration(mm_per_px=0.3), Sieving(), model=tmp_path / "a.onnx"), [Path("in")]
    job.model.write_bytes(ferrosight_models.PELLETS.read_bytes())
    meter = Meter(job)
    changes = [
        {"calibration": Calibration(mm_per_px=0.3000001)},
        {"sieving": Sieving(on_size_mm=(9, 14))},
        {"method": Method.HYBRID},
        {"region_px": ((0, 0), (99, 0), (0, 99))},
        {"lists_pellets": False},
    ]
    paths = [journal_path(Meter(replace(job, **change)), inputs, 1) for change in changes]
    paths += [journal_path(meter, inputs, 1), journal_path(meter, inputs, 2), journal_path(meter, [Path("b")], 1)]
    assert journal_path(Meter(replace(job, device="cpu"), threads=1), inputs, 1) == paths[-3]
    job.model.write_bytes(with_metadata(job.model.read_bytes(), "note", "trained again"))
    assert len({*paths, journal_path(Meter(job), inputs, 1)}) == len(paths) + 1


class Readers:
    """In place of measuring, it takes a checksum of each picture."""

    def __init__(self, room=3):
        self.room, self.submitted, self.finished = room, 0, 0

    def submit(self, source):
        content = source.read_bytes() if isinstance(source, Path) else source.load().tobytes()
        self.submitted += 1
        assert self.submitted - self.finished <= self.room

        def finish():
            self.finished += 1
            return Done(PelletResult(None, str(hash(content)), "cpu", None, b"", b"", b""), b"overlay")

        return finish


def outcomes(workers, path, stop=None, every=1, overlays=None, tell=lambda _: None):
    with closing(Journal(path, tell)) as journal:
        found = Run(workers, journal, every, overlays).measure(list_files([Path("in")]))
        return [(each.place.path, each.place.frame, each.place.time_s, each.result) for each in islice(found, stop)]


def test_interruptions_anywhere_lose_and_repeat_nothing(here, tmp_path_factory):
    @settings(max_examples=15)
    @given(st.lists(st.integers(0, 23), max_size=3), st.integers(1, 9), st.sampled_from([1, 1, 5]))
    def check(stops, room, every):
        path, runs = tmp_path_factory.mktemp("journal") / "a.sqlite", [Readers(room) for _ in range(len(stops) + 1)]
        whole = outcomes(Readers(), None, every=every)
        for workers, stop in zip(runs, [*stops, None], strict=True):
            assert outcomes(workers, path, stop, every) == whole[:stop]
        assert sum(workers.finished for workers in runs) == len(whole)

    check()


def test_changed_files_and_lost_overlays_are_measured_again(here):
    path, drawn = here / "a.sqlite", here / "drawn"
    drawn.mkdir()
    outcomes(Readers(), path, overlays=drawn)
    changed, before = Path("in/3.png"), Path("in/3.png").stat()
    changed.write_bytes(changed.read_bytes()[:-1] + b"x")
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))  # as cp -p leaves it
    Path("in/4.png").unlink()
    shutil.copy("in/5.png", "in/0a.png")
    (drawn / "2-belt.frames/000007.overlay.jpg").unlink()
    (drawn / "6.overlay.jpg").write_bytes(b"of another run")
    assert outcomes(workers := Readers(), path, overlays=drawn) == outcomes(Readers(), None)
    assert workers.submitted == 4 and (drawn / "6.overlay.jpg").read_bytes() == b"overlay"
    write_clip(Path("in/2-belt.mkv"), "h264", step_px=8, frames=5)
    assert outcomes(workers := Readers(), path, overlays=drawn) == outcomes(Readers(), None)
    assert workers.submitted == 5


def test_a_journal_that_cannot_be_kept_costs_only_a_warning(here):
    whole, said = outcomes(Readers(), None), []
    (damaged := here / "a.sqlite").write_bytes(b"no database" * 999)
    (old := here / "old.sqlite").touch()
    os.utime(old, (0, time.time() - 31 * 86_400))
    with closing(Journal(here / "held.sqlite", said.append)):
        for path in (damaged, here / "in/0.png/a.sqlite", here / "held.sqlite"):
            assert outcomes(Readers(), path, tell=said.append) == whole
    assert [line.startswith("warning") for line in said] == [True] * 3 and "running already" in said[2]
    assert [path.name for path in here.glob("*.sqlite")] == ["held.sqlite"]


def test_subfolders_are_taken_on_request_without_loops(tmp_path):
    for name in ("day 10/a.jpg", "day 9/a.jpg", "day 9/a.overlay.jpg", ".hidden/a.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "day 9/loop").symlink_to(tmp_path)
    assert list_files([tmp_path], recursive=True) == [tmp_path / "day 9/a.jpg", tmp_path / "day 10/a.jpg"]
    assert list_files([tmp_path]) == [Failure(tmp_path, "the folder holds no pictures or videos")]


@given(st.lists(st.sampled_from(["a", "A", "a-2", "a-3", "a-2-2", "b"])))
def test_overlays_never_share_a_name(stems):
    used = Counter()
    assert len({unused_name(stem, used).casefold() for stem in stems}) == len(stems)


def test_a_missing_dask_extra_names_its_install_command():
    code = "import sys; sys.modules['distributed'] = None; from ferrosight.cli.main import main; main()"
    words = [sys.executable, "-c", code, "measure", ".", "--mm-per-px", "1", "--scheduler", "tcp://127.0.0.1:1"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 2 and "pip install '.[dask]'" in done.stderr


@pytest.mark.long
def test_a_cluster_gives_the_same_though_its_workers_and_then_its_scheduler_are_killed(here, unbroken, cleanup):
    shutil.copy(ferrosight_models.PELLETS, "pellets.onnx")  # the workers run elsewhere, and must be sent it
    cluster = cleanup.enter_context(DaskCluster(here / "elsewhere", workers=0))
    options = ["--scheduler", cluster.address, "--model", "pellets.onnx"]
    doomed = [cluster.add_doomed_worker(tasks) for tasks in (4, 7)]
    process, _ = started(cleanup, *options, lines=0)
    output = cleanup.enter_context(ThreadPoolExecutor(1)).submit(process.communicate)
    cleanup.callback(process.kill)
    assert [worker.wait(300) for worker in doomed] == [-9, -9]
    cluster.add_worker()
    printed, said = output.result(300)
    assert (printed, written(here)) == unbroken, said
    assert process.returncode == 1 and said.count("error") == 1  # of the cut picture

    process, _ = started(cleanup, *options, lines=3)
    cluster.kill()
    said = process.communicate(timeout=120)[1]
    assert process.returncode == 2 and "is lost" in said and "Traceback" not in said
    done = run(*COMMAND, "--model", "pellets.onnx")
    assert (done.stdout, written(here)) == unbroken and "Going on" in done.stderr


@pytest.mark.long
def test_a_worker_of_another_version_is_refused(here, cleanup):
    shutil.copytree(Path(ferrosight.__file__).parent, "other/ferrosight", ignore=shutil.ignore_patterns("__pycache__"))
    with Path("other/ferrosight/errors.py").open("a") as source:
        source.write("# changed\n")
    cluster = cleanup.enter_context(DaskCluster(here / "elsewhere", workers=0))
    cluster.add_worker(env=os.environ | {"PYTHONPATH": str(here / "other")})
    for _ in range(2):  # it may join during the first run, and is there before the second
        done = run(*COMMAND, "--scheduler", cluster.address)
        assert (done.returncode, done.stdout) == (2, "") and "another version" in done.stderr
