"""A Dask cluster as the workers. They are sent the model and the pictures, so they need no shared file system."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock, Thread

import ferrosight_models
import numpy as np
from distributed import Client, KilledWorker

from ferrosight.archive.job import Done, Job, Load, Meter, program_digest
from ferrosight.archive.workers import Pending, Source
from ferrosight.errors import InputError
from ferrosight.imaging.luminance import to_grey
from ferrosight.imaging.pictures import decode_picture
from ferrosight.pellets.method import Method

_MOST_FILE_MB = 1000  # above any one picture within the limits
_UNDER_WAY_A_THREAD, _LEAST_UNDER_WAY, _MOST_UNDER_WAY = 3, 8, 256
_CONNECT_S, _RECOUNT_S = 10, 2
_RETRIES = 3
_SAME_INSTALL = "install the same Ferrosight, with its dask extra, on the scheduler and on every worker"


class ClusterError(OSError):
    """It ends the run, where an InputError would cost only one picture."""


@dataclass(frozen=True)
class _Parcel:
    job: Job
    model: bytes = field(repr=False)
    program: str


class Cluster:
    def __init__(self, address: str, job: Job, tell: Callable[[str], None]) -> None:
        self._address, self._job, self._tell = address, job, tell
        self._threads, self._counted_s, self._retrying = -1, -np.inf, Lock()
        if job.method is not Method.WATERSHED:
            job = replace(job, model=job.model or ferrosight_models.PELLETS)
        parcel = _Parcel(job, job.model.read_bytes() if job.model else b"", program_digest())
        logging.disable()  # Dask would add pages of traceback to each error that is named here
        try:
            self._client = Client(address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"--scheduler: no Dask scheduler answers at {address} ({error})") from error
        # A worker without Ferrosight would die of its first task, and say nothing.
        answers = self._client.run(program_digest, on_error="return")
        for worker, answer in answers.items():
            if answer != parcel.program and not isinstance(answer, OSError):  # which is one that has just died
                self.close()
                cause = answer if isinstance(answer, Exception) else "it has another version"
                raise InputError(f"the worker {worker} cannot take part ({cause}): {_SAME_INSTALL}")
        self._executor = self._client.get_executor(pure=False)
        # As a task's result it travels once, and the scheduler makes it again if the workers that hold it die.
        self._parcel = self._client.submit(_as_it_is, parcel, pure=False)

    @property
    def room(self) -> int:
        """Workers may come and go during a run."""
        if time.monotonic() - self._counted_s > _RECOUNT_S:
            self._count_threads()
        return min(max(_LEAST_UNDER_WAY, _UNDER_WAY_A_THREAD * self._threads), _MOST_UNDER_WAY)

    def _count_threads(self) -> None:
        try:
            threads = sum(self._client.nthreads().values())
        except Exception as error:  # which kind depends on how far the client has got with closing
            raise ClusterError(f"the scheduler at {self._address} is lost") from error
        if self._threads and not threads:
            self._tell(f"Waiting for a worker to join {self._address}.")
        self._threads, self._counted_s = threads, time.monotonic()

    def submit(self, source: Source) -> Pending:
        answer = Future[Done]()

        def see_through() -> None:
            try:
                answer.set_result(self._until_done(self._portable(source)))
            except BaseException as error:
                answer.set_exception(error)

        # Sending blocks, so each picture has a thread; a daemon, since a closed client may never answer it.
        Thread(target=see_through, daemon=True).start()
        return partial(self._wait, answer)

    def _portable(self, source: Source) -> Load:
        if not isinstance(source, Path):
            picture = source.load()
            return partial(np.asarray, picture if self._job.draws else to_grey(picture))
        try:
            if source.stat().st_size > _MOST_FILE_MB * 1e6:
                raise InputError(f"a cluster takes files of up to {_MOST_FILE_MB} MB")
            return partial(decode_picture, source.read_bytes())
        except OSError as error:
            raise InputError(error.strerror) from error

    def _until_done(self, load: Load) -> Done:
        if done := self._try(load):
            return done
        with self._retrying:  # one at a time, so that a picture that kills workers takes no other with it
            for _ in range(_RETRIES):
                if done := self._try(load):
                    return done
        raise InputError("every worker that was sent it died; check their memory")

    def _try(self, load: Load) -> Done | None:
        """None if the picture is lost with its worker."""
        picture = None
        while picture is None:
            try:
                # Not as part of the task: the scheduler keeps the last 1,000 tasks of each worker in a log.
                picture = self._client.scatter(load, hash=False, timeout=_RECOUNT_S)
            except TimeoutError:  # there is no worker
                continue
            except OSError, KeyError:  # the worker died as it took it
                return None
        future: Future[Done] = self._executor.submit(_measure, self._parcel, picture)
        try:
            while not _is_done(future):
                if picture.status != "finished":
                    return None
            return future.result()
        except CancelledError, KilledWorker:
            return None

    def _wait(self, answer: Future[Done]) -> Done:
        while not _is_done(answer):
            self._count_threads()
        if (error := answer.exception()) is None:
            return answer.result()
        self._count_threads()  # a lost scheduler is the cause of whatever else went wrong
        if isinstance(error, InputError | ClusterError):
            raise error
        cause = "".join(str(error.__cause__ or error).strip().splitlines()[-1:])
        raise ClusterError(f"the cluster failed ({type(error).__name__}: {cause}): {_SAME_INSTALL}") from error

    def close(self) -> None:
        self._client.close()


def _is_done(future: Future[Done]) -> bool:
    try:
        future.exception(_RECOUNT_S)
    except TimeoutError:
        return False
    return True


# The rest runs on the workers.

_loading = Lock()


def _as_it_is(parcel: _Parcel) -> _Parcel:
    return parcel


def _measure(parcel: _Parcel, load: Load) -> Done:
    with _loading:
        meter = _meter_for(parcel)
    return meter.measure(load)


@lru_cache(4)
def _meter_for(parcel: _Parcel) -> Meter:
    if parcel.program != program_digest():
        raise ClusterError(f"a worker has another version: {_SAME_INSTALL}")
    with TemporaryDirectory() as folder:
        if path := parcel.job.model and Path(folder, parcel.job.model.name):
            path.write_bytes(parcel.model)
        try:
            return Meter(replace(parcel.job, model=path), threads=1)
        except InputError as error:
            raise ClusterError(f"a worker cannot load the model: {error}") from error
