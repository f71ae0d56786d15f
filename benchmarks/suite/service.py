"""The running service: a frame through each source, beside the same frame decoded and measured in this process."""

import http.client
import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import av
import numpy as np
from ferrosight.arrays import Array
from ferrosight.cameras import pixel_formats
from ferrosight.cameras.decoding import to_picture
from ferrosight.imaging.calibration import Calibration
from ferrosight.imaging.luminance import to_grey
from ferrosight.imaging.pictures import decode_picture, encode_jpeg, read_picture
from ferrosight.inference.device import usable_cores
from ferrosight.pellets.analyser import Analyser, model_for
from ferrosight.pellets.distribution import Sieving, distribution_of
from ferrosight.pellets.method import Method
from support.peers import GigeCamera, RedisServer, RtspCamera, free_port, until
from support.scenes import passing_by, write_camera_clip
from support.service import Service, all_outputs

from suite import clients
from suite.common import DISC_B, LARGE_PX, MM_PER_PX, SMALL_PX, Bench, median_ms, memory_mb

DEFAULT_FPS, CLIP_FRAMES, MONO_8 = 5, 20, 0x01080001
_OFFERED = 1.1  # times the frame rate that this process reaches
_HELD_SHARE = 0.98  # of its frames that each camera must get measured
_LIVE_S, _RTP_TICKS_PER_S = 3, 90_000


class Pace(NamedTuple):
    fps: dict[str, float]  # by station
    processor_ms: float  # for each measured frame
    peak_mb: float


def run(bench: Bench) -> None:
    analyser = Analyser(Calibration(mm_per_px=MM_PER_PX), model_for(Method.STAR))

    def measure(decode: Callable[[], Array]) -> None:
        assert distribution_of(analyser.measure(decode()).tally, Sieving())

    pictures = {"disc-b": read_picture(DISC_B), "a fresh bed": bench.fresh_bed()}
    sizes = {f"{size_px[0]}×{size_px[1]}": bench.fresh_bed(size_px) for size_px in (SMALL_PX, LARGE_PX)}
    for name, picture in (pictures | sizes).items():
        content = DISC_B.read_bytes() if name == "disc-b" else encode_jpeg(picture, 92)
        upload(bench, name, content, measure, 1.3 if name in pictures else None)
    clips = {
        name: write_camera_clip(bench.folder / f"{name}.mkv", picture, CLIP_FRAMES, DEFAULT_FPS)
        for name, picture in (pictures | sizes).items()
    }
    for name, clip in clips.items():
        rtsp(bench, name, clip, measure, 1.3 if name in pictures else None)
    gige(bench, pictures["disc-b"], measure)
    stations(bench, DISC_B.read_bytes())
    cameras(bench, clips["disc-b"])
    with RtspCamera(bench.folder, clips["disc-b"]) as camera, RedisServer(bench.folder) as redis:
        outputs(bench, camera, redis)
        idle(bench, redis)


def upload(bench: Bench, name: str, content: bytes, measure: Callable, at_most: float | None) -> None:
    with _serving(bench, _stations("upload")) as service, _sender(service) as send:
        jobs = {"own": lambda: measure(partial(decode_picture, content)), "served": lambda: send("s0", content)}
        jobs["pause"] = partial(time.sleep, 0.01)  # history is written after the answer, and must slow neither
        times_ms = median_ms(jobs, 25 if at_most else 7)
        peak_mb = memory_mb(service.process.pid)
    bench.report(f"{name}: JPEG decoded and measured in process", times_ms["own"], "ms")
    bench.report(f"{name}: uploaded, until the answer", times_ms["served"], "ms", peak_mb=peak_mb)
    bench.report(f"{name}: upload over in process", times_ms["served"] / times_ms["own"], "×", at_most=at_most)


