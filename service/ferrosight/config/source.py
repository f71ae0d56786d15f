"""Where a station's frames come from, and what the other sections share."""

from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ferrosight.cameras import stream
from ferrosight.cameras.gige import GigeSettings
from ferrosight.config.secret import secret_of
from ferrosight.imaging.region import Polygon

_MAX_AGE_S = 3.0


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


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


def split_url(url: str) -> tuple[str, str]:
    """Scheme and host. Python's own complaints would quote the URL, password and all."""
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        raise ValueError("it is not a valid URL; in a password, write # as %23 and / as %2F") from None
    return parts.scheme, parts.hostname or ""


class SourceConfig(Section):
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
    region: Polygon | None = Field(None, description="Corners of the part to measure, as [x, y] in px")
    max_fps: float = Field(5, ge=0.01, le=200, description="Most frames to measure from a live source, 1/s")
    max_age_s: float | None = Field(None, gt=0, le=86400, description="An older result is not good, s")
    hold_s: float = Field(10, ge=0, le=86400, description="It is uncertain for this much longer, and then bad, s")
    gige: GigeSettings = Field(GigeSettings(), description="Settings of a GigE camera")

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
        if not split_url(f"{scheme}://{rest.rpartition('@')[2]}")[1]:
            raise ValueError("the URL names no camera")
        return f"{scheme.lower()}://{rest}"

    @model_validator(mode="after")
    def _fits_the_source(self) -> Self:
        for section, kind in (("gige", SourceKind.GIGE), ("simulator", SourceKind.SIMULATOR)):
            if self.source_kind is not kind and section in self.model_fields_set:
                raise ValueError(f"the {section} settings do not apply to this source")
        if len(self.login() or "") > stream.LONGEST_RTSP_LOGIN and self.source.startswith("rtsp"):
            raise ValueError(f"username and password may take {stream.LONGEST_RTSP_LOGIN} characters, URL-encoded")
        return self

    @cached_property
    def source_kind(self) -> SourceKind:
        """Found once: a folder is still a folder while its share is away."""
        if self.source in (SourceKind.SIMULATOR, SourceKind.UPLOAD):
            return SourceKind(self.source)
        if "://" in self.source:
            return SourceKind.GIGE if self.source.startswith("gige://") else SourceKind.STREAM
        return SourceKind.FOLDER if Path(self.source).is_dir() else SourceKind.VIDEO

    @property
    def is_live(self) -> bool:
        """Whether frames that cannot be looked at in time are dropped, not queued."""
        return self.source_kind not in (SourceKind.FOLDER, SourceKind.UPLOAD)

    @property
    def runs_free(self) -> bool:
        """As against a source that sends a picture now and then."""
        return self.is_live and not self.gige.trigger

    def longest_silence_s(self, occasional_s: float) -> float:
        """`max_age_s`, or its default. That is `occasional_s` for a source that does not run free."""
        period_s = 1 / min(self.max_fps, self.gige.fps or self.max_fps)
        return self.max_age_s or max(_MAX_AGE_S if self.runs_free else occasional_s, 2.5 * period_s)

    @property
    def url_without_login(self) -> str:
        scheme, _, rest = self.source.partition("://")
        return f"{scheme}://{rest.rpartition('@')[2]}"

    def login(self) -> str | None:
        """Encoded for a URL. The separate keys win over a login in the source."""
        url_username, _, url_password = self.source.partition("://")[2].rpartition("@")[0].partition(":")
        username, password = (
            self.username or unquote(url_username),
            secret_of(self, "password") or unquote(url_password),
        )
        if password and not username:
            raise ValueError("a password needs a username")
        return stream.encode_login(username, password) if username else None
