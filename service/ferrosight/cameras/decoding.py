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

# FFmpeg conceals damage and marks few such frames, but it does say something. Its words are read here and
# never shown: they may hold a camera's address with its password.
av.logging.set_level(av.logging.DEBUG)
av.logging.set_skip_repeated(False)
logging.getLogger("libav").propagate = False
logging.getLogger("libav").addHandler(logging.NullHandler())
_LOSS = re.compile("missed|corrupt|partial|truncat|premature", re.IGNORECASE)
_LOST_FRAME = "Frame num gap"  # all that H.264 says of a frame that is lost whole, and only as a debug message
_HARMLESS = re.compile("SEI|APP fields")  # about metadata, which many cameras get wrong in every frame


def whole_frames(container: InputContainer) -> Iterator[av.VideoFrame | None]:
    """Frames in order, with None for each that is damaged or depends on one that is."""
    if not container.streams.video:
        raise InputError("it holds no video")
    stream = container.streams.video[0]
    if (decoder := stream.codec_context) is None:
        raise InputError("its codec is not supported")
    if decoder.width:
        check_size(decoder.width, decoder.height)
    decoder.thread_count = 1  # warnings are captured by thread
    decoder.options = {"err_detect": "crccheck"}  # H.265 may carry a checksum of each picture
    packets, trusted, clean_key_pts = container.demux(stream), False, deque[int | None](maxlen=32)
    was_lost = False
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
        # A frame is handed on only once the next has begun, so the loss may be in either.
        is_lost = any(level <= av.logging.WARNING and _LOSS.search(text) for level, _, text in demuxing)
        failed, was_lost = failed or is_lost or was_lost, is_lost
        failed |= any(_is_damage(level, text) for level, _, text in decoding)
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


def _is_damage(level: int, text: str) -> bool:
    return text.startswith(_LOST_FRAME) or (level <= av.logging.WARNING and not _HARMLESS.search(text))


def pixel_aspect(container: InputContainer) -> float:
    return float(container.streams.video[0].sample_aspect_ratio or 1)


def to_picture(frame: av.VideoFrame, aspect: float) -> Array:
    """RGB as a player shows it: upright, with square pixels."""
    rgb = VideoReformatter().reformat(frame, width=round(frame.width * aspect), format="rgb24").to_ndarray()
    return np.ascontiguousarray(np.rot90(rgb, round(frame.rotation / 90)))
