"""Pictures with known truth."""

import json
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
from ferrosight.imaging.calibration import Calibration
from ferrosight.imaging.pictures import read_picture
from ferrosight.pellets.analyser import Analyser
from ferrosight.pellets.distribution import Sieving, distribution_of
from ferrosight.pellets.method import Method
from ferrosight.simulation.optics import Optics, photograph
from ferrosight.simulation.pellets.beds import Bed, render
from ferrosight.simulation.pellets.floors import Floor
from ferrosight.simulation.pellets.shapes import Material

DATA = Path(__file__).parents[1] / "data"
MM_PER_PX = 0.4
FRAME_PX = (640, 400)
CLIP_FRAMES, CLIP_FPS = 100, 10
DEEP = Bed()


@cache
def scene(bed=DEEP, size_px=FRAME_PX, seed=0, mm_per_px=MM_PER_PX):
    return render(bed, size_px, mm_per_px, np.random.default_rng(seed))


def picture(of=None, seed=0, **optics):
    return photograph((of or scene()).radiance, Optics(**optics), np.random.default_rng(seed))


def bed_picture(seed=0, **material):
    return picture(scene(Bed(Material(**material)), seed=seed))


def png(image):
    return cv2.imencode(".png", image)[1].tobytes()


def belt_frame(left_px, seed=0, **optics):
    """A view of one long bed."""
    radiance = scene(size_px=(4 * FRAME_PX[0], FRAME_PX[1])).radiance[:, left_px : left_px + FRAME_PX[0]]
    return photograph(radiance, Optics(unevenness=0, **optics), np.random.default_rng(seed))


def machinery_view(step, knock_px=0, exposure=0.45, has_scenery=True):
    """A belt across the middle, wider than the region, with machinery above and below."""
    radiance = scene(Bed(layers=0, floor=Floor(hardware=True, wear=0.4)), (660, 420), seed=4).radiance.copy()
    belt = np.s_[100:320] if has_scenery else np.s_[:]
    radiance[belt] = scene(size_px=(2560, 420)).radiance[belt, 70 * step : 70 * step + 660]
    seen = radiance[knock_px : knock_px + 400, knock_px : knock_px + 640]
    return photograph(seen, Optics(exposure=exposure), np.random.default_rng(step))


def write_clip(path, codec, step_px, frames=CLIP_FRAMES):
    return write_video(path, codec, [belt_frame(index * step_px, seed=index) for index in range(frames)])


def passing_by(image, count):
    """Frames of an endless belt that carries the picture round once, each with sensor noise of its own."""
    rng, frames = np.random.default_rng(0), []
    for index in range(count):
        noise = rng.integers(-3, 4, image.shape[:2], np.int8)
        moved = np.roll(image, index * image.shape[1] // count, axis=1)
        frames.append(cv2.add(moved, cv2.merge([noise] * (image.size // noise.size)), dtype=cv2.CV_8U))
    return frames


def write_camera_clip(path, image, count, fps):
    """As a camera codes it: a key frame at fixed times, and the bits that 8 Mbit/s give 1920×1200 pixels at 25 fps."""
    rate = round(8e6 / 25 / (1920 * 1200) * image.shape[0] * image.shape[1] * fps)
    options = {"maxrate": str(rate), "bufsize": str(2 * rate), "sc_threshold": "0", "x264-params": "merange=128"}
    return write_video(path, "h264", passing_by(image, count), fps, **options)


def write_video(path, codec, pictures, fps=CLIP_FPS, **further_options):
    encoder, pixels, options = {
        "h264": ("libx264", "yuv420p", {"crf": "20", "preset": "veryfast", "bf": "0", "g": "10"}),
        "h265": ("libx265", "yuv420p", {"crf": "20", "preset": "ultrafast", "x265-params": _X265}),
        "mjpeg": ("mjpeg", "yuvj420p", {"huffman": "default", "qmax": "4", "force_duplicated_matrix": "1"}),
    }[codec]
    with av.open(str(path), "w") as container:
        stream = container.add_stream(encoder, fps, options | further_options)
        codec = stream.codec_context
        (codec.height, codec.width), codec.pix_fmt = pictures[0].shape[:2], pixels
        codec.thread_count = 1  # with slices, MJPEG gets restart markers, which ffmpeg cannot send over RTP
        for image in pictures:
            frame = av.VideoFrame.from_ndarray(image, "gray" if image.ndim == 2 else "rgb24")
            container.mux(stream.encode(frame.reformat(format=pixels)))
        container.mux(stream.encode(None))
    return path


_X265 = "keyint=10:bframes=0:open-gop=0:log-level=none"


def rendered(name):
    return read_picture(DATA / f"{name}.jpg"), json.loads((DATA / f"{name}.json").read_text())


def measure(model, image, mm_per_px=MM_PER_PX, method=Method.STAR, region_px=None):
    model = None if method is Method.WATERSHED else model
    return Analyser(Calibration(mm_per_px=mm_per_px), model, method, region_px).measure(image)


def d50_mm(measurement):
    return distribution_of(measurement.tally, Sieving()).d50_mm
