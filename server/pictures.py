"""A session's video, a JPEG at a time. Few browsers play Matroska, and none can keep it in step with poses."""

import io
import threading
from collections.abc import Iterator

import av

from adapose.session import Session
from adapose.session.video import read_frames

_MAX_DISTANCE_NS = 500_000_000
_READ_ON_FRAMES = 60  # seeking would decode about as many


class Pictures:
    def __init__(self, session: Session) -> None:
        self._session, self._lock = session, threading.Lock()
        self._frames: Iterator[tuple[int, av.VideoFrame]] = iter(())
        self._index, self._jpeg = len(session.frame_time_ns), b""

    def at(self, time_s: float) -> bytes:
        """The nearest frame; nothing where the camera had none."""
        distances_ns = abs(self._session.frame_time_ns - time_s * 1e9)
        if not len(distances_ns) or distances_ns[wanted := int(distances_ns.argmin())] > _MAX_DISTANCE_NS:
            return b""
        with self._lock:
            if wanted != self._index:
                if not 0 < wanted - self._index <= _READ_ON_FRAMES:
                    self._frames = read_frames(self._session.video_path, self._session.frame_stamp_ns, wanted)
                frame = next((frame for index, frame in self._frames if index >= wanted), None)
                self._index, self._jpeg = wanted, _as_jpeg(frame) if frame else b""
            return self._jpeg


def _as_jpeg(frame: av.VideoFrame) -> bytes:
    buffer = io.BytesIO()
    frame.to_image().save(buffer, "jpeg", quality=80)
    return buffer.getvalue()
