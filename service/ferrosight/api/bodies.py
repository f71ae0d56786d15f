"""Limits on request bodies: on each, and on the memory that all of them take together."""

import asyncio
import io
from collections.abc import AsyncIterator
from dataclasses import dataclass

from fastapi import HTTPException, Request
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_JSON_MB, MOST_IN_FLIGHT_MB = 1, 600
SILENCE_S = 30.0  # after this, a sender that has stalled gives its share of memory back
_SCOPE_KEY = "ferrosight.body"


@dataclass
class _Body:
    limit_mb: float = MOST_JSON_MB
    is_in_memory: bool = True
    received: int = 0
    reserved: int = 0
    is_whole: bool = False


class BodyLimits:
    """A body's whole length is reserved until it has been answered, so that no two uploads starve each other."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._in_flight = app, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        body = scope[_SCOPE_KEY] = _Body()

        async def receive_within_limits() -> Message:
            if body.is_whole:
                return await receive()
            self._reserve(body, int(Headers(scope=scope).get("content-length", 0)))
            try:
                async with asyncio.timeout(SILENCE_S):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"no more of the body came for {SILENCE_S:.0f} s") from None
            body.received, body.is_whole = body.received + len(message.get("body", b"")), not message.get("more_body")
            self._reserve(body, body.received)
            return message

        try:
            await self._app(scope, receive_within_limits, send)
        finally:
            self._in_flight -= body.reserved

    def _reserve(self, body: _Body, size: int) -> None:
        if size > body.limit_mb * 1e6:
            raise HTTPException(413, f"the body is over the limit of {body.limit_mb} MB")
        more = max(0, size - body.reserved) if body.is_in_memory else 0
        if self._in_flight + more > MOST_IN_FLIGHT_MB * 1e6:
            raise HTTPException(429, f"uploads in flight may take {MOST_IN_FLIGHT_MB} MB in all", {"Retry-After": "1"})
        self._in_flight, body.reserved = self._in_flight + more, body.reserved + more


def stream_body(request: Request, limit_mb: int, is_kept_in_memory: bool = False) -> AsyncIterator[bytes]:
    """For a route whose body is a file."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "send the file itself as the body, not a form: curl --data-binary @FILE")
    body: _Body = request.scope[_SCOPE_KEY]
    body.limit_mb, body.is_in_memory = limit_mb, is_kept_in_memory
    return request.stream()


async def read_body(request: Request, limit_mb: int) -> bytes:
    content = io.BytesIO()  # which hands its bytes over without a copy
    async for chunk in stream_body(request, limit_mb, is_kept_in_memory=True):
        content.write(chunk)
    return content.getvalue()
