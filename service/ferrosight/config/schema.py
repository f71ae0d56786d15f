"""What the TOML file may say. Unknown keys are refused, and every value is described and bounded."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    SecretStr,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ferrosight.cameras import stream
from ferrosight.cameras.gige import GigeSettings
from ferrosight.cameras.simulated import SimulatorSettings
from ferrosight.imaging.region import Polygon
from ferrosight.pellets.alarms import AlarmLimits
from ferrosight.pellets.distribution import Sieving
from ferrosight.pellets.method import Method
from ferrosight.pellets.picture_quality import COARSEST_MM_PER_PX

MOST_STATIONS = 64


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", ""), path.expanduser())


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


LocalPath = Annotated[Path, AfterValidator(_beside_the_file)]
AnyCase = BeforeValidator(_lower)
# An id becomes part of URLs, Redis keys and folder names.
StationId = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]


class SourceKind(StrEnum):
    STREAM = "stream"
    GIGE = "gige"
    VIDEO = "video"
    FOLDER = "folder"
    SIMULATOR = "simulator"
    UPLOAD = "upload"


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


class ServerConfig(_Section):
    host: str = Field("127.0.0.1", min_length=1, description="Address to listen on")
    port: int = Field(8000, ge=1, le=65535, description="Port to listen on")
    data_dir: LocalPath = Field(Path("ferrosight-data"), validate_default=True, description="History and evidence")
    timezone: ZoneInfo | None = Field(None, description="The plant's, such as Europe/Stockholm, for the lab's times")


class StorageConfig(_Section):
    ticks_h: float = Field(48, ge=1, le=8760, description="Seconds are pooled into minutes after this, h")
    minutes_d: float = Field(180, ge=1, le=3650, description="Minutes are pooled into hours after this, days")
    hours_d: float = Field(3650, ge=1, le=36500, description="Hours are deleted after this, days")
    evidence_mb: float = Field(500, ge=0, le=1e7, description="Disk for each station's kept frames, MB")


class RedisConfig(_Section):
    url: SecretStr = Field(description="redis://, rediss:// or unix://")
    stream_length: int = Field(10_000, ge=10, le=10_000_000, description="Each stream keeps about this many readings")

    @field_validator("url")
    @classmethod
    def _is_redis(cls, url: SecretStr) -> SecretStr:
        if _split_url(url.get_secret_value())[0] not in ("redis", "rediss", "unix"):
            raise ValueError("it must begin with redis://, rediss:// or unix://")
        return url


def _split_url(url: str) -> tuple[str, str]:
    """Scheme and host. Python's own complaints would quote the URL, password and all."""
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        raise ValueError("it is not a valid URL; in a password, write # as %23 and / as %2F") from None
    return parts.scheme, parts.hostname or ""


