"""What a new user does."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import httpx2
import pytest
from support.peers import free_port, is_listening, program, until

pytestmark = pytest.mark.long
ROOT = Path(__file__).parents[1]


def test_make_demo_and_measure_in_a_fresh_copy(tmp_path):
    listed = subprocess.check_output(
        [program("git"), "ls-files", "--cached", "--others", "--exclude-standard"], cwd=ROOT
    )
    for name in listed.decode().splitlines():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    port = free_port()
    env = {key: value for key, value in os.environ.items() if not key.startswith(("MAKE", "VIRTUAL_ENV", "PYTHON"))}
    with subprocess.Popen(["make", "demo", f"PORT={port}"], cwd=tmp_path, env=env, start_new_session=True) as demo:
        try:
            until(lambda: is_listening(port) or demo.poll() is not None, 900)
            http = httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False)
            until(lambda: http.get("/v1/stations/disc-1").json()["quality"] == "good", 180)
        finally:
            os.killpg(demo.pid, signal.SIGTERM)

    readme = (ROOT / "README.md").read_text(encoding="utf-8").splitlines()
    (command,) = (line for line in readme if line.startswith(".venv/bin/ferrosight measure"))
    assert "D50" in subprocess.check_output(command, shell=True, cwd=tmp_path, env=env, text=True)
    train = [".venv/bin/ferrosight", "train", "pellets", "--out", "a.onnx"]
    assert "pip install '.[train]'" in subprocess.run(train, cwd=tmp_path, capture_output=True, text=True).stderr
