"""A real Dask cluster on loopback."""

import signal
import sys

from support.peers import Peer, free_port, is_listening, until

_DASK = (sys.executable, "-m", "dask")
_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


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

    def add_worker(self, **options):
        words = ["--no-nanny", "--nthreads", 1, "--memory-limit", 0, "--local-directory", self.folder]
        self.spawn(*_DASK, "worker", self.address, *words, *_LOOPBACK, cwd=self.folder, **options)

    def pause_workers(self):
        for worker in self.processes[1:]:
            worker.send_signal(signal.SIGSTOP)

    def kill_workers(self):
        for worker in self.processes[1:]:
            worker.kill()
