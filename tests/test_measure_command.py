import csv
import json
import os
import subprocess
import sys

import av
import cv2
import pytest
from ferrosight.simulation.pellets.beds import Bed
from support.scenes import MM_PER_PX, bed_picture, picture, png, scene, write_clip
from support.service import run

SCALE = ("--mm-per-px", MM_PER_PX)


@pytest.fixture
def bed(tmp_path):
    (path := tmp_path / "bed.png").write_bytes(png(picture()))
    return path


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_json_has_the_public_names(bed):
    (line,) = lines(run("measure", bed, *SCALE, "--json", "--sieves-mm", "16,12.5,9", "--on-size-mm", "10-14"))
    assert (line["image"], line["quality"], line["reason"], line["device"]) == (str(bed), "good", None, "cpu")
    assert {"x", "y", "diameter_mm", "class"} <= line["pellets"][0].keys()
    assert all(("lobes" in pellet) == (pellet["class"] == "joint") for pellet in line["pellets"])
    found = line["distribution"]
    assert found["count"] == sum(pellet["counted"] for pellet in line["pellets"])
    assert found["d50_mm"] == pytest.approx(scene().truth.sieve_size_mm(50), rel=0.03)
    assert [each["sieve_mm"] for each in found["passing"]] == [9, 12.5, 16]


def test_a_folder_is_measured_past_its_bad_files(tmp_path):
    good = png(picture())
    files = {"10.png": good, "2 Hämatit 球团.JPG": good, "=1+1.png": good, "no suffix": good, "notes.txt": b"hello"}
    files |= {"cut.png": good[:9000], "nothing.jpg": b"", "text.jpg": b"hello " * 999, "line\nbreak.mp4": b"x" * 999}
    files |= {"belt.png": png(picture(scene(Bed(layers=0))))}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    done = run("measure", ".", "gone.jpg", *SCALE, "--json", "--csv", "out.csv", "--overlay", ".", cwd=tmp_path)
    assert done.returncode == 1
    causes = ["cut.png: the picture is trunc", "break.mp4: not a readable video", "nothing.jpg: the file is empty"]
    causes += ["text.jpg: not a readable picture", "gone.jpg: No such file"]
    assert all(cause in line for cause, line in zip(causes, done.stderr.splitlines(), strict=True))
    found = {line["image"]: line["distribution"] for line in lines(done)}
    assert list(found) == ["2 Hämatit 球团.JPG", "10.png", "=1+1.png", "belt.png", "no suffix"]
    assert found.pop("belt.png") is None
    assert all(each == found["10.png"] for each in found.values())

    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        rows = {row["image"]: row for row in csv.DictReader(file)}
    assert float(rows["./=1+1.png"]["d50_mm"]) == found["10.png"]["d50_mm"]
    assert (rows["belt.png"]["quality"], rows["belt.png"]["d50_mm"]) == ("bad", "")
    drawn = cv2.imread(str(tmp_path / "10.overlay.jpg")).astype(int)
    assert (drawn[..., 1] - drawn[..., 2] > 50).mean() > 0.03
    assert (tmp_path / "10.png").read_bytes() == good


def test_the_table_pools_only_good_pictures_and_the_plot_is_drawn(bed, tmp_path):
    (tmp_path / "[red]dark.png").write_bytes(png(bed_picture(median_mm=15) // 8))
    d50_mm = lines(run("measure", bed, *SCALE, "--json"))[0]["distribution"]["d50_mm"]
    done = run("measure", tmp_path, *SCALE, "--plot", tmp_path / "curve.svg")
    for words in ("[red]dark.png", "uncertain: dark", f"D50        {d50_mm:.2f} mm", "(1 of 2)", "Not checked", "CPU"):
        assert words in done.stdout
    assert f"D50 {d50_mm:.2f}" in (tmp_path / "curve.svg").read_text()


def test_a_video_is_measured_frame_by_frame_and_counts_each_pellet_once(tmp_path):
    clip = write_clip(tmp_path / "belt.mp4", "h264", step_px=32, frames=21)
    frames = lines(run("measure", clip, *SCALE, "--json", "--every", 10))
    assert [(line["frame"], line["time_s"]) for line in frames] == [(0, 0), (10, 1), (20, 2)]
    table = run("measure", clip, *SCALE).stdout
    counted = int(table.split("By mass, from ")[1].split()[0])
    assert counted == pytest.approx(2.05 * frames[0]["distribution"]["count"], rel=0.1)  # it moves by one frame


def test_a_cut_video_gives_its_whole_frames_and_says_so(tmp_path):
    clip = write_clip(tmp_path / "belt.ts", "h264", step_px=32, frames=15)
    clip.write_bytes(clip.read_bytes()[: int(clip.stat().st_size * 0.8)])
    done = run("measure", clip, *SCALE, "--json")
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "belt.ts: the video is truncated" in done.stderr
    assert 5 <= len(lines(done)) < 15


@pytest.mark.parametrize("suffix", [".mkv", ".avi", ".mp4"])
def test_a_video_cut_between_frames_is_named_too(tmp_path, suffix):
    clip = write_clip(tmp_path / f"belt{suffix}", "h264", step_px=32, frames=30)
    with av.open(str(clip)) as container:
        cut_at = [packet.pos for packet in container.demux()][10]
    clip.write_bytes(clip.read_bytes()[: cut_at - 8])
    done = run("measure", clip, *SCALE, "--json")
    assert done.returncode == 1
    assert clip.name in done.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "--mm-per-px"),
        (("--mm-per-px", "nan"), "above 0"),
        (("--mm-per-px", "-1"), "above 0"),
        ((*SCALE, "--model", "bed.png"), "not an ONNX model"),
        ((*SCALE, "--csv", "bed.png"), "would be overwritten"),
        ((*SCALE, "--csv", "nowhere/a.csv"), "does not exist"),
        ((*SCALE, "--region", "1,1 2,2"), "--region"),
        ((*SCALE, "--sieves-mm", "6,3,9,12,5"), "decimal points"),
        ((*SCALE, "--on-size-mm", "16,9"), "lower size first"),
        ((*SCALE, "--device", "cuda:99"), "does not start"),
        ((*SCALE, "--scheduler", "nonsense://127.0.0.1:1"), "no Dask scheduler answers"),
    ],
)
def test_wrong_options_are_named(bed, options, cause):
    done = run("measure", bed.name, *options, cwd=bed.parent)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_the_service_never_imports_torch():
    code = "import sys, ferrosight.cli.main, ferrosight.api.app; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("has_home", [True, False])
def test_a_read_only_install_compiles_into_the_users_cache_or_says_what_to_set(tmp_path, has_home):
    """A file in a folder's place stops root too."""
    (tmp_path / "hot.py").write_text("from ferrosight.arrays import compiled\nprint(compiled(lambda x: 2 * x)(21))")
    for name in ["__pycache__"] + ["cache"] * (not has_home):
        (tmp_path / name).touch()
    env = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}
    done = subprocess.run([sys.executable, tmp_path / "hot.py"], env=env, capture_output=True, text=True)
    assert done.stdout == "42\n"
    assert (any(tmp_path.rglob("*.nbi")), "NUMBA_CACHE_DIR" in done.stderr) == (has_home, not has_home)


def test_one_picture_loads_no_library_that_it_has_no_use_for(bed):
    loaded = run("measure", bed, *SCALE, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
    assert "onnxruntime" in loaded
    assert not {"av", "distributed", "fastapi", "matplotlib", "scipy.spatial", "skimage"} & set(loaded)
