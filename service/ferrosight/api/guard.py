"""Refuse what a foreign web page sends through an operator's browser, and keep answers out of caches."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_JSON_BYTES = 1_000_000
_FILE_ROUTES = ("/frames", "/lab/sheets")  # they have limits of their own


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, listens_on: str) -> None:
        self._app, self._is_local = app, is_loopback(listens_on)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_uncached(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"cache-control", b"no-store")]
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        app = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self._app
        await app(scope, receive, send_uncached)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        try:
            is_rebound = self._is_local and not is_loopback(urlsplit(f"//{host}").hostname or "")
        except ValueError:
            is_rebound = True
        if is_rebound:
            return 403, "this service answers only to localhost"
        if origin and origin.partition("://")[2] != host:
            return 403, "requests from other web pages are refused"
        if not scope["path"].endswith(_FILE_ROUTES):
            if "transfer-encoding" in headers:
                return 411, "give a Content-Length"
            if int(headers.get("content-length", 0)) > MOST_JSON_BYTES:
                return 413, f"the body is over the limit of {MOST_JSON_BYTES} bytes"
        return None
