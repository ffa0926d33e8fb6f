"""Cameras without hardware: a real MJPEG stream on loopback, and OpenCV's device reader with a script behind it."""

import io
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from types import SimpleNamespace

from PIL import Image

from .samples import grey_picture


@contextmanager
def network_camera(rate_hz=30):
    """Yields its `url`, which has a password, and its `mode`: working, frozen or silent."""
    camera = SimpleNamespace(mode="working")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
            self.end_headers()
            with suppress(OSError):
                for number in count():
                    time.sleep(1 / rate_hz)
                    if camera.mode == "off":
                        return
                    jpeg = io.BytesIO()
                    Image.fromarray(grey_picture(number * (camera.mode == "working"))).save(jpeg, "JPEG")
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
                    self.wfile.write((head.encode() + jpeg.getvalue() + b"\r\n") * (camera.mode != "silent"))

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        camera.url = f"http://admin:hunter2@127.0.0.1:{server.server_port}/video?key=hunter2"
        try:
            yield camera
        finally:
            camera.mode = "off"
            server.shutdown()


class FakeDevice:
    """Stands in for cv2.VideoCapture. It takes any setting and then does as it likes, as real ones do."""

    def __init__(self, rate_hz):
        self.is_plugged_in, self._rate_hz, self._number = True, rate_hz, 0
        self.stall_s = self._queued = 0

    def set(self, name, value):
        return True

    def read(self):
        if self.stall_s:  # the pictures of that time then come at once
            time.sleep(self.stall_s)
            self.stall_s, self._queued = 0, round(self.stall_s * self._rate_hz)
        time.sleep(0 if self._queued else 1 / self._rate_hz)
        self._queued = max(0, self._queued - 1)
        self._number += self.is_plugged_in
        return True, grey_picture(self._number)

    def release(self):
        pass
