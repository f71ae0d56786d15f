"""mjpeg_server.py PORT FOLDER FPS: serve JPEG files in a loop, as a camera serves MJPEG over HTTP on 127.0.0.1.

SIGUSR1 makes its picture stick, as when a sensor hangs, and frees it again.
"""

import signal
import sys
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def main():
    port, pictures, fps = int(sys.argv[1]), sorted(Path(sys.argv[2]).iterdir()), float(sys.argv[3])
    stuck_s = None

    def toggle(*_):
        nonlocal stuck_s
        stuck_s = None if stuck_s else time.monotonic()

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(OSError):
                while True:
                    jpeg = pictures[int((stuck_s or time.monotonic()) * fps) % len(pictures)].read_bytes()
                    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                    self.wfile.write(head + jpeg + b"\r\n")
                    time.sleep(1 / fps - time.monotonic() % (1 / fps))

    signal.signal(signal.SIGUSR1, toggle)
    ThreadingHTTPServer(("127.0.0.1", port), Camera).serve_forever()


if __name__ == "__main__":
    main()
