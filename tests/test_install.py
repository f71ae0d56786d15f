"""What a new user does."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import venv
from pathlib import Path

import httpx2
import pytest
from support.peers import Peer, free_port, is_listening, program, until
from support.service import compose_files

pytestmark = pytest.mark.long
ROOT = Path(__file__).parents[1]
CLEAN_ENV = {key: value for key, value in os.environ.items() if not key.startswith(("MAKE", "VIRTUAL_ENV", "PYTHON"))}


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    """The working tree as a repository of its own."""
    folder, git = tmp_path_factory.mktemp("checkout"), program("git")
    listed = subprocess.check_output([git, "ls-files", "--cached", "--others", "--exclude-standard"], cwd=ROOT)
    for name in listed.decode().splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], [*author, "commit", "--no-verify", "-m", "All"]):
        subprocess.run([git, *words], cwd=folder, check=True, capture_output=True)
    return folder


def check_demo(command, folder, env):
    port = free_port()
    words = [str(word).format(port=port) for word in command]
    with subprocess.Popen(words, cwd=folder, env=env, start_new_session=True) as demo:
        try:
            until(lambda: is_listening(port) or demo.poll() is not None, 900)
            http = httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False)
            until(lambda: http.get("/v1/stations/disc-1").json()["quality"] == "good", 180)
            assert all(http.get(path).is_success for path in ("/", "/v1/stations/disc-1/report.html"))
        finally:
            os.killpg(demo.pid, signal.SIGTERM)


def test_make_demo_and_measure_in_a_fresh_copy(fresh):
    check_demo(["make", "demo", "PORT={port}"], fresh, CLEAN_ENV)
    readme = (ROOT / "README.md").read_text(encoding="utf-8").splitlines()
    (command,) = (line for line in readme if line.startswith(".venv/bin/ferrosight measure"))
    assert "D50" in subprocess.check_output(command, shell=True, cwd=fresh, env=CLEAN_ENV, text=True)
    train = [".venv/bin/ferrosight", "train", "pellets", "--out", "a.onnx"]
    assert "pip install '.[train]'" in subprocess.run(train, cwd=fresh, capture_output=True, text=True).stderr


def test_a_wheel_and_a_git_url_each_install_and_run_outside_the_checkout(fresh, tmp_path):
    """To save minutes, the libraries are those of `make install`, and the second takes the first's compiled code."""
    env = CLEAN_ENV | {"NUMBA_CACHE_DIR": str(tmp_path / "compiled")}

    def call(*words):
        return subprocess.check_output(words, cwd=tmp_path, env=env, text=True)

    call("make", "-C", fresh, "install")
    venv.create(tmp_path / "env", symlinks=True)
    (installed,), (libraries,) = (each.glob("lib/*/site-packages") for each in (tmp_path / "env", fresh / ".venv"))
    (installed / "libraries.pth").write_text(str(libraries))
    pip, ferrosight = ("env/bin/python", "-m", "pip", "--quiet"), "env/bin/ferrosight"
    call(*pip, "wheel", "--no-deps", fresh)
    (wheel,) = tmp_path.glob("ferrosight-*.whl")
    shutil.copy(ROOT / "tests/data/disc-b.jpg", tmp_path)
    packaged = {
        path.split("/", 1)[1] for path in call("git", "-C", fresh, "ls-files", "service", "models", "export").split()
    }
    for source in (wheel, f"git+{fresh.as_uri()}"):
        call(*pip, "install", "--no-deps", "--ignore-installed", source)
        for name in packaged:
            os.utime(installed / name, (1e9, 1e9))  # which fails if it is missing; Numba's cache goes by this time
        assert call("env/bin/python", "-c", "import ferrosight; print(ferrosight.__file__)").startswith(str(installed))
        assert call(ferrosight, "--version").strip() == wheel.name.split("-")[1]
        assert json.loads(call(ferrosight, "measure", "disc-b.jpg", "--mm-per-px", "0.298", "--json"))["pellets"]
        check_demo([ferrosight, "demo", "--port", "{port}"], tmp_path, env)
        call(*pip, "uninstall", "--yes", "ferrosight")


def test_the_dockerfile_installs_starts_and_passes_its_health_check(tmp_path, cleanup, redis_server):
    """Its own instructions, with a folder for the image's root. Only the apt-get step is left out."""
    text = re.sub(r"(?<=[ \"=])/(?=src|opt|var/lib/ferrosight|etc)", f"{tmp_path}/", (ROOT / "Dockerfile").read_text())
    stages = dict(re.findall(r"^FROM \S+ AS (\S+)\n(.*?)(?=^FROM |\Z)", text.replace("\\\n", ""), re.M | re.S))
    env, seen = dict(CLEAN_ENV), {}
    for word, rest in re.findall(r"^([A-Z]+) (.*)", stages["build"] + stages["runtime"], re.M):
        seen[word] = rest
        if word == "WORKDIR":
            Path(rest).mkdir(parents=True)
        elif word == "COPY":
            *sources, target = rest.split()
            for source in sources:
                assert any(source.startswith(line[1:]) for line in (ROOT / ".dockerignore").read_text().split()[1:])
                (shutil.copytree if (ROOT / source).is_dir() else shutil.copy)(ROOT / source, target)
        elif word == "ENV":
            env |= dict(pair.replace("$PATH", env["PATH"]).split("=") for pair in shlex.split(rest))
        elif word == "RUN" and not rest.startswith("apt-get"):
            subprocess.run(rest, shell=True, check=True, cwd=seen["WORKDIR"], env=env)
    shutil.rmtree(tmp_path / "src")  # only the environment is copied into the image
    assert not seen["USER"].startswith(("0", "root"))

    container, port = Peer(), free_port()
    cleanup.callback(container.kill)
    compose_files(tmp_path, port, redis_server)
    check = json.loads(seen["HEALTHCHECK"].partition("CMD ")[2])
    assert subprocess.run(check, env=env, capture_output=True).returncode == 1
    process = container.spawn(*json.loads(seen["ENTRYPOINT"]), *json.loads(seen["CMD"]), cwd=seen["WORKDIR"], env=env)
    until(lambda: is_listening(port) or process.poll() is not None, 300)
    assert subprocess.run(check, env=env).returncode == 0
    token = (tmp_path / "secrets/read-token/value").read_text()
    http = httpx2.Client(
        base_url=f"http://127.0.0.1:{port}", headers={"authorization": f"Bearer {token}"}, trust_env=False
    )
    until(lambda: {each["quality"] for each in http.get("/v1/stations").json()} == {"good"}, 180)
    assert all(http.get(path).is_success for path in ("/", "/v1/stations/disc-1/report.html"))
    process.terminate()
    assert process.wait(10) == 0
