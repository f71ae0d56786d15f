"""Each station's latest reading, and a stream of all of them, in Redis."""

from collections import deque
from collections.abc import Mapping
from threading import Event, Thread
from typing import Any, cast

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from ferrosight.config.schema import RedisConfig
from ferrosight.config.secret import secret_of
from ferrosight.faults import Fault
from ferrosight.stations.bay import Bay
from ferrosight.stations.reading import AnyReading
from ferrosight.stations.station import Station
from ferrosight.storage import history
from ferrosight.storage.database import Database, StorageError

LATEST_EXPIRES_S = 3
_REFRESH_S, _TIMEOUT_S = 0.5, 1.0
_IN_MEMORY, _BATCH = 300, 500


def connect(config: RedisConfig) -> redis.Redis:
    """One quick try for each command: by default the client retries for nearly a minute."""
    files = {"ssl_ca_certs": config.tls_ca, "ssl_certfile": config.tls_certificate, "ssl_keyfile": config.tls_key}
    tls = {key: str(path) for key, path in files.items() if path}  # the server's certificate and name are checked
    client: redis.Redis = redis.Redis.from_url(
        config.url.get_secret_value(),
        password=secret_of(config, "password"),
        socket_timeout=_TIMEOUT_S,
        socket_connect_timeout=_TIMEOUT_S,
        retry=Retry(NoBackoff(), 0),
        **tls,
    )
    return client


class RedisOutput:
    """Has its own thread, so a dead or hung server holds up nothing else."""

    def __init__(self, config: RedisConfig, stations: Mapping[str, Station | Bay], database: Database) -> None:
        self._client, self._length = connect(config), config.stream_length
        self._stations, self._database = stations, database
        self._recent = {name: deque[tuple[int, str]](maxlen=_IN_MEMORY) for name in stations}  # JSON is compact
        self._sent: dict[str, int] = {}  # the last sequence in each stream, while the connection holds
        self._wake, self._closing = Event(), Event()
        self._thread = Thread(target=self._run, name="redis", daemon=True)
        self.fault = Fault("Redis")
        for station in stations.values():
            station.publisher.subscribers.append(self._note)

    def start(self) -> None:
        self._thread.start()

    def close(self, timeout_s: float) -> None:
        self._closing.set()
        self._wake.set()
        self._thread.join(timeout_s)

    def _note(self, reading: AnyReading) -> None:
        self._recent[reading.station].append((reading.sequence, reading.model_dump_json()))
        self._wake.set()

    def _run(self) -> None:
        while True:
            self._wake.clear()
            is_last = self._closing.is_set()
            problems = [problem for station in self._stations.values() if (problem := self._try(station))]
            if problems:
                self.fault.report(problems[0])
                self._closing.wait(_REFRESH_S)
            else:
                self.fault.clear()
                self._wake.wait(0 if self._closing.is_set() else _REFRESH_S)
            if is_last:
                self._client.close()
                return

    def _try(self, station: Station | Bay) -> str | None:
        try:
            self._send(station)
        except (redis.RedisError, OSError) as error:
            # Whether the last command took effect is unknown, so ask the stream again.
            self._sent.pop(station.name, None)
            return str(error)
        return None

    def _send(self, station: Station | Bay) -> None:
        name, stream = station.name, f"ferrosight:{station.name}:readings"
        # A hung server runs what it was sent once it wakes. So the reading expires by the server's clock as it was
        # just now, and not three seconds after it is at last stored.
        seconds, microseconds = self._client.time()
        expires_ms = (seconds + LATEST_EXPIRES_S) * 1000 + microseconds // 1000
        self._client.set(f"ferrosight:{name}:latest", station.read().model_dump_json(), pxat=expires_ms)
        if name not in self._sent:
            self._sent[name] = self._last_in_stream(station, stream)
        if unsent := self._unsent(name):
            pipeline = self._client.pipeline()  # a transaction: one that is cut short adds nothing
            for sequence, reading_json in unsent:
                pipeline.xadd(stream, {"sequence": sequence, "reading": reading_json}, maxlen=self._length)
            pipeline.execute()
            self._sent[name] = unsent[-1][0]
            if len(unsent) == _BATCH:
                self._wake.set()

    def _last_in_stream(self, station: Station | Bay, stream: str) -> int:
        entries = cast(list[Any], self._client.xrevrange(stream, count=1))
        last = int(entries[0][1].get(b"sequence", 0)) if entries else 0
        last = 0 if last > station.publisher.sequence else last  # the data folder is new
        try:
            with self._database.transaction() as connection:
                return max(last, history.sequence_before_last(connection, station.name, self._length))
        except StorageError:
            return last

    def _unsent(self, name: str) -> list[tuple[int, str]]:
        """From memory, or from history when the stream is further behind than memory reaches."""
        sent, recent = self._sent[name], self._recent[name].copy()
        if recent and recent[0][0] > sent + 1:
            try:
                with self._database.transaction() as connection:
                    if stored := history.readings_after(connection, name, sent, _BATCH):
                        return stored
            except StorageError:
                pass  # history reports its own faults, and new readings matter more than old
        return [(sequence, reading_json) for sequence, reading_json in recent if sequence > sent]
