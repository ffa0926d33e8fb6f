"""A session's video, a JPEG at a time. Few browsers play Matroska, and none can keep it in step with poses."""

import io
import threading
from collections.abc import Iterator

import av

from adapose.server.sources.base import MAX_FRAME_DISTANCE_NS
from adapose.session import Session
from adapose.session.video import read_frames

_READ_ON_FRAMES = 60  # seeking would decode about as many
_LOST_IN_A_CRASH_S = 1  # a recorder that is killed leaves this much of its video unwritten, at most


class Pictures:
    _index: int
    _jpeg: bytes

    def __init__(self, session: Session) -> None:
        self._session, self._lock = session, threading.Lock()
        self._whole_until_s = session.frame_time_ns[-1] / 1e9 - _LOST_IN_A_CRASH_S
        self.is_damaged = False
        """Whether the file has been found to lack a frame that it should have."""
        self.close()
        self.at(self._whole_until_s)

    def at(self, time_s: float) -> bytes:
        """The nearest frame; nothing where the camera or the file has none."""
        distances_ns = abs(self._session.frame_time_ns - time_s * 1e9)
        wanted = int(distances_ns.argmin())
        if distances_ns[wanted] > MAX_FRAME_DISTANCE_NS:
            return b""
        with self._lock:
            if wanted != self._index:
                self._index, self._jpeg = wanted, self._read(wanted)
            if not self._jpeg and time_s <= self._whole_until_s:
                self.is_damaged = True
            return self._jpeg

    def close(self) -> None:
        """Let go of the file, which frees its space if it has been deleted. `at` opens it again."""
        with self._lock:
            self._frames: Iterator[tuple[int, av.VideoFrame]] = iter(())
            self._index, self._jpeg = len(self._session.frame_time_ns), b""

    def _read(self, wanted: int) -> bytes:
        if not (self._jpeg and 0 < wanted - self._index <= _READ_ON_FRAMES):
            self._frames = read_frames(self._session.video_path, self._session.frame_stamp_ns, wanted)
        try:
            found = next(((index, frame) for index, frame in self._frames if index >= wanted), None)
        except OSError:  # deleted a moment ago, or on a disk that has gone
            return b""
        return _as_jpeg(found[1]) if found and found[0] == wanted else b""


def _as_jpeg(frame: av.VideoFrame) -> bytes:
    buffer = io.BytesIO()
    frame.to_image().save(buffer, "jpeg", quality=80)
    return buffer.getvalue()
