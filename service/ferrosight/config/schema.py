"""What the TOML file may say. Unknown keys are refused, and every value is described and bounded."""

import ssl
from datetime import time
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    Discriminator,
    Field,
    PositiveInt,
    SecretStr,
    StringConstraints,
    Tag,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ferrosight.cameras.simulated import SimulatorSettings
from ferrosight.config.bay import BayConfig
from ferrosight.config.network import LOOPBACK, AccessConfig, Host, ModbusConfig, OpcuaConfig, Port, is_loopback
from ferrosight.config.secret import secret_of
from ferrosight.config.source import AnyCase, LocalPath, Section, SourceConfig, StationId, split_url
from ferrosight.inference.device import AUTO, checked_device
from ferrosight.pellets.alarms import AlarmLimits
from ferrosight.pellets.distribution import Sieving
from ferrosight.pellets.method import Method
from ferrosight.pellets.picture_quality import COARSEST_MM_PER_PX

MOST_STATIONS = 64

Device = Annotated[str, AfterValidator(checked_device)]
ShiftName = Annotated[str, StringConstraints(min_length=1, max_length=40)]


class ServerConfig(Section):
    host: Host = LOOPBACK
    port: Port = 8000
    data_dir: LocalPath = Field(Path("ferrosight-data"), validate_default=True, description="History and evidence")
    timezone: ZoneInfo | None = Field(None, description="The plant's, such as Europe/Stockholm, for lab and reports")
    shifts: dict[ShiftName, time] = Field(
        {"early": time(6), "late": time(14), "night": time(22)},
        min_length=1,
        max_length=12,
        description="When each shift begins, in the plant's time; the first begins the day",
    )
    device: Device = Field(AUTO, description="Where models run: auto, cpu, cuda or cuda:N")
    tls_certificate: LocalPath | None = Field(None, description="PEM file with the certificate and its chain")
    tls_key: LocalPath | None = Field(None, description="PEM file with its private key, not encrypted")

    @field_validator("shifts", mode="before")
    @classmethod
    def _are_clock_times(cls, shifts: Any) -> Any:
        """pydantic would read 600 as ten minutes past midnight."""
        if not isinstance(shifts, dict):
            return shifts
        try:
            starts = {name: time.fromisoformat(str(start).strip().zfill(5)) for name, start in shifts.items()}
            if any(start.second or start.microsecond or start.tzinfo for start in starts.values()):
                raise ValueError
        except ValueError:
            raise ValueError('give each start in hours and minutes, such as early = "06:00"') from None
        if len(set(starts.values())) < len(starts):
            raise ValueError("two shifts begin at the same time")
        return starts

    @model_validator(mode="after")
    def _has_both_tls_files(self) -> Self:
        if bool(self.tls_certificate) != bool(self.tls_key):
            raise ValueError("TLS needs both tls_certificate and tls_key")
        if self.tls_certificate:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.tls_certificate, self.tls_key, "")
            except OSError as error:
                cause = (
                    "they must be a matching pair in PEM, with no password" if isinstance(error, ssl.SSLError) else ""
                )
                raise ValueError(f"tls_certificate and tls_key cannot be used: {cause or error.strerror}") from None
        return self


class StorageConfig(Section):
    ticks_h: float = Field(48, ge=1, le=8760, description="Seconds are kept this long, h")
    minutes_d: float = Field(180, ge=1, le=3650, description="Minutes are kept this long, days")
    hours_d: float = Field(3650, ge=1, le=36500, description="Hours are kept this long, days")
    evidence_mb: float = Field(500, ge=0, le=1e7, description="Disk for each station's kept frames, MB")


class RedisConfig(Section):
    url: SecretStr = Field(description="redis://, rediss:// for TLS, or unix://")
    password: SecretStr | None = Field(None, description="Any characters, not encoded")
    password_env: str | None = Field(None, description="Name of an environment variable that holds the password")
    password_file: LocalPath | None = Field(None, description="A file that holds the password")
    tls_ca: LocalPath | None = Field(None, description="PEM file of the authority behind the server's certificate")
    tls_certificate: LocalPath | None = Field(None, description="PEM file, for a server that asks for a certificate")
    tls_key: LocalPath | None = Field(None, description="PEM file with its private key, not encrypted")
    stream_length: int = Field(10_000, ge=10, le=10_000_000, description="Each stream keeps about this many readings")

    @field_validator("url")
    @classmethod
    def _is_redis(cls, url: SecretStr) -> SecretStr:
        if split_url(url.get_secret_value())[0] not in ("redis", "rediss", "unix"):
            raise ValueError("it must begin with redis://, rediss:// or unix://")
        return url

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        secret_of(self, "password")
        if (self.tls_ca or self.tls_certificate or self.tls_key) and not self.uses_tls:
            raise ValueError("the tls keys need a url that begins with rediss://")
        return self

    @property
    def uses_tls(self) -> bool:
        return split_url(self.url.get_secret_value())[0] == "rediss"


