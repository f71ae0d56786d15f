"""Aravis 0.8 through ctypes, which needs no compiler."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from functools import cache
from typing import Any

from ferrosight.cameras.camera import CameraError

_LIBRARY = "libaravis-0.8.so.0"


class _GError(ctypes.Structure):
    _fields_ = (("domain", c_uint32), ("code", c_int), ("message", c_char_p))


_ERROR = POINTER(POINTER(_GError))
# The result, then the arguments.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "arv_buffer_get_data": (c_void_p, c_void_p, POINTER(c_size_t)),
    "arv_buffer_get_image_height": (c_int, c_void_p),
    "arv_buffer_get_image_pixel_format": (c_uint32, c_void_p),
    "arv_buffer_get_image_width": (c_int, c_void_p),
    "arv_buffer_get_status": (c_int, c_void_p),
    "arv_buffer_new_allocate": (c_void_p, c_size_t),
    "arv_camera_clear_triggers": (None, c_void_p, _ERROR),
    "arv_camera_create_stream": (c_void_p, c_void_p, c_void_p, c_void_p, _ERROR),
    "arv_camera_get_device": (c_void_p, c_void_p),
    "arv_camera_get_payload": (c_uint, c_void_p, _ERROR),
    "arv_camera_gv_set_packet_size": (None, c_void_p, c_int, _ERROR),
    "arv_camera_gv_set_packet_size_adjustment": (None, c_void_p, c_int),
    "arv_camera_new_with_device": (c_void_p, c_void_p, _ERROR),
    "arv_camera_set_acquisition_mode": (None, c_void_p, c_int, _ERROR),
    "arv_camera_set_exposure_time": (None, c_void_p, c_double, _ERROR),
    "arv_camera_set_frame_rate": (None, c_void_p, c_double, _ERROR),
    "arv_camera_set_gain": (None, c_void_p, c_double, _ERROR),
    "arv_camera_set_pixel_format": (None, c_void_p, c_uint32, _ERROR),
    "arv_camera_set_region": (None, c_void_p, c_int, c_int, c_int, c_int, _ERROR),
    "arv_camera_set_trigger": (None, c_void_p, c_char_p, _ERROR),
    "arv_camera_start_acquisition": (None, c_void_p, _ERROR),
    "arv_camera_stop_acquisition": (None, c_void_p, _ERROR),
    "arv_device_read_register": (c_int, c_void_p, c_uint64, POINTER(c_uint32), _ERROR),
    "arv_get_device_address": (c_char_p, c_uint),
    "arv_get_device_id": (c_char_p, c_uint),
    "arv_get_n_devices": (c_uint,),
    "arv_gv_device_new": (c_void_p, c_void_p, c_void_p, _ERROR),
    "arv_stream_push_buffer": (None, c_void_p, c_void_p),
    "arv_stream_timeout_pop_buffer": (c_void_p, c_void_p, c_uint64),
    "arv_update_device_list": (None,),
    "g_error_free": (None, c_void_p),
    "g_inet_address_new_from_string": (c_void_p, c_char_p),
    "g_object_set": (None, c_void_p, c_char_p),  # variadic
    "g_object_unref": (None, c_void_p),
}


@cache
def _library() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(_LIBRARY)
    except OSError as error:
        raise CameraError("GigE cameras need Aravis 0.8: sudo apt-get install aravis-tools") from error
    library.arv_disable_interface(b"USB3Vision")
    return library


def call(name: str, *arguments: Any) -> Any:
    """Call a function. Where it takes a GError, that is supplied, and raised as a CameraError."""
    function = _library()[name]
    function.restype, *function.argtypes = _SIGNATURES[name]
    if _SIGNATURES[name][-1] is not _ERROR:
        return function(*arguments)
    error = POINTER(_GError)()
    result = function(*arguments, byref(error))
    if error:
        message = error.contents.message.decode(errors="replace")
        call("g_error_free", error)
        raise CameraError(message)
    return result
