"""Real servers on loopback, each started and ended by the test."""

import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

import pytest
import redis


def program(name):
    path = shutil.which(name)
    if not path:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def until(condition, within_s, what="the condition"):
    """The condition's first true value."""
    deadline_s = time.monotonic() + within_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, f"{what() if callable(what) else what} did not hold within {within_s} s"
        time.sleep(0.05)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Peer:
    def __init__(self):
        self.processes = []

    def spawn(self, *command, **options):
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.processes.append(subprocess.Popen([str(word) for word in command], **quiet | options))
        return self.processes[-1]

    def kill(self):
        while self.processes:
            process = self.processes.pop()
            process.kill()
            process.wait()

    def pause(self):
        for process in self.processes:
            process.send_signal(signal.SIGSTOP)

    def resume(self):
        for process in self.processes:
            process.send_signal(signal.SIGCONT)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()


class RedisServer(Peer):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, decode_responses=True)

    def start(self):
        self.spawn(program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", "", cwd=self.folder)
        until(lambda: is_listening(self.port), 10, "redis-server listening")

    def latest(self, station):
        return json.loads(self.client.get(f"ferrosight:{station}:latest") or "null")

    def stream(self, station):
        return [json.loads(fields["reading"]) for _, fields in self.client.xrange(f"ferrosight:{station}:readings")]


class RtspCamera(Peer):
    """mediamtx, fed a clip in a loop by ffmpeg."""

    def __init__(self, folder, clip, login=None, digest=False, bitstream_filter=None):
        super().__init__()
        self.clip, self.port, self.filter = clip, free_port(), bitstream_filter
        self.url = f"rtsp://127.0.0.1:{self.port}/main"
        reader = {"user": login[0], "pass": login[1]} if login else {"user": "any"}
        settings = {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "readTimeout": "120s",  # or a pause of over 10 s drops the feed for good
            "rtspAuthMethods": ["digest" if digest else "basic"],
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
            "authInternalUsers": [
                {"user": "feed", "pass": "feed", "permissions": [{"action": "publish"}]},
                {**reader, "permissions": [{"action": "read"}]},
            ],
            "paths": {"main": {}},
        }
        self.settings = folder / f"mediamtx-{self.port}.yml"
        self.settings.write_text(json.dumps(settings))

    def start(self):
        log = self.settings.with_suffix(".log")
        with log.open("w") as output:
            self.spawn(program("mediamtx"), self.settings, stdout=output, cwd=log.parent)
        until(lambda: is_listening(self.port), 10, log.read_text)
        source = ["-re", "-stream_loop", "-1", "-i", self.clip, "-c", "copy"]
        source += ["-bsf:v", self.filter] if self.filter else []
        target = self.url.replace("://", "://feed:feed@")
        self.spawn(program("ffmpeg"), *source, "-f", "rtsp", "-rtsp_transport", "tcp", target)
        until(lambda: "is publishing" in log.read_text(), 15, log.read_text)


class MjpegCamera(Peer):
    """Sends a folder's JPEG files in a loop over HTTP."""

    def __init__(self, folder, fps):
        super().__init__()
        self.folder, self.fps, self.port = folder, fps, free_port()
        self.url = f"http://127.0.0.1:{self.port}/video"

    def start(self):
        self.spawn(sys.executable, Path(__file__).with_name("mjpeg_server.py"), self.port, self.folder, self.fps)
        until(lambda: is_listening(self.port), 20, "the MJPEG server listening")

    def toggle_sticking(self):
        self.processes[0].send_signal(signal.SIGUSR1)


class GigeCamera(Peer):
    """Aravis's own GigE Vision server, showing our belt. In place of `step_px` it takes a file of grey pictures."""

    url = "gige://127.0.0.1"

    def __init__(self, step_px=12, lost_share=0.0):
        super().__init__()
        self.arguments = (step_px, lost_share)

    def start(self):
        program("arv-fake-gv-camera-0.8")
        tests = Path(__file__).parents[1]
        server = self.spawn(sys.executable, "-m", "support.gige_server", *self.arguments, cwd=tests, stdout=-1)
        with server.stdout:
            assert server.stdout.readline() == b"ready\n"


@contextmanager
def lossy_link(port, every):
    """An RTSP address that leads to `port`, but loses one RTP packet in `every`. It serves one connection."""

    def forward(client, camera):
        with suppress(OSError):
            while data := client.recv(65536):
                camera.sendall(data)

    def relay():
        with suppress(OSError), listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as camera:
            Thread(target=forward, args=(client, camera), daemon=True).start()
            incoming, packets = camera.makefile("rb"), itertools.count(1)
            while data := incoming.read(1):
                if data == b"$":  # then a channel, a length and the packet
                    data += incoming.read(3)
                    data += incoming.read(int.from_bytes(data[2:]))
                    if data[1] == 0 and next(packets) % every == 0:
                        continue
                client.sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        Thread(target=relay, daemon=True).start()
        yield f"rtsp://127.0.0.1:{listener.getsockname()[1]}/main"


def without_raw_sockets():
    """A command prefix. Root's raw sockets would hide a socket buffer that is too small."""
    if os.geteuid():
        return []
    return [program("setpriv"), "--bounding-set=-net_raw,-net_admin", "--inh-caps=-all"]
