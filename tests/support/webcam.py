"""Cameras without hardware: real MJPEG and RTSP streams on loopback, and a scripted stand-in for OpenCV's reader."""

import io
import struct
import threading
import time
from contextlib import contextmanager, suppress
from http.client import parse_headers
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, takewhile
from socketserver import StreamRequestHandler, ThreadingTCPServer
from types import SimpleNamespace

import av
from PIL import Image

from .samples import grey_picture


@contextmanager
def network_camera(rate_hz=30):
    """Yields its `url`, which has a password, and its `mode`: working, frozen or silent.

    It counts its `connections`, and sends as many `damaged_pictures` as it is told to.
    """
    camera = SimpleNamespace(mode="working", connections=0, damaged_pictures=0, whole_in_a_row=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            camera.connections += 1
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
                    camera.whole_in_a_row += 1
                    if camera.damaged_pictures:
                        camera.whole_in_a_row = 0
                        camera.damaged_pictures -= 1
                        jpeg.getbuffer()[2:] = bytes(jpeg.tell() - 2)
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
                    self.wfile.write((head.encode() + jpeg.getvalue() + b"\r\n") * (camera.mode != "silent"))

        def log_message(self, *arguments):
            pass

    with _serving(ThreadingHTTPServer, Handler, camera) as port:
        camera.url = f"http://admin:hunter2@127.0.0.1:{port}/video?key=hunter2"
        yield camera


@contextmanager
def rtsp_camera(rate_hz=30):
    """A still room in H.264. Yields its `url`, and the `transports` that clients asked for. It serves only TCP."""
    camera = SimpleNamespace(transports=[], mode="working")
    description = "v=0\r\ns=room\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"

    class Handler(StreamRequestHandler):
        def handle(self):
            while request := self.rfile.readline().decode():
                headers = parse_headers(self.rfile)
                method, status, fields, body = request.split()[0], "200 OK", "Session: 1\r\n", ""
                if method == "DESCRIBE":
                    fields, body = f"Content-Length: {len(description)}\r\n", description
                if method == "SETUP":
                    camera.transports.append(headers["Transport"].split(";")[0])
                    status = status if "TCP" in headers["Transport"] else "461 Unsupported Transport"
                    fields += "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
                self.wfile.write(f"RTSP/1.0 {status}\r\nCSeq: {headers['CSeq']}\r\n{fields}\r\n{body}".encode())
                if method == "PLAY":
                    with suppress(OSError):
                        self.play()
                    return

        def play(self):
            encoder, sequence = av.CodecContext.create("libx264", "w"), count()
            encoder.width, encoder.height, encoder.pix_fmt, encoder.framerate = 64, 48, "yuv420p", rate_hz
            encoder.options = {"tune": "zerolatency"}
            for number in takewhile(lambda _: camera.mode != "off", count()):
                time.sleep(1 / rate_hz)
                (packet,) = encoder.encode(av.VideoFrame.from_ndarray(grey_picture(9)))
                units = [unit.rstrip(b"\0") for unit in bytes(packet).split(b"\0\0\1")[1:]]
                for unit in units:  # each is small enough for one RTP packet
                    kind = 96 | (0x80 if unit is units[-1] else 0)
                    rtp = struct.pack(">BBHII", 0x80, kind, next(sequence), number * 90_000 // rate_hz, 1) + unit
                    self.wfile.write(struct.pack(">cBH", b"$", 0, len(rtp)) + rtp)

    with _serving(ThreadingTCPServer, Handler, camera) as port:
        camera.url = f"rtsp://127.0.0.1:{port}/room"
        yield camera


@contextmanager
def _serving(server_type, handler, camera):
    with server_type(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield server.server_address[1]
        finally:
            camera.mode = "off"
            server.shutdown()


class FakeDevice:
    """Stands in for cv2.VideoCapture. It takes any setting and then does as it likes, as real ones do."""

    def __init__(self, rate_hz):
        self.is_plugged_in, self._rate_hz, self._number = True, rate_hz, 0
        self.stall_s = self._queued = 0

    def isOpened(self):
        return True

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
