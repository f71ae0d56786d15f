"""Dashboards, alerts, compose, Kubernetes and systemd, as far as they can be run with no engine or cluster."""

import json
import re
import runpy
import shutil
import socket
import subprocess
import time
from pathlib import Path

import httpx2
import pytest
import yaml
from ferrosight.config.loading import load_config
from support.peers import Peer, free_port, is_listening, program, until
from support.service import FERROSIGHT, compose_files

ROOT = Path(__file__).parents[1]
DEPLOY = ROOT / "deploy"
DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in (DEPLOY / "grafana/dashboards").glob("*.json")}


@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")  # file provisioning takes the classic format
def test_the_dashboards_are_what_their_script_builds_and_show_gaps():
    assert runpy.run_path(DEPLOY / "grafana/build.py")["dashboards"]() == DASHBOARDS
    for panel in (panel for board in DASHBOARDS.values() for panel in board["panels"]):
        is_instant = all(target["instant"] for target in panel["targets"])
        assert is_instant or panel["fieldConfig"]["defaults"]["custom"]["spanNulls"] is False, panel["title"]


def test_each_alert_fires_when_it_should():
    folder = DEPLOY / "prometheus"
    done = subprocess.run([program("promtool"), "test", "rules", "alerts.test.yml"], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    rules = [rule for group in yaml.safe_load((folder / "alerts.yml").read_text())["groups"] for rule in group["rules"]]
    assert all(f"alertname: {rule['alert']}\n" in (folder / "alerts.test.yml").read_text() for rule in rules)


@pytest.mark.long
def test_every_panel_has_data_from_a_prometheus_that_scrapes_the_demo(tmp_path, cleanup, redis_server):
    """The demo is the one of docker-compose.yml, with its secrets, tokens and scrape configuration."""
    peers, port, prometheus_port = Peer(), free_port(), free_port()
    cleanup.callback(peers.kill)
    config = compose_files(tmp_path, port, redis_server)
    config.write_text(
        config.read_text().replace("[stations.belt-1]", "alarms.d50_target_mm = 13\n[stations.belt-1]")
        + "simulator.lift_s = 3\n"
    )
    peers.spawn(*FERROSIGHT, "serve", config)
    folder = shutil.copytree(DEPLOY / "prometheus", tmp_path / "prometheus")
    scraping = (folder / "prometheus.yml").read_text().replace("ferrosight:8000", f"127.0.0.1:{port}")
    (folder / "prometheus.yml").write_text(scraping.replace("/secrets", f"{tmp_path}/secrets").replace("5s", "1s"))
    peers.spawn(
        program("prometheus"),
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        f"--web.listen-address=127.0.0.1:{prometheus_port}",
        cwd=folder,
    )
    until(lambda: is_listening(prometheus_port) and is_listening(port), 180)
    api = httpx2.Client(base_url=f"http://127.0.0.1:{prometheus_port}/api/v1", trust_env=False, timeout=30)

    def result(query):
        answer = api.get("/query", params={"query": query})
        assert answer.status_code != 400, f"{query}: {answer.text}"
        return answer.json()["data"]["result"] if answer.is_success else []

    stations, waiting = {"pellets": "disc-1", "scrap": "bay-1"}, set()
    for name, board in DASHBOARDS.items():
        for variable in board["templating"]["list"][1:]:
            waiting.add(variable["query"].removeprefix("label_values(").removesuffix(", station)"))
        for query in (target["expr"] for panel in board["panels"] for target in panel["targets"]):
            waiting.add(query.replace("$station", stations.get(name, "$")).replace("$__rate_interval", "20s"))

    def all_answered():
        time.sleep(0.5)
        waiting.difference_update([query for query in waiting if result(query)])
        return not waiting

    until(all_answered, 240, lambda: f"data for {waiting}")
    rules = [rule for group in api.get("/rules").json()["data"]["groups"] for rule in group["rules"]]
    for metric in {name for rule in rules for name in re.findall(r"ferrosight_\w+", rule["query"])}:
        assert metric == "ferrosight_reason" or result(metric), metric  # there is none while quality is good


@pytest.mark.parametrize(("profile", "target"), [([], "cpu"), (["--profile", "gpu"], "cuda")])
def test_compose_publishes_on_loopback_only_and_has_no_password(profile, target):
    command = [program("docker-compose"), *profile, "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command, cwd=ROOT))["services"]
    assert {"redis", "prometheus", "grafana"} < services.keys()
    assert [each["build"]["target"] for each in services.values() if "build" in each] == [target]
    assert f" AS {target}\n" in (ROOT / "Dockerfile").read_text()
    for service in services.values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        assert all(Path(each["source"]).exists() for each in service["volumes"] if each["type"] == "bind")
        assert not [key for key in service.get("environment", {}) if key.endswith("PASSWORD")]


def test_each_kubernetes_pod_has_stations_of_its_own(monkeypatch):
    folder = DEPLOY / "kubernetes"
    pods, *_ = yaml.safe_load_all((folder / "ferrosight.yaml").read_text())
    names = [f"{pods['metadata']['name']}-{number}.toml" for number in range(pods["spec"]["replicas"])]
    assert yaml.safe_load((folder / "kustomization.yaml").read_text())["configMapGenerator"][0]["files"] == names
    for variable in ("READ_TOKEN", "WRITE_TOKEN"):
        monkeypatch.setenv(variable, variable * 2)
    configs = [load_config(folder / name) for name in names]
    stations = [station for config in configs for station in config.stations]
    assert len(stations) == len(set(stations))
    ports = {port["containerPort"] for port in pods["spec"]["template"]["spec"]["containers"][0]["ports"]}
    assert {part.port for each in configs for part in (each.server, each.modbus, each.opcua) if part} == ports


def test_systemd_hears_that_the_service_is_ready_and_healthy(plant, tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{tmp_path}"[:100])
        systemd.settimeout(30)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@{tmp_path}"[:100])
        plant("[stations.disc]\nsource = 'upload'")
        assert [systemd.recv(99) for _ in range(2)] == [b"READY=1", b"WATCHDOG=1"]