class StationConfig(Sieving, _Section):
    kind: Annotated[Literal["pellets"], AnyCase] = Field("pellets", description="What the station measures")
    source: str = Field(
        min_length=1,
        repr=False,
        description="rtsp://…, http://…, gige://ADDRESS, a video, a folder, simulator or upload",
    )
    username: str | None = Field(None, description="For an RTSP or HTTP camera")
    password: SecretStr | None = Field(None, description="Any characters, not encoded")
    password_env: str | None = Field(None, description="Name of an environment variable that holds the password")
    password_file: LocalPath | None = Field(None, description="A file that holds the password")
    rtsp_transport: Annotated[Literal["tcp", "udp"], AnyCase] = Field("tcp", description="UDP loses packets under load")
    mm_per_px: float | None = Field(None, ge=0.01, le=COARSEST_MM_PER_PX, description="Scale at the bed's surface")
    resolution: tuple[PositiveInt, PositiveInt] | None = Field(
        None, description="Width and height that mm_per_px holds for, px; by default the first that is measured"
    )
    calibration: LocalPath | None = Field(None, description="A file from 'ferrosight calibrate', in place of mm_per_px")
    region: Polygon | None = Field(None, description="Corners of the part to measure, as [x, y] in px")
    method: Annotated[Method, AnyCase] = Field(Method.STAR, description="star, watershed or hybrid")
    model: LocalPath | None = Field(None, description="An ONNX file, in place of the bundled one")
    max_fps: float = Field(5, ge=0.01, le=200, description="Most frames to measure from a live source, 1/s")
    window_s: float = Field(60, ge=1, le=86400, description="Frames are pooled over this time, s")
    min_pellets: int = Field(500, ge=1, le=10_000_000, description="Fewer different ones in the window is uncertain")
    max_age_s: float | None = Field(None, gt=0, le=86400, description="An older result is not good, s")
    hold_s: float = Field(10, ge=0, le=86400, description="It is uncertain for this much longer, and then bad, s")
    still_s: float | None = Field(None, gt=0, le=86400, description="Material that rests this long is bad, s")
    alarms: AlarmLimits = Field(AlarmLimits(), description="Limits of the process alarms")
    gige: GigeSettings = Field(GigeSettings(), description="Settings of a GigE camera")
    simulator: SimulatorSettings = Field(SimulatorSettings(), description="Settings of the simulator")

    @field_validator("source")
    @classmethod
    def _is_a_source(cls, source: str, info: ValidationInfo) -> str:
        source = source.strip()
        if source.lower() in (SourceKind.SIMULATOR, SourceKind.UPLOAD):
            return source.lower()
        scheme, is_url, rest = source.partition("://")
        if not is_url:
            path = _beside_the_file(Path(source), info)
            if not path.exists():
                raise ValueError(
                    "no such video or folder; also allowed are rtsp://, http://, gige://, simulator, upload"
                )
            return str(path.absolute())
        if scheme.lower() not in (*stream.SCHEMES, SourceKind.GIGE):
            raise ValueError(f"a URL must begin with one of {', '.join(stream.SCHEMES)} or gige")
        if not _split_url(f"{scheme}://{rest.rpartition('@')[2]}")[1]:
            raise ValueError("the URL names no camera")
        return f"{scheme.lower()}://{rest}"

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.calibration and (self.mm_per_px or self.resolution):
            raise ValueError("a calibration holds the scale and the resolution: leave out mm_per_px and resolution")
        if self.model and self.method is Method.WATERSHED:
            raise ValueError("the watershed method takes no model")
        if sum(way is not None for way in (self.password, self.password_env, self.password_file)) > 1:
            raise ValueError("give only one of password, password_env and password_file")
        for section, kind in (("gige", SourceKind.GIGE), ("simulator", SourceKind.SIMULATOR)):
            if section in self.model_fields_set and self.source_kind is not kind:
                raise ValueError(f"the {section} settings do not apply to this source")
        if len(self.login() or "") > stream.LONGEST_RTSP_LOGIN and self.source.startswith("rtsp"):
            raise ValueError(f"username and password may take {stream.LONGEST_RTSP_LOGIN} characters, URL-encoded")
        return self

    @property
    def source_kind(self) -> SourceKind:
        if self.source in (SourceKind.SIMULATOR, SourceKind.UPLOAD):
            return SourceKind(self.source)
        if "://" in self.source:
            return SourceKind.GIGE if self.source.startswith("gige://") else SourceKind.STREAM
        return SourceKind.FOLDER if Path(self.source).is_dir() else SourceKind.VIDEO

    @property
    def url_without_login(self) -> str:
        scheme, _, rest = self.source.partition("://")
        return f"{scheme}://{rest.rpartition('@')[2]}"

    def login(self) -> str | None:
        """Encoded for a URL. The separate keys win over a login in the source."""
        url_username, _, url_password = self.source.partition("://")[2].rpartition("@")[0].partition(":")
        username, password = self.username or unquote(url_username), self._own_password() or unquote(url_password)
        if password and not username:
            raise ValueError("a password needs a username")
        return stream.encode_login(username, password) if username else None

    def _own_password(self) -> str | None:
        if self.password_env:
            if self.password_env not in os.environ:
                raise ValueError("password_env names a variable that is not set")
            return os.environ[self.password_env]
        if self.password_file:
            try:
                return self.password_file.read_text("utf-8-sig").rstrip("\r\n")
            except (OSError, UnicodeError):
                raise ValueError(f"password_file {self.password_file} cannot be read as UTF-8 text") from None
        return self.password.get_secret_value() if self.password else None


class Config(_Section):
    server: ServerConfig = Field(default_factory=dict, validate_default=True)
    storage: StorageConfig = StorageConfig()
    redis: RedisConfig | None = None
    stations: dict[StationId, StationConfig] = Field(min_length=1, max_length=MOST_STATIONS)
