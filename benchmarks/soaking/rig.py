"""The service, with real cameras and a real Redis on loopback, and the ways in which each can be broken."""

import hashlib
import json
import math
import sqlite3
import subprocess
import time
import zlib
from contextlib import ExitStack, closing
from pathlib import Path

import ferrosight_models
import httpx2
import numpy as np
from ferrosight.imaging.pictures import decode_picture, encode_jpeg
from ferrosight.pellets.analyser import model_for
from ferrosight.pellets.method import Method
from ferrosight.pellets.tally import Tally
from ferrosight.simulation.scrap.loads import random_cargo, simulate_load
from suite.common import MM_PER_PX, USUAL_PX
from support import peers, scenes
from support.service import Service, all_outputs

from soaking import senders
from soaking.chaos import Fault
from soaking.record import MAX_AGE_S, REDIS, STATIONS, Outage, Record, Tick

_FPS, _CLIP_FRAMES, _PICTURES = 5, 20, 24
_VIDEO_SHORT_BY_S = 20  # so that its end is seen too
_SETTLING_S = 4


class Rig:
    def __init__(self, folder: Path, stack: ExitStack, record: Record, seconds: float, seed: int) -> None:
        self._record, self._stack = record, stack
        drop, stills = folder / "drop", folder / "stills"
        large = scenes.picture(scenes.scene(size_px=USUAL_PX, seed=seed, mm_per_px=MM_PER_PX))
        small = scenes.passing_by(scenes.picture(scenes.scene(seed=seed)), _CLIP_FRAMES)
        for each in (drop, stills):
            each.mkdir()
        for number, picture in enumerate(small):
            (stills / f"{number:02}.jpg").write_bytes(encode_jpeg(picture))
        np.save(folder / "gige.npy", small)
        clip = scenes.write_camera_clip(folder / "rtsp.mkv", large, _CLIP_FRAMES, _FPS)
        video_s = _repeat(scenes.write_video(folder / "part.mkv", "h265", small, _FPS), folder / "video.mkv", seconds)
        counted, rng = _counted_pictures(seed), np.random.default_rng(seed)
        scrap = [layer.picture for layer in simulate_load(seed, random_cargo(rng)).layers]

        self.redis = stack.enter_context(peers.RedisServer(folder))
        rtsp = stack.enter_context(peers.RtspCamera(folder, clip))
        gige = stack.enter_context(peers.GigeCamera(folder / "gige.npy"))
        mjpeg = stack.enter_context(peers.MjpegCamera(stills, _FPS))
        sources = {
            "rtsp": f"'{rtsp.url}'",
            "gige": f"'{gige.url}'\ngige = {{ fps = {_FPS}, area_px = {[0, 0, *scenes.FRAME_PX]} }}",
            "mjpeg": f"'{mjpeg.url}'",
            "video": "'video.mkv'",
            "simulator": f"'simulator'\nmax_fps = 2\nsimulator = {{ seed = {seed} }}",
            "folder": "'drop'",
            "upload": "'upload'",
        }
        toml, self.ports = all_outputs(self.redis, STATIONS)
        for name, source in sources.items():
            mm_per_px = MM_PER_PX if name == "rtsp" else scenes.MM_PER_PX
            toml += f"[stations.{name}]\nsource = {source}\nmm_per_px = {mm_per_px}\n"
            toml += f"max_age_s = {MAX_AGE_S[name]}\nmin_pellets = 100\n"
        toml += "[stations.bay]\nkind = 'scrap'\nsource = 'upload'\nallow_simulated_model = 'yes'\n"
        self.service = stack.enter_context(Service(folder, f"{toml}model = '{ferrosight_models.SCRAP}'\n"))
        video_ends_s = time.monotonic() + video_s  # at the latest: it began before the service listened
        record.outages.append(Outage("video", "ended", video_ends_s - 3, video_ends_s, math.inf, math.inf))

        uploads, files = senders.uploads(self.client(), counted, record), senders.files(drop, counted, record)
        self.senders = [uploads, files, senders.layers(self.client(), scrap, record)]
        away = folder / "away"
        unmounted = Fault(
            "gone",
            lambda: (files.silence.cause(), drop.rename(away)),
            lambda: (away.rename(drop), files.silence.mend()),
        )
        self.faults = {
            name: [Fault("killed", peer.kill, peer.start), Fault("frozen", peer.pause, peer.resume)]
            for name, peer in {"rtsp": rtsp, "gige": gige, "mjpeg": mjpeg, REDIS: self.redis}.items()
        } | {"upload": [uploads.silence], "folder": [files.silence, unmounted]}
        self.faults["mjpeg"].append(Fault("stuck", mjpeg.toggle_sticking, mjpeg.toggle_sticking))

    def client(self) -> httpx2.Client:
        """With connections of its own."""
        return self._stack.enter_context(
            httpx2.Client(base_url=self.service.http.base_url, timeout=30, trust_env=False)
        )

    def finish(self) -> None:
        """Stop the service as an operator would, and read what it has left in its database and in Redis."""
        record, http = self._record, self.service.http
        time.sleep(_SETTLING_S)
        status = http.get("/v1/status").json()["stations"]
        record.frames = {name: each["frames_measured"] for name, each in status.items()}
        for load in http.get("/v1/loads?limit=1000").json():
            for layer in http.get(f"/v1/loads/{load['id']}").json()["layer_list"]:
                content = http.get(f"/v1/loads/layers/{layer['id']}/picture.jpg").content
                record.layers[load["id"], hashlib.sha256(content).hexdigest()] += 1
        self.service.process.terminate()
        if status := self.service.process.wait(10):
            record.errors.append(f"the service ended with status {status}")
        record.errors += ["the service logged a traceback"] * self.service.log.count("Traceback")
        with closing(sqlite3.connect(self.service.database)) as database:
            for name in STATIONS:
                record.streams[name] = [reading["sequence"] for reading in self.redis.stream(name)]
                rows = database.execute("SELECT sequence, time_s, reading, tally FROM ticks WHERE station = ?", (name,))
                record.ticks[name] = {sequence: _tick(*row) for sequence, *row in rows}
            for name, span_s, tally in database.execute("SELECT station, span_s, tally FROM sums"):
                so_far = record.summed_pellets.get((name, span_s), 0)
                record.summed_pellets[name, span_s] = so_far + Tally.from_bytes(tally).count


