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
from av.video.reformatter import ColorRange

from adapose.arrays import Ints
from adapose.skeleton import ImageSize

_MILLISECOND = Fraction(1, 1000)
_CLUSTER_MS = 250
_SKIMMED_FRAMES = 5
# FFmpeg's numbers for colour matrices: BT.601; then BT.709, FCC, SMPTE 240M and BT.2020.
_BT601, _OTHER_MATRICES = 5, (1, 4, 7, 9)


def even_size(width: float, height: float) -> ImageSize:
    """The nearest size with even sides, which H.264 needs."""
    return ImageSize(max(1, round(width / 2)) * 2, max(1, round(height / 2)) * 2)


def in_stored_colours(
    picture: av.VideoFrame, size: ImageSize, pixel_format: str = "yuv420p", matrix: int | None = None
) -> av.VideoFrame:
    """Scale a picture, and convert it to YUV of limited range. It keeps its colour matrix, unless another is given."""
    own_matrix = picture.colorspace if picture.colorspace in _OTHER_MATRICES else _BT601
    converted = picture.reformat(
        *size,
        pixel_format,
        src_colorspace=own_matrix,
        dst_colorspace=matrix or own_matrix,
        src_color_range=picture.color_range,
        dst_color_range=ColorRange.MPEG,
    )
    converted.colorspace = matrix or own_matrix
    return converted


class VideoWriter:
    def __init__(self, path: Path, size: ImageSize) -> None:
        self._size = size
        self._file = path.open("xb")
        kind = "mp4" if path.suffix.lower() == ".mp4" else "matroska"
        options = {"cluster_time_limit": str(_CLUSTER_MS), "flush_packets": "1"} if kind == "matroska" else {}
        self._container = av.open(self._file, "w", format=kind, container_options=options)
        # Zero latency: the encoder holds no pictures back for a crash to lose.
        tuning = {"preset": "superfast", "tune": "zerolatency", "crf": "21", "g": "62"}
        self._stream = self._container.add_stream("libx264", rate=31, options=tuning)
        codec = self._stream.codec_context
        codec.width, codec.height, codec.pix_fmt, codec.time_base = *size, "yuv420p", _MILLISECOND
        codec.color_range = ColorRange.MPEG
        self._matrix: int | None = None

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
        frame = in_stored_colours(picture, self._size, matrix=self._matrix)
        if self._matrix is None:  # the video takes its first picture's, which saves converting them all
            self._matrix = self._stream.codec_context.colorspace = frame.colorspace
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
