"""`/plc`, Modbus and OPC UA, read by real clients."""

import csv
import json
import socket
import struct
from datetime import datetime
from pathlib import Path
from queue import Queue
from types import SimpleNamespace

import pytest
from asyncua import ua
from ferrosight.cli.main import application
from ferrosight.config.loading import load_config
from ferrosight.errors import InputError
from ferrosight.outputs import plc, plc_codes
from ferrosight.outputs.opcua_trust import TrustStore, thumbprint_of
from ferrosight.pellets.alarms import Alarm
from ferrosight.plant import Plant
from ferrosight.quality import Quality, Reason
from ferrosight.scrap.findings import Flag, Hazard, HazardCheck
from ferrosight.scrap.loads import LoadStatus
from support.peers import free_port, until
from support.plc import client_certificate, mbpoll, opcua_client, opcua_node, opcua_values, registers
from support.scenes import picture, png
from support.service import metrics, running_plant, write_config
from typer.testing import CliRunner

UPLOAD = "[stations.disc]\nsource = 'upload'\nmm_per_px = 0.4\nmin_pellets = 100\n"
BAY = "[stations.bay]\nkind = 'scrap'\nsource = 'upload'\nrules.grades = [{ name = 'E3' }, { name = 'E1' }]\n"
SIZES = ("d10_mm", "d50_mm", "d90_mm", "undersize_pct", "on_size_pct", "oversize_pct")


def ferrosight(*arguments):
    done = CliRunner().invoke(application(arguments[0]), list(map(str, arguments)), catch_exceptions=False)
    return done.output


def named(block, points):
    return {point.name: block[point.offset] for point in (*plc.HEAD, *points)}


def post(client, image):
    return client.post("/v1/stations/disc/frames", content=png(image)).json()


@pytest.fixture(scope="module")
def wired(tmp_path_factory):
    folder, modbus, opcua = tmp_path_factory.mktemp("wired"), free_port(), free_port()
    toml = f"[modbus]\nport = {modbus}\nblocks = {{ disc = 200, bay = 300 }}\n[opcua]\nport = {opcua}\n{UPLOAD}{BAY}"
    with running_plant(folder, toml) as client:
        certificate, store = client_certificate(folder), TrustStore(folder / "ferrosight-data")
        store.admits(certificate.read_bytes())
        store.move(thumbprint_of(certificate.read_bytes()), "trusted")
        with opcua_client(opcua, certificate) as scada:
            yield SimpleNamespace(**locals())


def test_every_interface_shows_the_same_also_while_the_camera_is_lost(plant, rtsp_camera, redis_server, clips, cleanup):
    camera, modbus, opcua = rtsp_camera(clips()), free_port(), free_port()
    client = plant(
        f"[modbus]\nport = {modbus}\nblocks.disc = 0\n[opcua]\nport = {opcua}\nsecurity = 'none'\n"
        f"[redis]\nurl = '{redis_server.url}'\n[stations.disc]\nsource = '{camera.url}'\nmm_per_px = 0.4\n"
        "min_pellets = 100\nmax_fps = 2\nhold_s = 4\nalarms.on_size_pct = 99.9"
    )
    scada = cleanup.enter_context(opcua_client(opcua))

    def look(reason):
        rest, flat = (client.get(f"/v1/stations/disc{path}").json() for path in ("", "/plc"))
        block, stored = named(registers(modbus, 0), plc.PELLETS), redis_server.latest("disc") or {}
        nodes = opcua_values(scada, "disc", "sequence", "quality", "valid", "alarms", "reason", *SIZES)
        numbers = {each.get("sequence") for each in (rest, flat, block, stored)} | {nodes["sequence"].Value.Value}
        return len(numbers) == 1 and rest["reason"] == reason and (rest, flat, block, stored, nodes)

    for reason, quality, code, alarms, status in [
        (None, 2, 0, 2, "Good"),
        ("camera_late", 1, 10, 2, "UncertainNoCommunicationLastUsableValue"),
        ("camera_lost", 0, 11, 0, "BadNoCommunication"),
    ]:
        rest, flat, block, stored, nodes = until(lambda: look(reason), 60, reason)  # noqa: B023
        assert stored | {"age_s": 0} == rest | {"age_s": 0}
        for name, value in {"quality": quality, "valid": reason is None, "reason": code, "alarms": alarms}.items():
            assert flat[name] == block[name] == nodes[name].Value.Value == value, name
        last_good = [each for each in redis_server.stream("disc") if each["quality"] == "good"][-1]
        for name in SIZES:
            shown = (rest["distribution"] or last_good["distribution"])[name]
            assert (flat[name], block[name]) == (shown, round(shown * 100))
            assert (nodes[name].Value.Value, nodes[name].StatusCode.name) == (shown if quality else None, status)
        camera.kill()
    assert rest["distribution"] is None
    assert flat["age_s"] >= 7
    until(lambda: registers(modbus, 3, 1) != [block["heartbeat"]], 5, "the heartbeat going on")


