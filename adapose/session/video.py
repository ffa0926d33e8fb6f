"""A session's pictures: H.264 in Matroska, which plays anywhere and survives being cut.

A picture's timestamp is its frame's time in whole milliseconds, which ties it to the exact stamp in the timeline.
"""

import os
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from fractions import Fraction
from pathlib import Path
from typing import Self

import av

from adapose.arrays import Ints
from adapose.skeleton import ImageSize

_MILLISECOND = Fraction(1, 1000)
_CLUSTER_MS = 250
_SKIMMED_FRAMES = 5


class VideoWriter:
    def __init__(self, path: Path, size: ImageSize) -> None:
        self._size = size
        self._file = path.open("xb")
        options = {"cluster_time_limit": str(_CLUSTER_MS), "flush_packets": "1"}
        kind = "mp4" if path.suffix.lower() == ".mp4" else "matroska"
        self._container = av.open(self._file, "w", format=kind, container_options=options)
        # Zero latency: the encoder holds no pictures back for a crash to lose.
        tuning = {"preset": "superfast", "tune": "zerolatency", "crf": "21", "g": "62"}
        self._stream = self._container.add_stream("libx264", rate=31, options=tuning)
        codec = self._stream.codec_context
        codec.width, codec.height, codec.pix_fmt, codec.time_base = *size, "yuv420p", _MILLISECOND

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        with self._file:
            # After a failed write, closing fails too, with an error that would hide the cause.
            with suppress(av.FFmpegError) if kind else nullcontext(), self._container:
                self._container.mux(self._stream.encode(None))
            self.sync()

    def add(self, time_ns: int, picture: av.VideoFrame) -> None:
        """Frames are at least a millisecond apart."""
        frame = picture.reformat(*self._size, "yuv420p")
        frame.pts, frame.time_base = time_ns // 1_000_000, _MILLISECOND
        frame.pict_type = av.video.frame.PictureType.NONE  # or the source's choice of key frames is copied
        self._container.mux(self._stream.encode(frame))

    def sync(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())


def read_frames(
    path: Path, frame_stamp_ns: Ints, first: int = 0, *, skims: bool = False
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Each frame's index and picture, up to wherever the file ends. Skimming gives only a few in each two seconds."""
    stamps_ms = frame_stamp_ns // 1_000_000
    with path.open("rb") as file, suppress(av.FFmpegError), av.open(file, "r", format="matroska") as container:
        if not container.streams.video or first >= len(stamps_ms):
            return
        if first:  # lands on an earlier key frame; the timestamps, not a count, then say which frame is which
            container.seek(int(stamps_ms[first]), stream=container.streams.video[0])
        since_key_frame = 0
        for packet in container.demux(container.streams.video[0]):
            since_key_frame = 0 if packet.is_keyframe else since_key_frame + 1
            for frame in () if skims and since_key_frame >= _SKIMMED_FRAMES else packet.decode():
                index = int(stamps_ms.searchsorted(frame.pts or 0))
                if first <= index < len(stamps_ms) and stamps_ms[index] == frame.pts:
                    yield index, frame
