"""Each kind of camera against a real server on loopback."""

import base64
import hashlib
import itertools
import os
import re
import signal
import subprocess
import time
import traceback
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread, Timer

import numpy as np
import pytest
from ferrosight.cameras import aravis, folder, pixel_formats
from ferrosight.cameras.camera import CameraError, Damaged, Frame, LoginRefused
from ferrosight.cameras.gige import GigeCamera, GigeSettings
from ferrosight.cameras.stream import StreamCamera, StreamClock, encode_login
from ferrosight.cameras.video import read_video
from ferrosight.imaging.luminance import to_grey
from ferrosight.imaging.pictures import encode_jpeg
from support import gige_server
from support.peers import free_port, lossy_link, program
from support.scenes import FRAME_PX, belt_frame, picture, png
from support.service import FERROSIGHT

PASSWORD = "p@ss: #100%/ß?"


def take(camera, count, within_s=30):
    """The first so many whole pictures, and the number of damaged frames on the way."""
    stop, pictures, damaged = Event(), [], 0
    (timer := Timer(within_s, stop.set)).start()
    with closing(camera.frames(stop)) as frames:
        try:
            for frame in frames:
                damaged += isinstance(frame, Damaged)
                pictures += [frame.load()] if isinstance(frame, Frame) else []
                if len(pictures) == count:
                    break
        finally:
            timer.cancel()
    return pictures, damaged


def fingerprints(pictures):
    return {hashlib.sha256(each.tobytes()).digest() for each in pictures}


def clean(clip):
    return fingerprints(shot.frame.load() for shot in read_video(clip))


@pytest.mark.parametrize("codec", ["h264", "h265", "mjpeg"])
def test_rtsp_delivers_the_clips_own_frames(rtsp_camera, clips, codec):
    pictures, _ = take(StreamCamera(rtsp_camera(clips(codec)).url, None), 12)
    assert len(fingerprints(pictures) & clean(clips(codec))) == 12


LOST_FRAMES = r"noise=amount=0:drop=eq(mod(n\,23)\,14)"
WRONG_BYTES = r"noise=amount=if(eq(mod(n\,23)\,14)\,300\,0)"


@pytest.mark.parametrize(
    ("codec", "damage"),
    [*itertools.product(["h264", "h265"], ["lost packets", LOST_FRAMES]), ("h264", WRONG_BYTES)],
)
def test_no_frame_of_a_damaged_stream_passes_for_whole(rtsp_camera, clips, cleanup, codec, damage):
    if damage == "lost packets":
        url = cleanup.enter_context(lossy_link(rtsp_camera(clips(codec)).port, every=250))
    else:
        url = rtsp_camera(clips(codec), bitstream_filter=damage).url
    pictures, damaged = take(StreamCamera(url, None), 40)
    assert (damaged > 4, len(pictures)) == (True, 40)
    assert fingerprints(pictures) <= clean(clips(codec))


@pytest.mark.parametrize("digest", [False, True])
def test_rtsp_logins(rtsp_camera, clips, digest):
    # mediamtx takes any character only in a hashed password, and Digest needs the plain one.
    password = "p@ss#1&(x)+;" if digest else PASSWORD.replace(":", "")
    stored = password if digest else f"sha256:{base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()}"
    url = rtsp_camera(clips(), login=("me", stored), digest=digest).url
    assert len(take(StreamCamera(url, encode_login("me", password)), 1)[0]) == 1
    wrong = StreamCamera(url, encode_login("me", "hunter" + "2"))
    with pytest.raises(LoginRefused, match="wrong username or password") as error:
        take(wrong, 1)
    assert "hunter2" not in "".join(traceback.format_exception(error.value)) + repr(wrong)
    assert error.value.__context__ is None


def test_a_camera_that_is_not_there_is_named():
    with pytest.raises(CameraError, match=r"rtsp://127.0.0.1:\d+: Connection refused"):
        take(StreamCamera(f"rtsp://127.0.0.1:{free_port()}/main?key=secret", None), 1)


def test_frames_that_waited_in_a_buffer_are_known_to_be_old():
    clock = StreamClock()
    assert [clock.taken_s(stamp_s, 100 + stamp_s) for stamp_s in (0, 1)] == [100, 101]
    assert clock.taken_s(2, 106) == pytest.approx(102, abs=0.06)
    assert clock.taken_s(7, 107) == 107


