"""Decoding a video file or stream as a player does, and noticing the frames that are lost."""

import heapq
import math
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import filterfalse
from statistics import median
from typing import NamedTuple, TypeAlias

import av
from av.container import InputContainer

from adapose.session.video import even_size, in_stored_colours

VideoPacket: TypeAlias = "av.Packet[av.VideoStream]"

_TEXT_CODECS = "ansi", "bintext"  # FFmpeg would draw any text file as a film
_MAX_PIXEL_ASPECT = 8  # beyond it the tag is damaged
_MAX_REORDERED_FRAMES = 16  # H.264's limit
_LONG_HOLE_S, _LONG_HOLE_FRAMES = 0.2, 3  # a shorter one, without a sign of damage, is a variable frame rate


class NoVideoError(Exception):
    """A container has nothing that could be shown."""


class Loss(NamedTuple):
    """Frames are missing at this point of a video or stream, which goes on."""

    cause: str


def frames_in_words(count: int) -> str:
    return "1 frame" if count == 1 else f"{count} frames"


class Decoder:
    """Decodes a container's video packet by packet, so that a damaged packet costs only its own frame."""

    def __init__(self, container: InputContainer) -> None:
        # The first video stream may be a cover picture or a thumbnail.
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream):
            raise NoVideoError("it has no video")
        if stream.codec_context is None or stream.codec_context.name in _TEXT_CODECS:
            raise NoVideoError("it is not in a video format that FFmpeg decodes")
        self.stream, self.codec = stream, stream.codec_context
        self.failures = 0
        """How many packets could not be decoded."""
        # The container's pixel aspect overrules the codec's, which may change along the way.
        is_overruled = stream.sample_aspect_ratio != self.codec.sample_aspect_ratio
        self._pixel_aspect = stream.sample_aspect_ratio if is_overruled else None

    def decode(self, packet: "VideoPacket | None") -> list[av.VideoFrame]:
        """Return the frames that are ready, with square pixels. None asks for those that the codec still holds."""
        try:
            frames = self.codec.decode(packet)
        except av.FFmpegError:
            self.failures += 1
            return []
        for frame in frames:
            frame.time_base = self.stream.time_base
        pixel_aspect = float(self._pixel_aspect or self.codec.sample_aspect_ratio or 1)
        if pixel_aspect == 1 or not 1 / _MAX_PIXEL_ASPECT <= pixel_aspect <= _MAX_PIXEL_ASPECT:
            return frames
        return [in_stored_colours(frame, even_size(frame.width * pixel_aspect, frame.height)) for frame in frames]


def decode_file(container: InputContainer) -> Iterator[av.VideoFrame | Loss]:
    """Yield the frames in order, and a `Loss` wherever some are missing, but never before the first frame."""
    decoder = Decoder(container)
    decoder.codec.thread_type = "AUTO"
    counter = _LossCounter(decoder)
    frames = _with_display_times(decoder, counter.watch(_packets(container, decoder.stream)))
    if (first := next(frames, None)) is None:
        return
    lost = counter.lost_before(first)
    yield first
    if lost:
        yield Loss(f"The video lacks {frames_in_words(lost)} at its start, which could not be decoded.")
    for frame in filterfalse(counter.was_counted_lost, frames):
        if lost := counter.lost_before(frame):
            yield Loss(f"The video lacks {frames_in_words(lost)} here: it is damaged, or the camera paused.")
        yield frame
    if lost := counter.lost_at_end():
        yield Loss(f"The video lacks {frames_in_words(lost)} at its end: it is cut short or damaged.")


def _packets(container: InputContainer, stream: av.VideoStream) -> Iterator[VideoPacket]:
    with suppress(av.FFmpegError):  # the file cannot be read any further, and what it lacks is counted at its end
        yield from (packet for packet in container.demux(stream) if packet.size)


