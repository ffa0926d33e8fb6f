"""The three kinds of camera. Each yields a picture at the moment it is taken."""

import re
import sys
import time
import zlib
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import av
import numpy as np

from adapose.collector.pictures import read_video
from adapose.errors import AdaposeError

Pictures = Generator[av.VideoFrame, None, None]

FROZEN_AFTER_S = 1.5
_STALL_S = 0.2
_STREAM_TIMEOUT_S = 5.0


def open_camera(camera: str) -> Pictures:
    """`camera` is an index, a stream URL or a video file. Failure raises AdaposeError; the pictures never end."""
    if camera.isdecimal():
        return _changing(_current(_device(int(camera))), camera)
    if "://" not in camera and "@" in camera and not Path(camera).exists():
        raise AdaposeError("--camera is no file. If it is a stream, start it with rtsp:// or http://.")
    return _changing(_current(_stream(camera)), camera) if "://" in camera else _file(Path(camera))


def list_cameras() -> dict[int, str]:
    """Each webcam's name, by the index that opens it."""
    import cv2  # it needs libGL, which a machine without a webcam may lack
    from cv2_enumerate_cameras import enumerate_cameras

    backend = {"win32": cv2.CAP_MSMF, "darwin": cv2.CAP_AVFOUNDATION}.get(sys.platform, cv2.CAP_V4L2)
    return {camera.index: camera.name for camera in enumerate_cameras(backend)}


def describe_camera(camera: str) -> str:
    """A name that is safe to store and show. URLs carry passwords before the host, in the path and in the query."""
    if camera.isdecimal():
        return list_cameras().get(int(camera), f"camera {camera}")
    if "://" not in camera:
        return f"file {Path(camera).name}"
    scheme, _, rest = camera.partition("://")
    authority, *path = re.split(r"[/?#]", rest)
    # With an @ further on, there is no telling which side of it is the password.
    return f"{scheme}://" + ("..." if "@" in "".join(path) else authority.rpartition("@")[2])


def _device(index: int) -> Pictures:
    import cv2

    capture = cv2.VideoCapture(index)
    try:
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, 640)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, 480)
        capture.set(cv2.CAP_PROP_FPS, 31)
        while True:
            is_read, picture = capture.read()
            if not is_read:
                raise AdaposeError(
                    f"Camera {index} gives no pictures. Check that it is plugged in and that no other program is "
                    "using it, or pass --camera with another index, or none."
                )
            yield av.VideoFrame.from_ndarray(np.asarray(picture, np.uint8), format="bgr24")
    finally:
        capture.release()


def _stream(url: str) -> Pictures:
    try:
        with av.open(url, timeout=_STREAM_TIMEOUT_S, options={"analyzeduration": "100000"}) as container:
            yield from container.decode(video=0)
        cause = "the stream ended"
    except (av.FFmpegError, IndexError) as error:
        cause = getattr(error, "strerror", "it has no video")  # the error's full text has the URL, password and all
    raise AdaposeError(f"Cannot read {describe_camera(url)}: {cause}. Check the camera's address and password.")


def _file(path: Path) -> Pictures:
    """Plays by the file's own timestamps, and loops."""
    due_s = None
    while True:
        previous_s, interval_s = None, 1 / 31
        for frame in read_video(path):
            if previous_s is not None and frame.time is not None and frame.time > previous_s:
                interval_s = frame.time - previous_s
            due_s = time.monotonic() if due_s is None else due_s + interval_s
            previous_s = frame.time or 0.0
            time.sleep(max(0, due_s - time.monotonic()))
            yield frame


def _changing(pictures: Pictures, camera: str) -> Pictures:
    """An unplugged camera may go on giving its last picture. A working sensor never repeats one for long."""
    previous, changed_at_s = None, 0.0
    with closing(pictures):
        for picture in pictures:
            if (checksum := zlib.crc32(picture.planes[0])) != previous:
                previous, changed_at_s = checksum, time.monotonic()
                yield picture
            elif time.monotonic() - changed_at_s > FROZEN_AFTER_S:
                raise AdaposeError(f"The picture of {describe_camera(camera)} is frozen. Check its cable and cover.")


def _current(pictures: Pictures) -> Pictures:
    """After a stall, the pictures that queued up come in a rush. They are old, and would be stamped as new."""
    arrived_s, usual_s, is_catching_up = time.monotonic(), None, False
    with closing(pictures):
        for picture in pictures:
            interval_s = time.monotonic() - arrived_s
            arrived_s += interval_s
            if usual_s and interval_s > max(_STALL_S, 4 * usual_s):
                is_catching_up, usual_s = True, 1.1 * usual_s  # it may have slowed down for good
            elif not (is_catching_up and usual_s and interval_s < usual_s / 2):
                is_catching_up, usual_s = False, 0.9 * (usual_s or 0.04) + 0.1 * min(interval_s, 0.5)
                yield picture
