"""Decode video with PyAV, and tell damaged frames from whole ones."""

import logging
import re
from collections import deque
from collections.abc import Iterator

import av
import av.logging
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from ferrosight.arrays import Array
from ferrosight.errors import InputError
from ferrosight.imaging.pictures import check_size

# FFmpeg conceals damage and marks few such frames, but it always says something. Its words are read here and
# never shown: they may hold a camera's address with its password.
av.logging.set_level(av.logging.WARNING)
av.logging.set_skip_repeated(False)
logging.getLogger("libav").propagate = False
logging.getLogger("libav").addHandler(logging.NullHandler())
_LOSS = re.compile("missed|corrupt|partial|truncat|premature", re.IGNORECASE)
_HARMLESS = re.compile("SEI|APP fields")  # about metadata, which many cameras get wrong in every frame


def whole_frames(container: InputContainer) -> Iterator[av.VideoFrame | None]:
    """Frames in order, with None for each that is damaged or depends on one that is."""
    if not container.streams.video:
        raise InputError("it holds no video")
    stream = container.streams.video[0]
    if stream.width:
        check_size(stream.width, stream.height)
    stream.codec_context.thread_count = 1  # warnings are captured by thread
    packets, trusted, clean_key_pts = container.demux(stream), False, deque[int | None](maxlen=32)
    while True:
        with av.logging.Capture() as demuxing:
            packet = next(packets, None)
        if packet is None:
            return
        with av.logging.Capture() as decoding:
            try:
                frames, failed = packet.decode(), packet.is_corrupt
            except av.FFmpegError:
                frames, failed = [], True
        failed |= any(_LOSS.search(text) for *_, text in demuxing)
        failed |= any(not _HARMLESS.search(text) for *_, text in decoding)
        if failed:
            trusted = False
            clean_key_pts.clear()
            yield None
            continue
        # A decoder may hold frames back, so a key frame restores trust only if no packet failed since its own.
        if packet.is_keyframe:
            clean_key_pts.append(packet.pts)
        for frame in frames:
            assert isinstance(frame, av.VideoFrame)
            trusted = (trusted or (frame.key_frame and frame.pts in clean_key_pts)) and not frame.is_corrupt
            yield frame if trusted else None


def pixel_aspect(container: InputContainer) -> float:
    return float(container.streams.video[0].sample_aspect_ratio or 1)


def to_picture(frame: av.VideoFrame, aspect: float) -> Array:
    """RGB as a player shows it: upright, with square pixels."""
    rgb = VideoReformatter().reformat(frame, width=round(frame.width * aspect), format="rgb24").to_ndarray()
    return np.ascontiguousarray(np.rot90(rgb, round(frame.rotation / 90)))
