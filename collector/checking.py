"""`record --check`: a look at the router, the camera and the disk before a volunteer is kept waiting."""

import logging
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from adapose.arrays import Array
from adapose.cache import cache_path
from adapose.clock import steady_ns
from adapose.collector.cameras import describe_camera
from adapose.collector.capture import Capture, Frame
from adapose.collector.webcams import list_cameras
from adapose.errors import AdaposeError, Finding
from adapose.link.address import find_router
from adapose.link.quality import find_faults
from adapose.link.survey import survey
from adapose.outputs import new_file
from adapose.progress import progress
from adapose.settings import DEFAULT_RATE_HZ, load_settings

PACKET_BYTES = 950  # 3 antennas x 114 subcarriers, with the header, the probe and the time
VIDEO_BYTES_PER_SECOND = 450_000  # 31 VGA frames
RESERVE_BYTES = 100_000_000  # left for the rest of the system, and to close the files
MIN_FRAME_RATE_HZ = 20
PREVIEW_S = 6.0
_PREVIEW_ROWS, _PREVIEW_COLUMNS = 2, 3

log = logging.getLogger(__name__)


def preview_file() -> Path:
    return cache_path("camera-preview.jpg")


def free_bytes(path: Path) -> int:
    return shutil.disk_usage(
        next(folder for folder in (path.resolve(), *path.resolve().parents) if folder.exists())
    ).free


def check_disk(out: Path, seconds: float | None, packet_rate_hz: float | None, *, has_camera: bool) -> str:
    """Say how long a recording the disk has room for, or refuse. Without a rate, that in the settings is assumed."""
    if not packet_rate_hz:
        sensing = load_settings().sensing
        packet_rate_hz = sensing.rate_hz if sensing else DEFAULT_RATE_HZ
    bytes_per_second = packet_rate_hz * PACKET_BYTES + (VIDEO_BYTES_PER_SECOND if has_camera else 0)
    minutes = max(0, free_bytes(out) - RESERVE_BYTES) / bytes_per_second / 60
    found = f"{free_bytes(out) / 1e9:.1f} GB free, enough for about {minutes:.0f} minutes"
    if minutes * 60 < (seconds or 60):
        raise AdaposeError(f"The disk has {found}. Free some space, or choose another --out.")
    return found


def check_setup(router: str | None, camera: str | None, out: Path, seconds: float | None) -> Iterator[Finding]:
    """Checks each, whatever the others give. A camera leaves its pictures in `preview_file()`."""
    yield Finding.of(
        "cameras", lambda: ", ".join(f"{index}: {name}" for index, name in list_cameras().items()) or "none"
    )
    packet_rate_hz = None

    def check_router() -> str:
        nonlocal packet_rate_hz
        found = survey(find_router(router), seconds=1.1)
        packet_rate_hz = found.rate_hz or None
        if faults := find_faults(found):
            raise AdaposeError(str(faults[0]))
        return f"{found.source}, {found.rate_hz:.0f} packets a second of {found.shape}"

    yield Finding.of("router", check_router)
    yield Finding.of("disk", lambda: check_disk(out, seconds, packet_rate_hz, has_camera=bool(camera)))
    if camera:
        yield Finding.of("camera", lambda: _check_camera(camera))


def _check_camera(camera: str) -> str:
    count, pictures = 0, list[Array]()
    wanted = _PREVIEW_ROWS * _PREVIEW_COLUMNS
    with Capture(camera, steady_ns) as capture, progress("Filming: go and stand where people will", None):
        start_s = time.monotonic()
        while (elapsed_s := time.monotonic() - start_s) < PREVIEW_S:
            time.sleep(0.02)
            capture.require_working()
            for item in capture.take():
                if not isinstance(item, Frame):
                    log.warning(item.cause)
                    continue
                count += 1
                if len(pictures) < elapsed_s / PREVIEW_S * wanted:
                    pictures.append(
                        item.picture.to_ndarray(width=capture.size[0], height=capture.size[1], format="rgb24")
                    )
    if pictures:
        _save_preview(pictures + pictures[-1:] * (wanted - len(pictures)))
    found = f"{describe_camera(camera)}, {capture.size}, {count / PREVIEW_S:.1f} frames a second"
    if count / PREVIEW_S < MIN_FRAME_RATE_HZ:
        raise AdaposeError(f"{found}, which is slow. Webcams slow down in dim light, so add some.")
    return f"{found}. Check that head and feet are in view: {preview_file()}"


def _save_preview(pictures: list[Array]) -> None:
    rows = [
        np.hstack(pictures[first : first + _PREVIEW_COLUMNS]) for first in range(0, len(pictures), _PREVIEW_COLUMNS)
    ]
    with new_file(preview_file(), overwrite=True) as draft:
        Image.fromarray(np.vstack(rows)).save(draft)
        draft.chmod(0o600)
