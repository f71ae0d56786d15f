"""A real Dask cluster on loopback."""

import sys

from support.peers import Peer, free_port, is_listening, until

_DASK = (sys.executable, "-m", "dask")
_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
_DOOM = """
import os, signal
from distributed import WorkerPlugin

class Doom(WorkerPlugin):
    begun = 0

    def transition(self, key, start, finish, **_):
        self.begun += finish == "executing"
        if self.begun == {tasks}:
            os.kill(os.getpid(), signal.SIGKILL)

async def dask_setup(worker):
    await worker.plugin_add(Doom(), name="doom")
"""


class DaskCluster(Peer):
    def __init__(self, folder, workers):
        super().__init__()
        self.folder, self.workers, self.port = folder, workers, free_port()
        self.address = f"tcp://127.0.0.1:{self.port}"

    def start(self):
        self.folder.mkdir()
        self.spawn(*_DASK, "scheduler", "--port", self.port, *_LOOPBACK, cwd=self.folder)
        for _ in range(self.workers):
            self.add_worker()
        until(lambda: is_listening(self.port), 60, "the scheduler listening")

    def add_worker(self, *further, **options):
        words = ["--no-nanny", "--nthreads", 1, "--memory-limit", 0, "--local-directory", self.folder]
        self.spawn(*_DASK, "worker", self.address, *words, *further, *_LOOPBACK, cwd=self.folder, **options)

    def add_doomed_worker(self, tasks):
        """It is killed as it begins that many tasks."""
        (script := self.folder / f"doom_{tasks}.py").write_text(_DOOM.format(tasks=tasks))
        self.add_worker("--preload", script)
        return self.processes[-1]