def rtsp(bench: Bench, name: str, clip: Path, measure: Callable, at_most: float | None) -> None:
    """The camera sends a little faster than this process can decode and measure, and shares the cores."""
    frames = _decoded(clip)
    own_ms = _mean_ms(lambda: measure(lambda: to_picture(next(frames), 1)))
    with RtspCamera(bench.folder, _retimed(clip, _OFFERED * 1000 / own_ms)) as camera:
        _live(bench, f"{name}: RTSP", "H.264", own_ms, _stations(camera.url, more="max_fps = 200"), at_most)


def gige(bench: Bench, picture: Array, measure: Callable) -> None:
    greys, size_px = passing_by(to_grey(picture), CLIP_FRAMES), picture.shape[1::-1]
    np.save(path := bench.folder / "gige.npy", greys)
    frames = itertools.cycle([grey.tobytes() for grey in greys])
    own_ms = _mean_ms(lambda: measure(lambda: pixel_formats.to_picture(next(frames), MONO_8, size_px)))
    settings = f"fps = {_OFFERED * 1000 / own_ms}, area_px = {[0, 0, *size_px]}, packet_bytes = 8000"
    with GigeCamera(path) as camera:
        toml = _stations(camera.url, more=f"max_fps = 200\ngige = {{ {settings} }}")
        _live(bench, "disc-b: GigE", "Mono8", own_ms, toml, None)


