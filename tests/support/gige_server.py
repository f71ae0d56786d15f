"""gige_server.py STEP_PX|PICTURES.npy LOST_SHARE: serve the simulated belt as a GigE Vision camera on 127.0.0.1.

SIGUSR1 pulls its trigger.
"""

import ctypes
import itertools
import signal
import sys
import time
from ctypes import c_double, c_size_t, c_uint32, c_void_p

import numpy as np

from support.scenes import belt_frame

MONO_16, RGB_8 = 0x01100007, 0x02180014
TRIGGER_REGISTER, VIEWS = 0x30C, 40


def views(step_px):
    return [belt_frame(index * step_px, seed=index) for index in range(VIEWS)]


def main():
    pictures = itertools.cycle(views(int(sys.argv[1])) if sys.argv[1].isdigit() else np.load(sys.argv[1]))
    aravis = ctypes.CDLL("libaravis-0.8.so.0")
    for name in ("arv_gv_fake_camera_new", "arv_gv_fake_camera_get_fake_camera", "arv_buffer_get_data"):
        getattr(aravis, name).restype = c_void_p

    @ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_uint32, c_uint32, c_uint32)
    def fill(buffer, _, exposure_us, gain, pixel_format):
        width, height = (getattr(aravis, f"arv_buffer_get_image_{s}")(c_void_p(buffer)) for s in ("width", "height"))
        picture = next(pictures)
        picture = np.pad(picture, [(0, max(0, more)) for more in np.subtract((height, width), picture.shape)], "wrap")
        picture = picture[:height, :width].copy()
        picture[0, :2] = exposure_us // 100 % 256, gain  # so that a test can see the settings arrive
        if pixel_format in (MONO_16, RGB_8):
            picture = picture.repeat(2 if pixel_format == MONO_16 else 3)
        data = aravis.arv_buffer_get_data(c_void_p(buffer), ctypes.byref(c_size_t()))
        ctypes.memmove(data, picture.tobytes(), picture.nbytes)

    server = c_void_p(aravis.arv_gv_fake_camera_new(b"127.0.0.1", b"belt"))
    assert aravis.arv_gv_fake_camera_is_running(server), "port 3956 is taken"
    aravis.g_object_set(server, b"gvsp-lost-ratio", c_double(float(sys.argv[2])), None)
    camera = c_void_p(aravis.arv_gv_fake_camera_get_fake_camera(server))
    aravis.arv_fake_camera_set_fill_pattern(camera, fill, None, None)
    signal.signal(signal.SIGUSR1, lambda *_: aravis.arv_fake_camera_write_register(camera, TRIGGER_REGISTER, 1))
    print("ready", flush=True)
    while True:
        time.sleep(0.05)


if __name__ == "__main__":
    main()
