"""Who may read and who may change; and that a foreign web page can do neither through an operator's browser."""

import ipaddress
from hmac import compare_digest
from urllib.parse import urlsplit

from pydantic import BaseModel, Field
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ferrosight.config.network import AccessConfig, is_among

# They tell nothing of the plant. Every other path is closed, so a new route needs no care.
_PUBLIC_PATHS, _PUBLIC_FOLDER = ("/", "/docs", "/openapi.json", "/healthz", "/readyz", "/v1/access"), "/static/"
_READING_METHODS = ("GET", "HEAD")
_ANSWER_HEADERS = (
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"SAMEORIGIN"),
    (b"cross-origin-resource-policy", b"same-origin"),  # a picture is fetched with no Origin
)


class Access(BaseModel):
    tokens_required: bool = Field(description="False when the service is open to everyone on its own machine")
    can_read: bool = Field(description="Whether this request's token or address may read")
    can_write: bool = Field(description="Whether this request's token may change anything")


def is_public(method: str, path: str) -> bool:
    return method in _READING_METHODS and (path in _PUBLIC_PATHS or path.startswith(_PUBLIC_FOLDER))


def access_of(scope: Scope, config: AccessConfig) -> Access:
    headers = Headers(scope=scope)
    scheme, _, sent = headers.get("authorization", "").partition(" ")
    reads, writes = (
        bool(token and scheme.lower() == "bearer")
        and compare_digest(sent.strip().encode(), token.get_secret_value().encode())  # type: ignore[union-attr]
        for token in config.tokens
    )
    if _is_own_name(headers, config):
        writes |= not config.is_restricted
        reads |= is_among((scope.get("client") or ("",))[0], config.read_from)
    return Access(tokens_required=config.is_restricted, can_read=reads or writes, can_write=writes)


def _is_own_name(headers: Headers, config: AccessConfig) -> bool:
    """A foreign page can point its own name at this machine, but it cannot then change that name in Host."""
    try:
        name = urlsplit(f"//{headers.get('host') or 'localhost'}").hostname or ""
        return name in ("localhost", *config.host_names) or ipaddress.ip_address(name) is not None
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, config: AccessConfig) -> None:
        self._app, self._config = app, config

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = {name.lower() for name, _ in message["headers"]}
                message["headers"] = [*message["headers"], *(each for each in _ANSWER_HEADERS if each[0] not in own)]
            await send(message)

        app = self._app
        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            status, cause = refusal
            app = JSONResponse({"detail": cause}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers, config = Headers(scope=scope), self._config
        if (origin := headers.get("origin")) and origin.partition("://")[2] != headers.get("host"):
            return 403, "requests from other web pages are refused"
        access = access_of(scope, config)
        if access.can_write or (access.can_read and scope["method"] in _READING_METHODS):
            return None
        if not config.is_restricted:
            return 403, "this service answers only to localhost, its address, and the host_names in [access]"
        if is_public(scope["method"], scope["path"]):
            return None
        if access.can_read:
            return 403, "this needs the write token"
        return 401, "the token is missing or wrong; send it as 'Authorization: Bearer TOKEN'"