class PhasesConfig(Section):
    models: dict[StationId, LocalPath] = Field({}, description="Phase models that POST /v1/phases may use, by name")


class StationConfig(Sieving, SourceConfig):
    kind: Annotated[Literal["pellets"], AnyCase] = Field("pellets", description="What the station measures")
    mm_per_px: float | None = Field(None, ge=0.01, le=COARSEST_MM_PER_PX, description="Scale at the bed's surface")
    resolution: tuple[PositiveInt, PositiveInt] | None = Field(
        None, description="Width and height that mm_per_px holds for, px; by default the first that is measured"
    )
    calibration: LocalPath | None = Field(None, description="A file from 'ferrosight calibrate', in place of mm_per_px")
    method: Annotated[Method, AnyCase] = Field(Method.STAR, description="star, watershed or hybrid")
    model: LocalPath | None = Field(None, description="An ONNX file, in place of the bundled one")
    device: Device = Field(AUTO, description="In place of the server's")
    window_s: float = Field(60, ge=1, le=86400, description="Frames are pooled over this time, s")
    min_pellets: int = Field(500, ge=1, le=10_000_000, description="Fewer different ones in the window is uncertain")
    still_s: float | None = Field(None, gt=0, le=86400, description="Material that rests this long is bad, s")
    alarms: AlarmLimits = Field(AlarmLimits(), description="Limits of the process alarms")
    simulator: SimulatorSettings = Field(SimulatorSettings(), description="Settings of the simulator")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.calibration and (self.mm_per_px or self.resolution):
            raise ValueError("a calibration holds the scale and the resolution: leave out mm_per_px and resolution")
        if self.model and self.method is Method.WATERSHED:
            raise ValueError("the watershed method takes no model")
        return self


def kind_of(station: Any) -> str:
    kind = station.get("kind", "pellets") if isinstance(station, dict) else getattr(station, "kind", "pellets")
    return str(kind).strip().lower()


AnyStationConfig = Annotated[
    Annotated[StationConfig, Tag("pellets")] | Annotated[BayConfig, Tag("scrap")],
    Discriminator(kind_of, custom_error_type="kind", custom_error_message="kind is 'pellets' or 'scrap'"),
]


class Config(Section):
    server: ServerConfig = Field(default_factory=dict, validate_default=True)
    access: AccessConfig = AccessConfig()
    storage: StorageConfig = StorageConfig()
    redis: RedisConfig | None = None
    modbus: ModbusConfig | None = None
    opcua: OpcuaConfig | None = None
    phases: PhasesConfig = PhasesConfig()
    stations: dict[StationId, AnyStationConfig] = Field(min_length=1, max_length=MOST_STATIONS)

    @field_validator("stations")
    @classmethod
    def _inherit_device(cls, stations: dict[str, AnyStationConfig], info: ValidationInfo) -> dict[str, Any]:
        default = {"device": info.data["server"].device} if "server" in info.data else {}
        return {
            name: station if "device" in station.model_fields_set else station.model_copy(update=default)
            for name, station in stations.items()
        }

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not is_loopback(self.server.host) and not (self.access.tokens[0] or self.access.read_from):
            raise ValueError(
                f"server.host: other machines can reach {self.server.host}, so set read_token and write_token in"
                " [access], or list the addresses that may read in read_from"
            )
        if self.modbus and (unknown := self.modbus.blocks.keys() - self.stations.keys()):
            raise ValueError(f"modbus.blocks: there is no station {min(unknown)}; there are {', '.join(self.stations)}")
        if self.modbus and (missing := self.stations.keys() - self.modbus.blocks.keys()):
            raise ValueError(f"modbus.blocks: give {min(missing)} its first register too")
        ports = [section.port for section in (self.server, self.modbus, self.opcua) if section]
        if len(set(ports)) < len(ports):
            raise ValueError("server, modbus and opcua each need a port of their own")
        return self