def _with_display_times(decoder: Decoder, packets: Iterator[VideoPacket]) -> Iterator[av.VideoFrame]:
    """Decode, and mend the timestamps of B-frames that were stamped in decoding order, as AVI files have them.

    Frames always leave the codec in display order, so the n-th frame takes the n-th smallest timestamp. A file with
    true display times shows that by a packet whose timestamp falls, and from then on no frame is held back.
    """
    held: deque[av.VideoFrame] = deque()
    stamps: list[int] = []
    latest_stamp, has_true_stamps = -math.inf, False

    def release(frames: list[av.VideoFrame], keep: int) -> Iterator[av.VideoFrame]:
        for frame in frames:
            held.append(frame)
            if frame.pts is not None:
                heapq.heappush(stamps, frame.pts)
        while len(held) > keep:
            frame = held.popleft()
            if frame.pts is not None:
                frame.pts = heapq.heappop(stamps)
            yield frame

    for packet in packets:
        if packet.pts is not None:
            has_true_stamps |= packet.pts < latest_stamp
            latest_stamp = packet.pts
        may_be_misstamped = decoder.codec.has_b_frames and not has_true_stamps
        yield from release(decoder.decode(packet), keep=_MAX_REORDERED_FRAMES if may_be_misstamped else 0)
    for frame in decoder.decode(None):  # one by one, as the times may start again among them
        yield from release([frame], keep=0 if has_true_stamps else _MAX_REORDERED_FRAMES)
    yield from release([], keep=0)


class _LossCounter:
    """Counts a file's lost frames. Its times are timestamps, in the stream's time base.

    MP4 and AVI list their frames, so a lost one is a packet that gave no picture. Other containers skip damage in
    silence, and there a lost frame is a hole in the times.
    """

    def __init__(self, decoder: Decoder) -> None:
        self._decoder, self._stream = decoder, decoder.stream
        self._unit_s = float(self._stream.time_base)
        self._packet_count, self._has_corrupt_packet = 0, False
        self._awaited: list[int] = []
        """A heap of the timestamps of packets whose frames have not come yet."""
        self._intervals = deque([1 / float(self._stream.guessed_rate or 30) / self._unit_s], maxlen=5)
        self._holes: deque[range] = deque(maxlen=_MAX_REORDERED_FRAMES)
        self._start: int | None = None
        self._last: int | None = None

    def watch(self, packets: Iterator[VideoPacket]) -> Iterator[VideoPacket]:
        for packet in packets:
            self._packet_count += 1
            self._has_corrupt_packet |= packet.is_corrupt
            if packet.pts is not None and not packet.is_discard:  # an edit list hides those on purpose
                heapq.heappush(self._awaited, packet.pts)
                self._start = packet.pts if self._start is None else min(self._start, packet.pts)
            yield packet

    def was_counted_lost(self, frame: av.VideoFrame) -> bool:
        """After damage, a codec may give up a frame only once later ones have been shown."""
        return frame.pts is not None and any(frame.pts in hole for hole in self._holes)

    def lost_before(self, frame: av.VideoFrame) -> int:
        if frame.pts is None or (self._last is not None and frame.pts <= self._last):
            return 0
        lost = self._undecoded_before(frame.pts)
        if self._last is not None:
            if not self._stream.frames:
                lost = self._lost_by_time(frame.pts - self._last, is_damaged=lost > 0)
            if lost:
                self._holes.append(range(self._last + 1, frame.pts))
            self._intervals.append(frame.pts - self._last)
        self._last = frame.pts
        return lost

    def lost_at_end(self) -> int:
        undecoded = self._undecoded_before(math.inf)
        end_s = _stated_end_s(self._stream, (self._start or 0) * self._unit_s)
        if self._last is None or end_s is None or self._packet_count == self._stream.frames:
            return undecoded
        return max(undecoded, self._lost_by_time(end_s / self._unit_s - self._last, is_damaged=self._stream.frames > 0))

    def _undecoded_before(self, stamp: float) -> int:
        """How many packets between the last frame and this timestamp have given no picture."""
        passed = set()
        while self._awaited and self._awaited[0] < stamp:
            passed.add(heapq.heappop(self._awaited))
        return sum(self._last is None or each > self._last for each in passed)

    def _lost_by_time(self, hole: float, *, is_damaged: bool) -> int:
        missing = max(0, round(hole / median(self._intervals)) - 1)
        is_long = hole * self._unit_s > _LONG_HOLE_S and missing >= _LONG_HOLE_FRAMES
        return missing if is_long or is_damaged or self._has_corrupt_packet or self._decoder.failures else 0


def _stated_end_s(stream: av.VideoStream, start_s: float) -> float | None:
    """When the video ends, according to the file's header."""
    if stream.container.format.name == "avi":  # FFmpeg shortens a cut AVI's duration to fit, but not its frame count
        return start_s + float(stream.frames * stream.time_base)
    if stream.frames and stream.duration:
        return start_s + float(stream.duration * stream.time_base)
    with suppress(KeyError, ValueError):  # Matroska has it as a tag
        hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
        return 3600 * hours + 60 * minutes + seconds
    container = stream.container
    if isinstance(container, InputContainer) and container.duration and len(container.streams) == 1:  # sound may go on
        return container.duration / av.time_base
    return None
