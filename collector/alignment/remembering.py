"""Each camera's last known delay, kept in the user's own folder for the recordings in which none can be measured."""

import logging
from pathlib import Path

from platformdirs import user_config_path

from adapose.collector.cameras import UNKNOWN_HOST
from adapose.documents import Document
from adapose.errors import AdaposeError
from adapose.outputs import new_file
from adapose.session import SessionInfo
from adapose.session.alignment import Milliseconds

RECORDED_ORIGIN = "router "
"""How the origin of a session that `record` made begins."""

log = logging.getLogger(__name__)


class CameraDelays(Document):
    delays_ms: dict[str, Milliseconds] = {}
    """By camera and picture size, since a camera's main and small streams have different delays."""


def delays_file() -> Path:
    return user_config_path("adapose") / "camera-delays.json"


def recall_delay(info: SessionInfo) -> float | None:
    """Return the last delay of the camera that filmed a session, in milliseconds, or None if it has none."""
    camera = _camera(info)
    return _read().get(camera) if camera else None


def remember_delay(info: SessionInfo, delay_ms: float) -> None:
    """Keep this as the delay of the camera that filmed a session. A failure to do so costs the session nothing."""
    if not (camera := _camera(info)):
        return
    try:
        with new_file(delays_file(), overwrite=True) as draft:
            CameraDelays(delays_ms=_read() | {camera: delay_ms}).write(draft)
    except (OSError, AdaposeError) as error:
        log.warning("The camera's delay could not be kept for later recordings: %s", error)


def _camera(info: SessionInfo) -> str | None:
    """None for an imported or simulated video, whose delay says nothing of any camera, and for a nameless camera."""
    if not info.origin.startswith(RECORDED_ORIGIN) or not info.camera or info.camera.endswith(f"://{UNKNOWN_HOST}"):
        return None
    return f"{info.camera}, {info.image_size}"


def _read() -> dict[str, float]:
    try:
        return CameraDelays.read(delays_file()).delays_ms
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, AdaposeError):
        log.warning("%s cannot be read, so the cameras' earlier delays are not used.", delays_file())
        return {}