def test_bad_quality_holds_the_last_good_values_and_never_doubtful_ones(plant):
    client = plant(UPLOAD)
    first = client.get("/v1/stations/disc/plc")
    assert first.text.partition(",")[2] == (
        '"sequence":1,"valid":0,"quality":0,"reason":1,"simulated":0,"alarms":0,"age_s":-1,"d10_mm":-1,"d50_mm":-1,'
        '"d90_mm":-1,"undersize_pct":-1,"on_size_pct":-1,"oversize_pct":-1}'
    )
    assert first.headers["content-length"] == str(len(first.text))
    assert client.get("/v1/stations/disc/plc/", follow_redirects=False).status_code == 404
    good, dim = (post(client, each)["distribution"]["d50_mm"] for each in (picture(), picture()[::-1] // 8))
    shown = client.get("/v1/stations/disc/plc").json()
    assert (shown["valid"], shown["quality"], shown["d50_mm"], dim != good) == (0, 1, dim, True)
    post(client, picture() * 0)
    shown = client.get("/v1/stations/disc/plc").json()
    assert (shown["valid"], shown["quality"], shown["reason"], shown["d50_mm"]) == (0, 0, 12, good)


@pytest.mark.parametrize("points", [plc.PELLETS, plc.SCRAP])
def test_the_longest_flat_record_fits_a_plc_string(points):
    widest = {"heartbeat": 32767, "sequence": 2**40, "valid": 1, "quality": 1, "simulated": 1, "age_s": 3276.7}
    widest["load"] = 2**31
    by_unit = {"mm": 79.999, "%": 99.999, "": 999}
    flat = {p.name: widest.get(p.name) or by_unit[p.unit] for p in (*plc.HEAD, *points) if p.in_text}
    assert len(json.dumps(flat, separators=(",", ":"))) < 254


def test_every_state_has_a_code_of_its_own():
    assert len({plc_codes.of(reason).number for reason in (None, *Reason)}) == len(Reason) + 1
    for reason in Reason:
        assert getattr(ua.StatusCodes, status := plc_codes.of(reason).opcua_status)
        assert status.lower().startswith(reason.quality)
    orders = ("QUALITIES", "HAZARD_CHECKS", "LOAD_STATES", "ALARM_BITS", "HAZARD_BITS", "FLAG_BITS")
    for order, kind in zip(orders, (Quality, HazardCheck, LoadStatus, Alarm, Hazard, Flag), strict=True):
        assert sorted(getattr(plc_codes, order)) == sorted(kind)


def test_the_manual_has_the_map_that_the_command_prints():
    assert ferrosight("registers") in (Path(__file__).parents[1] / "docs" / "plc.md").read_text(encoding="utf-8")


def test_the_printed_addresses_are_the_served_ones(wired):
    found = post(wired.client, picture())["distribution"]
    table = list(csv.DictReader(ferrosight("registers", wired.folder / "plant.toml", "--csv").splitlines()))
    rows = {(row["Station"], row["Name"]): row for row in table}
    for key, value in {
        ("disc", "test_constant"): -12345,
        ("disc", "d50_mm"): round(found["d50_mm"] * 100),
        ("disc", "count"): found["count"],
        ("disc", "sieve_6_mm"): 1250,
        ("disc", "passing_6_pct"): round(found["passing"][5]["passing_pct"] * 100),
        ("bay", "kind"): 2,
    }.items():
        assert [registers(wired.modbus, rows[key]["Register"], 1, table) for table in "34"] == [[value]] * 2, key
    assert rows["bay", "grade"]["Meaning"] == "1 E3, 2 E1, 0 any other"
    ids = [opcua_node(wired.scada, row["OPC UA node"]) for row in table]
    names = wired.scada.read_attributes(ids, ua.AttributeIds.BrowseName)
    assert [each.Value.Value.Name for each in names] == [row["Name"] for row in table]
    assert registers(wired.modbus, 290, 13)[10:] == [1, -12345, 2]  # one read may span blocks


def test_modbus_only_reads(wired):
    assert "Illegal function" in mbpoll(wired.modbus, 201, 1, "4", 7).stderr
    assert "Illegal function" in mbpoll(wired.modbus, 200, 1, "0").stderr
    assert "Illegal data address" in mbpoll(wired.modbus, 399, 2).stderr
    with socket.create_connection(("127.0.0.1", wired.modbus), 10) as link:
        link.sendall(struct.pack(">HHHBBHH", 7, 0, 6, 255, 8, 4, 0))  # diagnostics: listen only
        assert link.recv(99) == struct.pack(">HHHBBB", 7, 0, 3, 255, 0x88, 1)
    assert registers(wired.modbus, 200, 2) == [1, -12345]


def test_modbus_answers_only_listed_addresses(plant):
    plant(f"[modbus]\nport = {(port := free_port())}\nallow = ['127.0.0.2']\nblocks.disc = 0\n{UPLOAD}")
    assert mbpoll(port, 0).returncode == 1
    for _ in range(110):  # refused connections must not use up the 100 places
        with socket.create_connection(("127.0.0.1", port), 10) as link:
            assert link.recv(9) == b""
    with socket.create_connection(("127.0.0.1", port), 10, ("127.0.0.2", 0)) as link:
        link.sendall(struct.pack(">HHHBBHH", 7, 0, 6, 0, 3, 1, 1))
        assert link.recv(99)[-2:] == struct.pack(">h", -12345)


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        toml = f"[modbus]\nport = {taken.getsockname()[1]}\nblocks.disc = 0\n{UPLOAD}"
        service = Plant(load_config(write_config(tmp_path, toml)))
        with pytest.raises(InputError, match="Modbus: cannot listen"):
            service.start()
        service.stop()


def test_opcua_has_units_source_times_and_subscriptions_and_only_reads(wired):
    node, changes = opcua_node(wired.scada, "ns=2;s=disc.d50_mm"), Queue()
    unit = node.get_child_from_string("0:EngineeringUnits").read_value()
    assert (unit.UnitId, unit.DisplayName.Text) == (5066068, "mm")
    assert node.read_type_definition() == ua.NodeId(ua.ObjectIds.AnalogItemType)
    handler = SimpleNamespace(datachange_notification=lambda _, __, data: changes.put(data.monitored_item.Value))
    wired.scada.create_subscription(20, handler).subscribe_data_change(node)
    changes.get(timeout=20)
    post(wired.client, picture() * 0)
    assert changes.get(timeout=20).StatusCode.name == "BadSensorFailure"
    reading, change = post(wired.client, picture()[:, ::-1]), changes.get(timeout=20)
    assert (change.Value.Value, change.StatusCode.name) == (reading["distribution"]["d50_mm"], "Good")
    assert (
        0
        < (datetime.fromisoformat(reading["time"]) - change.SourceTimestamp).total_seconds()
        <= reading["age_s"] + 0.01
    )
    with pytest.raises(ua.uaerrors.BadNotWritable):
        node.write_value(1.0)
    with pytest.raises(ua.uaerrors.BadUserAccessDenied):
        wired.scada.nodes.objects.add_object(2, "more")
    assert node.read_data_value().SourceTimestamp == change.SourceTimestamp


def test_opcua_lets_a_client_in_only_encrypted_and_once_it_is_trusted(wired):
    config, certificate = wired.folder / "plant.toml", client_certificate(wired.folder, "historian")

    def read(*security):
        with opcua_client(wired.opcua, *security) as client:
            assert len(client.aio_obj.uaclient.protocol.authentication_token.Identifier) == 32
            return opcua_node(client, "ns=2;s=disc.test_constant").read_value()

    with pytest.raises(ua.UaError):
        read()
    with pytest.raises(ua.uaerrors.BadCertificateUntrusted):
        read(certificate)
    (line,) = (line for line in ferrosight("clients", config).splitlines() if "CN=historian" in line)
    state, thumbprint = line.split()[:2]
    assert state == "rejected"
    with pytest.raises(InputError, match="thumbprint"):
        ferrosight("clients", config, "--trust", "../..")
    ferrosight("clients", config, "--trust", thumbprint[:8].upper())
    assert read(certificate) == -12345
    with pytest.raises(ua.UaError, match="No matching endpoints"):
        read(certificate, ua.MessageSecurityMode.Sign)
    ferrosight("clients", config, "--reject", thumbprint)
    with pytest.raises(ua.uaerrors.BadCertificateUntrusted):
        read(certificate)


def test_the_server_keeps_its_certificate_and_few_rejected_ones(tmp_path):
    store = TrustStore(tmp_path)
    assert store.own_certificate(["192.0.2.1"]) == TrustStore(tmp_path).own_certificate(["another.example"])
    assert store.key_path.stat().st_mode & 0o077 == 0
    assert not any(store.admits(bytes([number])) for number in range(120))
    assert len(store.clients("rejected")) == 100
    store.key_path.write_text("spoilt")
    with pytest.raises(InputError, match="delete both"):
        store.own_certificate([])


def test_a_load_shows_on_every_interface_and_hazards_as_not_checked(wired):
    client = wired.client
    assert named(registers(wired.modbus, 300), plc.SCRAP).items() >= {"load": -1, "grade": -1, "hazards": 0}.items()
    load = client.post("/v1/loads", json={"bay": "bay", "ticket": "T-7"}).json()["id"]
    assert client.post(f"/v1/loads/{load}/layers", content=png(picture())).is_success
    assert client.post(f"/v1/loads/{load}/close").is_success
    assert client.patch(f"/v1/loads/{load}", json={"gross_kg": 40_000, "tare_kg": 15_000}).is_success
    ruling = {"inspector": "Ada", "grade": "E1", "deduction_pct": 1.5, "reason": "seen"}
    assert client.post(f"/v1/loads/{load}/decisions", json=ruling).is_success
    expected = {"load": load, "status": 4, "layers": 1, "grade": 2, "hazards": 0, "valid": 1}
    assert client.get("/v1/stations/bay/plc").json().items() >= (expected | {"deduction_pct": 1.5}).items()
    block = named(registers(wired.modbus, 300), plc.SCRAP)
    assert block.items() >= (expected | {"deduction_pct": 150, "net_t": 2500}).items()
    texts = {"ticket": "T-7", "grade_text": "E1", "hazards_text": "not_checked", "payable_t": 24.625}
    until(lambda: {k: v.Value.Value for k, v in opcua_values(wired.scada, "bay", *texts).items()} == texts, 10)
    scraped = metrics(client, "bay")
    assert (scraped["hazards not_checked"], scraped["load_grade E1"], scraped["load_deduction_pct"]) == (1, 1, 1.5)
