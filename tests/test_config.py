from pathlib import Path
from urllib.parse import unquote

import pytest
from ferrosight.config.loading import load_config
from ferrosight.config.schema import Config, StationConfig
from ferrosight.config.source import SourceKind
from ferrosight.errors import InputError
from ferrosight.scrap.rules import Rules
from hypothesis import given
from hypothesis import strategies as st

ROOT = Path(__file__).parents[1]
STATION = '[stations.disc]\nsource = "upload"\n'


def load(tmp_path, text):
    (path := tmp_path / "plant.toml").write_text(text, encoding="utf-8", newline="")
    return load_config(path)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (STATION + "mm_per_pix = 0.3", ["stations.disc.mm_per_pix", "Did you mean mm_per_px?", "window_s"]),
        (STATION + "alarms.lump = 3", ["stations.disc.alarms.lump", "lump_mm"]),
        (STATION + "[redis]\nhost = 'a'", ["redis.host", "url"]),
        (STATION + "[sever]", ["sever", "Did you mean server?"]),
        (STATION + "method = 'hough'", ["stations.disc.method", "'star', 'watershed' or 'hybrid'"]),
        (STATION + "mm_per_px = 0,3", ["line 3", "decimals with a point"]),
        (STATION + "mm_per_px = 2.8", ["mm_per_px", "1.25"]),
        (STATION + "mm_per_px = nan", ["mm_per_px"]),
        (STATION + "mm_per_px = true", ["mm_per_px"]),
        (STATION + "sieves_mm = [6,3, 9, 12,5]", ["sieves_mm", "decimal point"]),
        (STATION + "on_size_mm = [16, 9]", ["on_size_mm", "lower size first"]),
        (STATION + "region = [[0, 0], [5, 5], [9, 9]]", ["region", "encloses"]),
        (STATION + "mm_per_px = 0.3\ncalibration = 'c.json'", ["leave out mm_per_px"]),
        (STATION + "gige.fps = 3", ["gige settings do not apply"]),
        (STATION + "username = 'a'\npassword_env = 'FERROSIGHT_UNSET'", ["password_env", "not set"]),
        ("[stations.disc]\nsource = 'simulater'", ["source", "no such video or folder", "simulator"]),
        ("[stations.disc]\nsource = 'ftp://a'", ["source", "rtsp"]),
        ('[stations."../x"]\nsource = "upload"', ["letters, digits"]),
        (STATION + "[server]\ntimezone = 'Mars/Olympus'", ["server.timezone"]),
        ("", ["no station"]),
        (STATION + "kind = 'slag'", ["stations.disc", "'pellets' or 'scrap'"]),
        (STATION + "kind = 'Scrap'\nsieves_mm = [9]", ["stations.disc.sieves_mm: unknown key", "rules"]),
        (STATION + "kind = 'scrap'\ncameras.b = { source = '.', fps = 1 }", ["stations.disc.cameras.b.fps", "max_fps"]),
        (STATION + "device = 'gpu'", ["stations.disc.device", "cuda:N"]),
        (STATION + "[server]\nhost = '0.0.0.0'", ["server.host", "read_token", "read_from"]),
        (STATION + "[server]\nshifts = { a = 600 }", ["server.shifts", "06:00"]),
        (STATION + "[server]\ntls_certificate = 'a'\ntls_key = 'a'", ["tls_certificate", "No such file"]),
        (STATION + "[access]\nread_token = 'hunter2'", ["access", "16 to 256"]),
        (STATION + f"[access]\nread_token = '{'a' * 16}'\nwrite_token = '{'a' * 16}'", ["must differ"]),
        (STATION + "[access]\nread_from = ['192.0.2.7/24']", ["access.read_from", "192.0.2.0/24"]),
        (STATION + "[redis]\nurl = 'redis://a'\ntls_ca = 'a'", ["rediss://"]),
        (STATION + "[modbus]\nblocks.disk = 0", ["no station disk", "disc"]),
        (STATION + "[modbus]\nblocks = {}", ["give disc its first register"]),
        (STATION + "[modbus]\nblocks.disc = true", ["modbus.blocks.disc", "true or false"]),
        (STATION + "[modbus]\nblocks = { disc = 0, b = 99 }", ["overlap", "100"]),
        (STATION + "[modbus]\nhost = '0.0.0.0'\nblocks.disc = 0", ["modbus", "allow"]),
        (STATION + "[opcua]\nport = 8000", ["port of their own"]),
    ],
)
def test_what_is_wrong_is_named_with_what_is_allowed(tmp_path, text, words):
    with pytest.raises(InputError) as error:
        load(tmp_path, text)
    assert [word for word in words if word not in str(error.value)] == []


