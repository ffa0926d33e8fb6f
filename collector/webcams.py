"""Webcams, through OpenCV."""

import os
import sys
import threading
import time
from collections.abc import Generator
from typing import TYPE_CHECKING

import av
import numpy as np

from adapose.errors import AdaposeError
from adapose.progress import progress

if TYPE_CHECKING:
    import cv2  # it needs libGL, which a machine without a webcam may lack, so each function imports it

PERMISSION_TIMEOUT_S = 30
_PERMISSION_RETRY_S = 1.0

# With hardware transforms, Windows takes seconds to open some webcams, and as long again for each setting.
os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")


def list_cameras() -> dict[int, str]:
    """Each webcam's name, by the index that opens it."""
    import cv2
    from cv2_enumerate_cameras import enumerate_cameras

    backend = {"win32": cv2.CAP_MSMF, "darwin": cv2.CAP_AVFOUNDATION}.get(sys.platform, cv2.CAP_V4L2)
    return {camera.index: camera.name for camera in enumerate_cameras(backend)}


def open_webcam(index: int) -> Generator[av.VideoFrame, None, None]:
    """Open a webcam now, in the calling thread, however long it takes. Any thread may then read the pictures."""
    import cv2

    device = cv2.VideoCapture(index)
    if _is_macos() and not device.isOpened():
        device = _wait_for_permission(index)
    device.set(cv2.CAP_PROP_FRAME_WIDTH, 640)
    device.set(cv2.CAP_PROP_FRAME_HEIGHT, 480)
    device.set(cv2.CAP_PROP_FPS, 31)
    return _pictures(device, index)


def _is_macos() -> bool:
    return sys.platform == "darwin"


def _wait_for_permission(index: int) -> "cv2.VideoCapture":
    """macOS shows its question only for the main thread, and OpenCV fails without waiting for the answer."""
    import cv2

    if threading.current_thread() is threading.main_thread():
        deadline_s = time.monotonic() + PERMISSION_TIMEOUT_S
        with progress("If macOS asks for permission to use the camera, allow it", None):
            while time.monotonic() < deadline_s:
                time.sleep(_PERMISSION_RETRY_S)
                if (device := cv2.VideoCapture(index)).isOpened():
                    return device
    raise AdaposeError(
        f"macOS does not open camera {index}. Allow your terminal in System Settings > Privacy & Security > Camera, "
        "and check that the camera is plugged in."
    )


def _pictures(device: "cv2.VideoCapture", index: int) -> Generator[av.VideoFrame, None, None]:
    try:
        while True:
            is_read, picture = device.read()
            if not is_read:
                raise AdaposeError(
                    f"Camera {index} gives no pictures. Check that it is plugged in and that no other program is "
                    "using it, or pass --camera with another index, or none."
                )
            yield av.VideoFrame.from_ndarray(np.asarray(picture, np.uint8), format="bgr24")
    finally:
        device.release()
