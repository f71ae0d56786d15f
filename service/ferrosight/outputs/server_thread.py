"""A server with a thread and an event loop of its own, so that neither it nor HTTP waits for the other."""

import asyncio
import socket
from abc import ABC, abstractmethod
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager
from threading import Event, Thread

from ferrosight.errors import InputError
from ferrosight.faults import log

_STEP_S = 0.1


def check_free(what: str, host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except PermissionError as error:
        raise InputError(f"{what}: port {port} needs CAP_NET_BIND_SERVICE; see deploy/ferrosight.service") from error
    except (OSError, TypeError) as error:
        raise InputError(f"{what}: cannot listen on {host}, port {port}: {error}") from error


class ServerThread(ABC):
    def __init__(self, name: str, host: str, port: int) -> None:
        self.name, self.host, self.port = name, host, port
        self._stop, self._listening = Event(), Future[None]()
        self._thread = Thread(target=lambda: asyncio.run(self._run()), name=name, daemon=True)

    @abstractmethod
    def _serving(self) -> AbstractAsyncContextManager[None]:
        """Listens for as long as it is entered."""

    async def _step(self) -> None:  # noqa: B027
        """Called ten times a second."""

    def start(self) -> None:
        """Returns once it listens."""
        check_free(self.name, self.host, self.port)
        self._thread.start()
        self._listening.result()

    def stop(self) -> None:
        self._stop.set()

    def join(self, timeout_s: float) -> None:
        if self.is_alive:
            self._thread.join(timeout_s)

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    async def _run(self) -> None:
        """On any failure the server closes, since values that stand still would look good."""
        try:
            async with self._serving():
                self._listening.set_result(None)
                while not self._stop.is_set():
                    await self._step()
                    await asyncio.sleep(_STEP_S)
        except Exception as error:
            if self._listening.done():
                log.exception("%s has stopped", self.name)
            else:
                self._listening.set_exception(error)
