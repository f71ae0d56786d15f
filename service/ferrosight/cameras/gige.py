"""GigE Vision cameras."""

import ctypes
import socket
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from threading import Event

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, field_validator

from ferrosight.cameras.aravis import call
from ferrosight.cameras.camera import CameraError, Damaged, Frame, Frames
from ferrosight.cameras.pixel_formats import FORMATS, stored_bytes, to_picture

_CODES = {pixel_format.name.lower(): code for code, pixel_format in FORMATS.items()}
_BUFFERS = 6
# Without raw-socket privileges, Aravis's automatic size leaves every frame incomplete.
_SOCKET_BUFFER_BYTES = 4 * 2**20
_WAIT_US, _SILENCE_S = 500_000, 2.0
_SUCCESS = _CONTINUOUS = _FIXED_SOCKET_BUFFER = _NEVER_ADJUST = 0
_CONTROL_PORT, _CONTROL_PRIVILEGE_REGISTER = 3956, 0x0A00


class GigeSettings(BaseModel):
    """What is left out stays as the camera has it."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    exposure_us: float | None = Field(None, gt=0, le=1e7, description="Exposure time, µs")
    gain_db: float | None = Field(None, ge=-100, le=1000, description="Gain, dB on most cameras")
    fps: float | None = Field(None, ge=0.1, le=1000, description="Frames that the camera sends, 1/s")
    area_px: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None = Field(
        None, description="The part of the sensor to send: left, top, width and height, px"
    )
    packet_bytes: int | None = Field(None, ge=576, le=16000, description="Packet size; over 1500 needs jumbo frames")
    pixel_format: str | None = Field(None, description="Such as Mono8, Mono12p, BayerRG8 or RGB8")
    trigger: str | None = Field(None, description="The input that starts each frame, such as Line0")

    @field_validator("pixel_format")
    @classmethod
    def _is_known(cls, name: str | None) -> str | None:
        if name and name.lower() not in _CODES:
            raise ValueError(f"allowed are {', '.join(known.name for known in FORMATS.values())}")
        return name


def list_cameras() -> list[tuple[str, str]]:
    """Address and name of each camera that answers a broadcast on this machine's networks."""
    call("arv_update_device_list")
    indices = range(call("arv_get_n_devices"))
    return [(call("arv_get_device_address", i).decode(), call("arv_get_device_id", i).decode()) for i in indices]


@dataclass(frozen=True)
class GigeCamera:
    address: str
    settings: GigeSettings

    def frames(self, stop: Event) -> Frames:
        try:
            with ExitStack() as cleanup:

                def new(function: str, *arguments: object) -> int:
                    made: int = call(function, *arguments)
                    cleanup.callback(call, "g_object_unref", made)
                    return made

                # Opened by name, Aravis would broadcast on every network each time that the camera is down.
                ends = [new("g_inet_address_new_from_string", end.encode()) for end in self._route()]
                camera = new("arv_camera_new_with_device", new("arv_gv_device_new", *ends))
                self._configure(camera)
                stream = new("arv_camera_create_stream", camera, None, None)
                size = (b"socket-buffer-size", _SOCKET_BUFFER_BYTES)
                call("g_object_set", stream, b"socket-buffer", _FIXED_SOCKET_BUFFER, *size, None)
                for _ in range(_BUFFERS):
                    buffer = call("arv_buffer_new_allocate", call("arv_camera_get_payload", camera))
                    call("arv_stream_push_buffer", stream, buffer)
                call("arv_camera_start_acquisition", camera)
                try:
                    yield from self._receive(camera, stream, stop)
                except GeneratorExit:
                    _stop(camera)
                    raise
                _stop(camera)  # not after a fault: each command to a dead camera takes seconds to time out
        except CameraError as error:
            raise CameraError(f"gige://{self.address}: {error}") from error

    def _route(self) -> tuple[str, str]:
        """This machine's address towards the camera, and the camera's. Nothing is sent."""
        try:
            with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
                probe.connect((self.address, _CONTROL_PORT))
                return probe.getsockname()[0], probe.getpeername()[0]
        except OSError as error:
            raise CameraError(str(error.strerror)) from error

    def _configure(self, camera: int) -> None:
        settings = self.settings
        call("arv_camera_set_acquisition_mode", camera, _CONTINUOUS)
        if settings.pixel_format:
            call("arv_camera_set_pixel_format", camera, _CODES[settings.pixel_format.lower()])
        if settings.area_px:
            call("arv_camera_set_region", camera, *settings.area_px)
        if settings.packet_bytes:
            call("arv_camera_gv_set_packet_size_adjustment", camera, _NEVER_ADJUST)
            call("arv_camera_gv_set_packet_size", camera, settings.packet_bytes)
        for function, value in (
            ("arv_camera_set_exposure_time", settings.exposure_us),
            ("arv_camera_set_gain", settings.gain_db),
            ("arv_camera_set_frame_rate", settings.fps),
        ):
            if value is not None:
                call(function, camera, value)
        if settings.trigger:
            call("arv_camera_set_trigger", camera, settings.trigger.encode())
        else:
            call("arv_camera_clear_triggers", camera)

    def _receive(self, camera: int, stream: int, stop: Event) -> Frames:
        silence_s = max(_SILENCE_S, 3 / (self.settings.fps or 1000))
        last_s = time.monotonic()
        while not stop.is_set():
            if buffer := call("arv_stream_timeout_pop_buffer", stream, _WAIT_US):
                frame = _copy(buffer)
                call("arv_stream_push_buffer", stream, buffer)
                last_s = time.monotonic()
                yield frame
            elif self.settings.trigger:
                # Silence is normal between triggers. A camera that has restarted no longer knows us as its master.
                privilege, device = ctypes.c_uint32(), call("arv_camera_get_device", camera)
                call("arv_device_read_register", device, _CONTROL_PRIVILEGE_REGISTER, ctypes.byref(privilege))
                if not privilege.value:
                    raise CameraError("it has restarted")
            elif time.monotonic() - last_s > silence_s:
                raise CameraError("it sends no pictures: check its cable, the firewall and packet_bytes")


def _stop(camera: int) -> None:
    with suppress(CameraError):
        call("arv_camera_stop_acquisition", camera)


def _copy(buffer: int) -> Frame | Damaged:
    """Aravis hands over spoiled buffers too, and only lends them."""
    if call("arv_buffer_get_status", buffer) != _SUCCESS:
        return Damaged()
    code = call("arv_buffer_get_image_pixel_format", buffer)
    if code not in FORMATS:
        raise CameraError(f"its pixel format {code:#010x} is not supported: set pixel_format, such as Mono8")
    size_px = (call("arv_buffer_get_image_width", buffer), call("arv_buffer_get_image_height", buffer))
    received, wanted = ctypes.c_size_t(), stored_bytes(code, size_px)
    data = call("arv_buffer_get_data", buffer, ctypes.byref(received))
    if received.value < wanted:
        return Damaged()
    return Frame(partial(to_picture, ctypes.string_at(data, wanted), code, size_px))
