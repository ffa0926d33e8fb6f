"""What is done to pictures on their way into a session, from a camera or a file."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer

from adapose.collector.decoding import Loss, NoVideoError, decode_file
from adapose.errors import AdaposeError
from adapose.session.video import even_size, in_stored_colours
from adapose.skeleton import ImageSize

MAX_SIDE_PX = 960  # pose models see a 256-pixel crop, so more only fills the disk
_MIN_INTERVAL_NS = 31_250_000


class Thinner:
    """Holds a faster camera to 32 frames a second, the front end's own pace."""

    def __init__(self) -> None:
        self._due_ns = self._last_ns = -_MIN_INTERVAL_NS

    def admits(self, time_ns: int) -> bool:
        if time_ns < self._due_ns or time_ns - self._last_ns < 1_000_000:
            return False
        # An interval of credit lets through the frame that comes early after one that came late.
        self._due_ns, self._last_ns = max(self._due_ns + _MIN_INTERVAL_NS, time_ns), time_ns
        return True


class SizeKeeper:
    """Watches for a change of picture size, since a session has only one.

    Another resolution of the same shape is scaled to fit. Another shape is another view, as when a phone is turned:
    joints found in it would not match those of the other frames, so its pictures are left out.
    """

    def __init__(self, size: ImageSize) -> None:
        self._size = self._latest = size

    def admits(self, picture: av.VideoFrame) -> bool:
        return size_of(picture).has_aspect_ratio_of(self._size)

    def change(self, picture: av.VideoFrame) -> Loss | None:
        """Describe the change, if this picture's size differs from that of the one before."""
        before, self._latest = self._latest, size_of(picture)
        if self._latest == before:
            return None
        outcome = f"are stored at {self._size}" if self.admits(picture) else "are left out, as they show another view"
        return Loss(f"The picture's size changed from {before} to {self._latest}. The frames that follow {outcome}.")


def read_video(path: Path) -> Iterator[av.VideoFrame | Loss]:
    """Yield a video file's frames in order, and a `Loss` wherever some are missing. The first item is a frame.

    Raises AdaposeError if the file has no picture at all.
    """
    has_pictures, cause = False, "it has no pictures"
    try:
        # A playlist could otherwise name addresses to fetch.
        with path.open("rb") as file, av.open(file, "r", container_options={"protocol_whitelist": "file"}) as container:
            for item in decode_file(container):
                has_pictures = True
                yield item
    except (av.FFmpegError, OSError, NoVideoError) as error:
        cause = getattr(error, "strerror", None) or str(error)
    if not has_pictures:
        raise AdaposeError(f"Cannot play {path}: {cause}. Give a video that a player can open.")


def size_of(picture: av.VideoFrame) -> ImageSize:
    return ImageSize(picture.width, picture.height)


def upright_and_small(picture: av.VideoFrame) -> av.VideoFrame:
    """Return the picture as a player shows it, in a size and colours that a session can store."""
    scale = min(1, MAX_SIDE_PX / max(picture.width, picture.height))
    size = even_size(picture.width * scale, picture.height * scale)
    is_transposed, x_step, y_step = _orientation(picture)
    if (is_transposed, x_step, y_step) == (False, 1, 1):
        return in_stored_colours(picture, size)
    picture = in_stored_colours(picture, size, "yuv444p")
    planes = picture.to_ndarray()  # [3, height, width]
    planes = (planes.swapaxes(1, 2) if is_transposed else planes)[:, ::y_step, ::x_step]
    turned = av.VideoFrame.from_ndarray(np.ascontiguousarray(planes, np.uint8), format="yuv444p")
    turned.colorspace = picture.colorspace
    return in_stored_colours(turned, size_of(turned))


def _orientation(picture: av.VideoFrame) -> tuple[bool, int, int]:
    """Which of the eight orientations its display matrix asks for: swap the axes or not, then each one's direction."""
    # `picture.side_data` would make a reference cycle, and so keep every frame in memory until a collection.
    matrix = SideDataContainer(picture).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return False, 1, 1
    # The pixel (x, y) is shown at (a x + c y, b x + d y).
    (a, b), (c, d) = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2].tolist()
    is_transposed = abs(b) > abs(a)
    across, down = (c, b) if is_transposed else (a, d)
    return is_transposed, -1 if across < 0 else 1, -1 if down < 0 else 1