class HttpCamera(BaseHTTPRequestHandler):
    """/basic/snapshot, /digest/mjpeg and so on. Its third picture is cut short."""

    def do_GET(self):
        _, scheme, kind = self.path.split("/")
        if not self._is_logged_in(scheme):
            self.send_response(401)
            self.send_header("WWW-Authenticate", f'{scheme.title()} realm="r", nonce="n", qop="auth"')
            self.send_header("Content-Length", "0")
            return self.end_headers()
        self.send_response(200)
        if kind == "snapshot":
            return self._send_picture()
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        for _ in range(8):
            self.wfile.write(b"--frame\r\n")
            self._send_picture()
            self.wfile.write(b"\r\n")
        return None

    def _send_picture(self):
        number = next(self.server.numbers)
        content = encode_jpeg(np.dstack([belt_frame(100 * number)] * 3), 95)
        content = content[:20_000] if number == 2 else content
        self.send_header("Content-Type", "image/jpeg")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def _is_logged_in(self, scheme):
        def md5(*parts):
            return hashlib.md5(":".join(parts).encode()).hexdigest()

        given = self.headers.get("Authorization", "")
        if scheme == "basic":
            return given == f"Basic {base64.b64encode(f'me:{PASSWORD}'.encode()).decode()}"
        said = dict(re.findall(r'(\w+)="?([^",]+)', given))
        secret, request = md5("me", "r", PASSWORD), md5("GET", self.path)
        return bool(said) and said["response"] == md5(secret, "n", said["nc"], said["cnonce"], "auth", request)

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("path", ["basic/snapshot", "digest/snapshot", "basic/mjpeg", "digest/mjpeg"])
def test_http_cameras(cleanup, path):
    server = cleanup.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), HttpCamera))
    server.numbers = itertools.count()
    Thread(target=server.serve_forever, daemon=True).start()
    cleanup.callback(server.shutdown)
    url = f"http://127.0.0.1:{server.server_port}/{path}"
    pictures, damaged = take(StreamCamera(url, encode_login("me", PASSWORD), snapshot_fps=50), 4)
    assert damaged == 1
    for found, number in zip(pictures, (0, 1, 3, 4), strict=True):
        assert np.abs(to_grey(found).astype(int) - belt_frame(100 * number)).mean() < 2.5
    with pytest.raises(LoginRefused):
        take(StreamCamera(url, encode_login("me", "wrong")), 1)


def gige(**settings):
    return GigeCamera("127.0.0.1", GigeSettings(**{"area_px": (0, 0, *FRAME_PX), "fps": 20} | settings))


def below_first_row(pictures):
    return fingerprints(to_grey(each)[1:] for each in pictures)


def test_gige_takes_its_settings_and_each_format(gige_camera):
    gige_camera()
    for settings in (
        {"pixel_format": "Mono8"},
        {"pixel_format": "mono16", "packet_bytes": 1200},
        {"pixel_format": "RGB8"},
    ):
        pictures, _ = take(gige(exposure_us=4200, gain_db=3, **settings), 3)
        assert len(below_first_row(pictures) & below_first_row(gige_server.views(12))) == 3
        assert to_grey(pictures[0])[0, :2].tolist() == [42, 3]


def test_gige_waits_for_its_trigger_and_still_notices_a_dead_camera(gige_camera):
    server = gige_camera()
    Timer(3, server.processes[0].send_signal, [signal.SIGUSR1]).start()  # longer than a silence may otherwise last
    assert len(take(gige(trigger="Software"), 2, within_s=4.5)[0]) == 1
    Timer(1, server.kill).start()
    with pytest.raises(CameraError, match=r"gige://127\.0\.0\.1"):
        take(gige(trigger="Line0"), 1)


def test_gige_packet_loss_spoils_no_picture(gige_camera):
    gige_camera(12, 0.02)
    pictures, damaged = take(gige(area_px=(0, 0, 640, 64), fps=40), 20)
    assert (damaged > 3, len(pictures)) == (True, 20)
    assert below_first_row(pictures) <= below_first_row(view[:64] for view in gige_server.views(12))


def test_cameras_are_listed():
    """Discovery broadcasts, so it runs in a network of its own."""
    server, ip = program("arv-fake-gv-camera-0.8"), program("ip")
    script = f'{ip} link set lo up; {server} -i 127.0.0.1 >/dev/null & sleep 1; "$@" cameras; kill $!'
    unshare = [program("unshare"), "--net", *(["--map-root-user"] if os.geteuid() else [])]
    done = subprocess.run([*unshare, "sh", "-c", script, "sh", *FERROSIGHT], capture_output=True, text=True)
    assert done.stdout.startswith("gige://127.0.0.1  Aravis-Fake"), done.stderr