def _tick(time_s: float, packed: bytes, tally: bytes | None) -> Tick:
    reading = json.loads(zlib.decompress(packed))
    d50_mm, pellets = (reading.get("distribution") or {}).get("d50_mm"), Tally.from_bytes(tally).count if tally else 0
    return Tick(time_s - time.time() + time.monotonic(), reading["quality"] == "good", d50_mm, pellets)


def _counted_pictures(seed: int) -> dict[int, bytes]:
    """JPEG files by the number of pellets that this process finds in each."""
    model, sizes_mm = model_for(Method.STAR), np.linspace(10, 14, _PICTURES)
    contents = [encode_jpeg(scenes.bed_picture(seed + n, median_mm=size_mm)) for n, size_mm in enumerate(sizes_mm)]
    return {scenes.measure(model, decode_picture(content)).tally.count: content for content in contents}


def _repeat(clip: Path, path: Path, seconds: float) -> float:
    """Write a video a little shorter than the soak, and return its length."""
    times = int((seconds - _VIDEO_SHORT_BY_S) * _FPS // _CLIP_FRAMES)
    words = ["-v", "error", "-stream_loop", str(times - 1), "-i", clip, "-c", "copy", path]
    subprocess.run([peers.program("ffmpeg"), *words], check=True)
    return times * _CLIP_FRAMES / _FPS
