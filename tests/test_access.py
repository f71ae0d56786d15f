"""Tokens, addresses, foreign pages, limits and TLS."""

import re
import socket
import ssl
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest
import redis
from fastapi.testclient import TestClient
from ferrosight.api import bodies
from ferrosight.config.loading import load_config
from ferrosight.outputs.redis_output import connect
from support.peers import Peer, free_port, is_listening, program, until
from support.scenes import picture, png
from support.service import listening, running_plant, write_config

READ, WRITE = "read-0123456789abcdef", "write-0123456789abcdef"
TOKENS = f"[access]\nread_token = '{READ}'\nwrite_token = '{WRITE}'\n"
STATIONS = "[stations.disc]\nsource = 'upload'\nmm_per_px = 0.4\n[stations.bay]\nkind = 'scrap'\nsource = 'upload'\n"
PUBLIC = {"/healthz", "/readyz", "/v1/access"}
ROOT = Path(__file__).parents[1]


def bearer(token):
    return {"authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    listed = "read_from = ['192.0.2.0/28']\nhost_names = ['Sizer.example']\n"
    with running_plant(tmp_path_factory.mktemp("guarded"), TOKENS + listed + STATIONS) as client:
        yield client


def routes(client):
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            yield method.upper(), re.sub(r"\{\w+\}", "1", path.replace("{station_id}", "disc")), operation


def test_each_route_with_no_token_a_wrong_one_and_the_read_token(guarded):
    found = list(routes(guarded))
    assert len(found) > 40
    for method, path, operation in found:
        none, wrong, read, write = (
            guarded.request(method, path, headers=headers).status_code
            for headers in ({}, bearer(READ[:-1]), bearer(READ), bearer(WRITE))
        )
        assert none == wrong == (200 if path in PUBLIC else 401), (method, path)
        assert read == (write if method == "GET" else 403), (method, path)
        assert write not in (401, 403) and write < 500, (method, path)
        assert bool(operation["security"]) == (path not in PUBLIC)
    assert [guarded.get(path).status_code for path in ("/", "/docs", "/static/%2e%2e/page.py")] == [200, 200, 404]
    granted = [guarded.get("/v1/access", headers=bearer(token)).json() for token in ("", READ, WRITE)]
    assert [(each["can_read"], each["can_write"]) for each in granted] == [(0, 0), (1, 0), (1, 1)]


@pytest.mark.parametrize(
    ("address", "method", "headers", "status"),
    [
        ("192.0.2.7", "GET", {}, 200),
        ("::ffff:192.0.2.7", "GET", {"host": "192.0.2.1:8000"}, 200),
        ("192.0.2.7", "GET", {"host": "sizer.example"}, 200),
        ("192.0.2.7", "DELETE", {}, 403),
        ("192.0.2.16", "GET", {"x-forwarded-for": "192.0.2.7"}, 401),
        ("192.0.2.7", "GET", {"host": "other.example"}, 401),  # a foreign page that has pointed its name at us
        ("192.0.2.7", "GET", {"origin": "http://other.example"}, 403),
        ("192.0.2.7", "GET", {"origin": "null"}, 403),
        ("192.0.2.99", "GET", {"host": "other.example", **bearer(READ)}, 200),
        ("192.0.2.99", "GET", {"authorization": "Bearer å".encode()}, 401),
    ],
)
def test_listed_addresses_only_read_and_not_for_a_foreign_page(guarded, address, method, headers, status):
    client = TestClient(guarded.app, "http://localhost", client=(address, 50000))
    answer = client.request(method, "/v1/stations/disc/plc", headers=headers)
    assert (answer.status_code, answer.headers["cross-origin-resource-policy"]) == (status, "same-origin")


def test_bodies_are_limited_each_and_together(guarded, monkeypatch):
    monkeypatch.setattr(bodies, "MOST_IN_FLIGHT_MB", 3)
    frames, content = "/v1/stations/disc/frames", png(picture()).ljust(2_000_000)
    with listening(guarded.app) as port, httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http:
        http.headers, http.timeout = bearer(WRITE), 60

        def announce(path, length):
            link = socket.create_connection(("127.0.0.1", port), 30)
            head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {WRITE}\r\n"
            link.sendall(f"{head}Expect: 100-continue\r\nContent-Length: {length}\r\n\r\n".encode())
            return link

        with announce("/v1/lab/samples", 1_000_001) as link:
            assert b" 413 " in link.recv(99)
        assert http.post("/v1/lab/samples", content=iter([b" " * 600_000] * 2)).status_code == 413
        with announce(frames, 2_000_000) as first:
            assert b" 100 " in first.recv(99)
            assert http.post(frames, content=content).status_code == 429
            assert http.post(frames, content=png(picture())).status_code == 200
        until(lambda: http.post(frames, content=content).status_code == 200, 20)
        monkeypatch.setattr(bodies, "SILENCE_S", 0.1)
        with announce(frames, 2_000_000) as link, link.makefile("rb") as answers:
            assert [answers.readline()[9:12] for _ in range(3)] == [b"100", b"", b"408"]


@pytest.fixture
def tls(tmp_path):
    files = SimpleNamespace(certificate=tmp_path / "tls.crt", key=tmp_path / "tls.key")
    command = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    places = ["-out", files.certificate, "-keyout", files.key]
    subprocess.run([program("openssl"), *command.split(), *places], check=True, capture_output=True)
    return files


def test_tls_for_http_and_redis(serve, tls, tmp_path, cleanup):
    server, port = Peer(), free_port()
    cleanup.callback(server.kill)
    files = ["--tls-cert-file", tls.certificate, "--tls-key-file", tls.key, "--tls-ca-cert-file", tls.certificate]
    options = ["--bind", "127.0.0.1", "--port", 0, "--tls-port", port, "--requirepass", "p@ #", "--save", ""]
    server.spawn(program("redis-server"), *options, *files, cwd=tmp_path)
    until(lambda: is_listening(port), 10)
    own = "tls_certificate = 'tls.crt'\ntls_key = 'tls.key'\n"
    unsure = f"[redis]\nurl = 'rediss://127.0.0.1:{port}'\npassword = 'p@ #'\n{own}"
    with pytest.raises(redis.ConnectionError, match="certificate verify failed"):
        connect(load_config(write_config(tmp_path, unsure + STATIONS)).redis).ping()

    service = serve(f"{own}{TOKENS}read_from = ['192.0.2.7']\n{unsure}tls_ca = 'tls.crt'\n{STATIONS}")
    trust, url = ssl.create_default_context(cafile=tls.certificate), f"https://127.0.0.1:{service.port}/v1/stations"
    assert len(httpx2.get(url, headers=bearer(READ), verify=trust, trust_env=False).json()) == 2
    assert httpx2.get(url, headers={"x-forwarded-for": "192.0.2.7"}, verify=trust, trust_env=False).status_code == 401
    client = connect(load_config(service.config).redis)
    until(
        lambda: (
            b"not_checked" in (client.get("ferrosight:bay:latest") or b"") and client.xlen("ferrosight:bay:readings")
        ),
        10,
    )
    assert subprocess.run([sys.executable, ROOT / "deploy/docker/healthcheck.py", service.config]).returncode == 0
    assert READ not in service.log


@pytest.mark.long
def test_schemathesis_finds_no_server_error(plant, tmp_path):
    client = plant(STATIONS)
    client.post("/v1/stations/disc/frames", content=png(picture()))
    load = client.post("/v1/loads", json={"bay": "bay", "ticket": "1"}).json()["id"]
    client.post(f"/v1/loads/{load}/layers", content=png(picture()))
    with listening(client.app) as port:
        (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.station_id" = "disc"\n')
        options = "--checks not_a_server_error --phases fuzzing --max-examples 10 --seed 1 --no-shrink"
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"http://127.0.0.1:{port}/openapi.json"]
        done = subprocess.run([*command, *options.split()], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:]