@pytest.mark.parametrize(
    "text",
    [
        "[stations.a]\nsource = 'rtsp://me:hunter2@camera:port/x'",
        "[stations.a]\nsource = 'rtsp:/me:hunter2@camera/x'",
        "[stations.a]\nsource = 'rtsp://camera/x'\npasword = 'hunter2'",
        "[stations.a]\nsource = 'rtsp://camera/x'\npassword = 'hunter2'",
        STATION + "[redis]\nurl = 'redis://me:hunter2#@localhost'",
    ],
)
def test_no_complaint_holds_the_password(tmp_path, text):
    with pytest.raises(InputError) as error:
        load(tmp_path, text)
    assert "hunter2" not in str(error.value)


def test_a_file_from_windows_with_other_letter_case(tmp_path):
    (tmp_path / "pictures").mkdir()
    config = load(tmp_path, "\ufeff[stations.disc]\r\nsource = 'pictures'\r\nmethod = 'Hybrid'\r\nkind = 'Pellets'\r\n")
    assert (config.stations["disc"].method, config.stations["disc"].source_kind) == ("hybrid", SourceKind.FOLDER)
    assert (config.server.data_dir, config.server.host) == (tmp_path / "ferrosight-data", "127.0.0.1")


def test_a_station_has_the_servers_device_unless_it_names_its_own(tmp_path):
    text = f"[server]\ndevice = 'CUDA:1'\n{STATION}[stations.bay]\nkind = 'scrap'\nsource = '.'\ndevice = 'cpu'"
    assert [each.device for each in load(tmp_path, text).stations.values()] == ["cuda:1", "cpu"]
    assert [each.device for each in load_config(tmp_path / "plant.toml", "cuda").stations.values()] == ["cuda", "cpu"]


@given(st.text(st.characters(codec="utf-8"), min_size=1, max_size=9))
def test_a_password_is_encoded_exactly_once(password):
    station = StationConfig(source="rtsp://camera/main", username="me", password=password)
    assert unquote(station.login()) == f"me:{password}"
    assert not set(station.login()) & set("@/#? ")


def test_a_password_from_the_url_the_environment_or_a_file(tmp_path, monkeypatch):
    monkeypatch.setenv("CAMERA", "p@ #ß")
    (tmp_path / "secret").write_text("p@ #ß\n", encoding="utf-8")
    stations = [
        StationConfig(source="rtsp://me:p@ #ß@camera/main"),
        StationConfig(source="rtsp://me:p%40%20%23%C3%9F@camera/main"),
        StationConfig(source="rtsp://me@camera/main", password_env="CAMERA"),
        StationConfig(source="rtsp://camera/main", username="me", password_file=tmp_path / "secret"),
    ]
    assert {(each.url_without_login, each.login()) for each in stations} == {
        ("rtsp://camera/main", "me:p%40%20%23%C3%9F")
    }


def test_the_example_loads_and_the_manual_has_every_key(monkeypatch):
    monkeypatch.setenv("DISC_1_PASSWORD", "secret")
    assert len(load_config(ROOT / "deploy" / "example.toml").stations) > 1
    manual = (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8")
    sections, rules = Config.model_json_schema()["$defs"], Rules.model_json_schema()
    of_rules = {"Rules", *rules["$defs"]}  # they are a file of their own, and have their own page
    keys = {key for name in sections.keys() - of_rules for key in sections[name].get("properties", ())}
    assert [key for key in keys if f"{key}`" not in manual and f"{key}]`" not in manual] == []