def test_without_aravis_the_message_has_the_install_command(monkeypatch):
    monkeypatch.setattr(aravis, "_LIBRARY", "libmissing.so")
    aravis._library.cache_clear()
    with pytest.raises(CameraError, match="apt-get install aravis-tools"):
        take(gige(), 1)


def packed(values, name):
    """Slowly, bit by bit, as the standards describe it."""
    bits = int(re.search(r"\d+", name)[0])
    if name.endswith("Packed"):
        low = bits - 8
        pairs = zip(values[::2], values[1::2], strict=True)
        return bytes(byte for a, b in pairs for byte in (a >> low, a % 2**low | b % 2**low << 4, b >> low))
    width = bits if name.endswith("p") else 8 if bits == 8 else 16
    return sum(value << (width * index) for index, value in enumerate(values)).to_bytes(
        len(values) * width // 8, "little"
    )


@pytest.mark.parametrize("code", pixel_formats.FORMATS, ids=lambda code: pixel_formats.FORMATS[code].name)
def test_every_pixel_format(code):
    name, rng = pixel_formats.FORMATS[code].name, np.random.default_rng(0)
    expected = rng.integers(0, 256, (8, 12)) if name.startswith("Mono") else np.tile([200, 120, 40], (8, 12, 1))
    sensor = expected[..., ::-1] if name == "BGR8" else expected
    if name.startswith("Bayer"):
        first_row = name[5:7]
        second_row = {"RG": "GB", "GR": "BG", "GB": "RG", "BG": "GR"}[first_row]
        sensor = np.tile([[{"R": 200, "G": 120, "B": 40}[c] for c in row] for row in (first_row, second_row)], (4, 6))
    spare = 2 ** (int(re.search(r"\d+", name)[0]) - 8)
    raw = packed((sensor * spare + rng.integers(0, spare, sensor.shape)).ravel().tolist(), name)
    assert len(raw) == pixel_formats.stored_bytes(code, (12, 8))
    assert np.array_equal(pixel_formats.to_picture(raw, code, (12, 8)), expected)


def test_a_folder_waits_for_half_written_files_and_counts_broken_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "_PATIENCE_S", 2)
    content, measured = png(picture()), set()
    (tmp_path / "day").mkdir()
    (tmp_path / "day" / "slow.PNG").write_bytes(content[:9000])
    (tmp_path / "broken.png").write_bytes(content[:9000])
    (tmp_path / "notes.txt").write_text("no picture")
    Timer(1, (tmp_path / "day" / "slow.PNG").write_bytes, [content]).start()
    (own := tmp_path / "data").mkdir()
    (own / "evidence.png").write_bytes(content)
    camera = folder.FolderCamera(tmp_path, measured, lambda _: None, own.resolve())
    (found,), damaged = take(camera, 2, within_s=4)
    assert (np.array_equal(found, picture()), damaged) == (True, 1)
    assert take(camera, 1, within_s=1) == ([], 0)


def test_a_file_that_is_finished_between_the_scan_and_its_reading_counts_once(tmp_path, monkeypatch):
    content, read_picture = png(picture()), folder.read_picture
    (tmp_path / "slow.png").write_bytes(content[:9000])

    def finish_and_read(path):
        if path.stat().st_size < len(content):
            path.write_bytes(content)
        return read_picture(path)

    monkeypatch.setattr(folder, "read_picture", finish_and_read)
    camera = folder.FolderCamera(tmp_path, set(), lambda _: None)
    assert (len(take(camera, 1)[0]), take(camera, 1, within_s=1)) == (1, ([], 0))


def test_one_slow_scan_does_not_put_off_the_next(tmp_path, monkeypatch):
    delays_s, walk = [0.5], os.walk
    monkeypatch.setattr(os, "walk", lambda *a, **k: time.sleep(delays_s.pop() if delays_s else 0) or walk(*a, **k))
    (tmp_path / "a.png").write_bytes(png(picture()))
    assert len(take(folder.FolderCamera(tmp_path, set(), lambda _: None), 1, within_s=15)[0]) == 1


def test_an_old_file_is_not_passed_off_as_new(tmp_path, monkeypatch):
    (tmp_path / "a.png").write_bytes(png(picture()))
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 900)
    frame = next(folder.FolderCamera(tmp_path, set(), lambda _: None).frames(Event()))
    assert time.monotonic() - frame.taken_s == pytest.approx(900, abs=10)
