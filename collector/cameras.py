"""The three kinds of camera. Each yields a picture at the moment it is taken."""

import re
import time
from collections.abc import Generator
from pathlib import Path

import av
import numpy as np

from adapose.errors import AdaposeError

Pictures = Generator[av.VideoFrame, None, None]

_STREAM_TIMEOUT_S = 5.0


def open_camera(camera: str) -> Pictures:
    """`camera` is an index, a stream URL or a video file. Failure raises AdaposeError; the pictures never end."""
    if camera.isdecimal():
        return _device(int(camera))
    if "://" not in camera and "@" in camera and not Path(camera).exists():
        raise AdaposeError("--camera is no file. If it is a stream, start it with rtsp:// or http://.")
    return _stream(camera) if "://" in camera else _file(Path(camera))


def describe_camera(camera: str) -> str:
    """A name that is safe to store and show. URLs carry passwords before the host, in the path and in the query."""
    if camera.isdecimal():
        return f"camera {camera}"
    if "://" not in camera:
        return f"file {Path(camera).name}"
    scheme, _, rest = camera.partition("://")
    authority, *path = re.split(r"[/?#]", rest)
    # With an @ further on, there is no telling which side of it is the password.
    return f"{scheme}://" + ("..." if "@" in "".join(path) else authority.rpartition("@")[2])


def _device(index: int) -> Pictures:
    import cv2  # it needs libGL, which a machine without a webcam may lack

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
        try:
            with path.open("rb") as file, av.open(file, "r") as container:
                for frame in container.decode(video=0):
                    if previous_s is not None and frame.time is not None and frame.time > previous_s:
                        interval_s = frame.time - previous_s
                    due_s = time.monotonic() if due_s is None else due_s + interval_s
                    previous_s = frame.time or 0.0
                    time.sleep(max(0, due_s - time.monotonic()))
                    yield frame
        except (av.FFmpegError, IndexError, OSError) as error:
            cause = getattr(error, "strerror", "it has no video")
            raise AdaposeError(f"Cannot play {path}: {cause}. --camera takes an index, a URL or a video.") from error
        if previous_s is None:
            raise AdaposeError(f"{path} has no pictures. --camera takes an index, a URL or a video.")