def stations(bench: Bench, content: bytes) -> None:
    times_ms, peaks_mb = {}, {}
    for count in (1, 10):
        with _serving(bench, _stations("upload", count)) as service, _sender(service) as send:
            each = [partial(send, f"s{number}", content) for number in range(count)]
            times_ms |= median_ms({count: lambda each=each: [job() for job in each]}, 40 // (count + 1))
            peaks_mb[count] = memory_mb(service.process.pid)
    bench.report("A frame for each of ten upload stations", times_ms[10], "ms", peak_mb=peaks_mb[10])
    bench.report("Ten stations over one", times_ms[10] / times_ms[1], "×", at_most=12)


def cameras(bench: Bench, clip: Path) -> None:
    """All read the same stream, so their frames come at the same moment, which is the worst case."""
    with RtspCamera(bench.folder, clip) as camera:

        def pace(count: int) -> Pace:
            with _serving(bench, _stations(camera.url, count)) as service:
                return _pace(service, 5)

        def holds(found: Pace) -> bool:
            return np.mean(list(found.fps.values())) >= _HELD_SHARE * DEFAULT_FPS

        one, flooded = pace(1), pace(20)
        count = int(1000 * usable_cores() / pace(6).processor_ms / DEFAULT_FPS)  # if nothing else needed the cores
        while not holds(most := pace(count)) and count > 1:
            count -= 1
    bench.report("One RTSP camera at 5 fps: processor time for a frame", one.processor_ms, "ms")
    bench.report("Memory for one station", one.peak_mb, "MB", at_most=400)
    bench.report("Memory for each further one, up to 20", (flooded.peak_mb - one.peak_mb) / 19, "MB", at_most=60)
    bench.report("1920×1200 RTSP cameras that get 98% of their 5 fps measured", count, "cameras", peak_mb=most.peak_mb)
    bench.report("  processor time for a frame", most.processor_ms, "ms")
    bench.report("20 such cameras: the least that one gets measured", min(flooded.fps.values()), "fps")


def outputs(bench: Bench, camera: RtspCamera, redis: RedisServer) -> None:
    """While two cameras are measured."""
    toml, ports = all_outputs(redis, ["s0", "s1"])
    with _serving(bench, toml + _stations(camera.url, 2)) as service:
        for name in ("s0", "s1"):
            service.wait_for(20, name, quality="good")
        clients.time_reads(bench, service, ports, redis)
        clients.time_polling(bench, service, ports)
        clients.time_pages(bench, service)
        bench.report("Memory for two cameras with every output, and five pages", memory_mb(service.process.pid), "MB")


def idle(bench: Bench, redis: RedisServer) -> None:
    sources = ["upload"] * 3 + [mkdtemp(dir=bench.folder) for _ in "12"]
    sources += [f"rtsp://127.0.0.1:{free_port()}/off" for _ in "12"]
    toml = "".join(_stations(source, first=number) for number, source in enumerate(sources))
    toml += '[stations.s7]\nkind = "scrap"\nsource = "upload"\n'
    with _serving(bench, all_outputs(redis, [f"s{number}" for number in range(8)])[0] + toml) as service:
        with _sender(service) as send:
            for number in range(3):
                send(f"s{number}", DISC_B.read_bytes())
        before_s, began_s = service.processor_s, time.monotonic()
        time.sleep(6)
        share_pct = 100 * (service.processor_s - before_s) / (time.monotonic() - began_s)
        work = "Eight idle stations, with Modbus, OPC UA and Redis"
        bench.report(work, share_pct, "% core", peak_mb=memory_mb(service.process.pid), at_most=3)


def _live(bench: Bench, name: str, coding: str, own_ms: float, toml: str, at_most: float | None) -> None:
    with _serving(bench, toml) as service:
        pace = _pace(service, _LIVE_S)
    bench.report(f"{name}: {coding} decoded and measured in process", own_ms, "ms")
    bench.report(f"{name}: frames that one station measures", pace.fps["s0"], "fps", peak_mb=pace.peak_mb)
    bench.report(f"{name} over in process", 1000 / pace.fps["s0"] / own_ms, "×", at_most=at_most)


def _pace(service: Service, seconds: float) -> Pace:
    until(lambda: min(clients.frames_measured(service).values()) >= 3, 30, lambda: service.log)
    before, before_s, began_s = clients.frames_measured(service), service.processor_s, time.monotonic()
    time.sleep(seconds)
    counts = {name: count - before[name] for name, count in clients.frames_measured(service).items()}
    spent_s, seconds = service.processor_s - before_s, time.monotonic() - began_s
    assert all(service.reading(name)["distribution"] for name in counts), service.http.get("/v1/stations").text
    fps = {name: count / seconds for name, count in counts.items()}
    return Pace(fps, 1000 * spent_s / sum(counts.values()), memory_mb(service.process.pid))


def _mean_ms(job: Callable[[], None]) -> float:
    """Over a whole clip, since its key frames cost more than the others."""
    return median_ms({"clip": lambda: [job() for _ in range(CLIP_FRAMES // 2)]}, 3)["clip"] / (CLIP_FRAMES // 2)


def _retimed(clip: Path, fps: float) -> Path:
    """The same coded frames at another rate."""
    path, period_ticks = clip.with_suffix(".mp4"), round(_RTP_TICKS_PER_S / fps)
    with av.open(clip) as source, av.open(path, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        stream.time_base = tick_s = Fraction(1, _RTP_TICKS_PER_S)
        for number, packet in enumerate(packet for packet in source.demux(video=0) if packet.size):
            packet.stream, packet.time_base, packet.duration = stream, tick_s, period_ticks
            packet.pts = packet.dts = number * period_ticks
            target.mux(packet)
    return path


def _decoded(clip: Path) -> Iterator[av.VideoFrame]:
    """With none of the service's checks for damage."""
    while True:
        with av.open(clip) as container:
            yield from container.decode(video=0)


def _stations(source: str, count: int = 1, more: str = "", first: int = 0) -> str:
    section = f"source = '{source}'\nmm_per_px = {MM_PER_PX}\nstill_s = 3600\n{more}\n"
    return "".join(f"[stations.s{number}]\n{section}" for number in range(first, first + count))


def _serving(bench: Bench, toml: str) -> Service:
    return Service(Path(mkdtemp(dir=bench.folder)), toml)


@contextmanager
def _sender(service: Service) -> Iterator[Callable[[str, bytes], None]]:
    """A lean client, so that the service is what is timed."""

    def send(station: str, content: bytes) -> None:
        link.request("POST", f"/v1/stations/{station}/frames", content)
        answer = link.getresponse().read()
        assert b'"d50_mm"' in answer, answer

    with closing(http.client.HTTPConnection("127.0.0.1", service.port)) as link:
        yield send
