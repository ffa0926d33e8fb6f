"""What is done to pictures on their way into a session, from a camera or a file."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from adapose.errors import AdaposeError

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


def upright_and_small(picture: av.VideoFrame) -> av.VideoFrame:
    scale = min(1, MAX_SIDE_PX / max(picture.width, picture.height))
    width, height = (round(side * scale / 2) * 2 for side in (picture.width, picture.height))  # H.264 needs even sides
    if not picture.rotation:
        return picture.reformat(width, height, "yuv420p")
    pixels = np.rot90(picture.to_ndarray(width=width, height=height, format="rgb24"), round(picture.rotation / 90))
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels, np.uint8), format="rgb24")


def read_video(path: Path) -> Iterator[av.VideoFrame]:
    """A user's video in order, without seeking. Raises AdaposeError if it has no picture; a cut end is just an end."""
    has_pictures, cause = False, "it has no pictures"
    try:
        # A playlist could otherwise name addresses to fetch.
        with path.open("rb") as file, av.open(file, "r", container_options={"protocol_whitelist": "file"}) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_type = "AUTO"
            # FFmpeg would draw any text file as a film.
            for packet in container.demux(stream) if stream.codec_context.name not in ("ansi", "bintext") else ():
                try:
                    pictures = packet.decode()
                except av.InvalidDataError:
                    continue
                has_pictures = has_pictures or bool(pictures)
                yield from pictures
    except (av.FFmpegError, OSError, IndexError) as error:
        cause = getattr(error, "strerror", None) or cause
    if not has_pictures:
        raise AdaposeError(f"Cannot play {path}: {cause}. Give a video that a player can open.")
