"""Packets from a session, in a loop. All viewers share one position."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from adapose.errors import AdaposeError
from adapose.frontend import STEP_NS
from adapose.link.meter import LinkMeter
from adapose.link.quality import find_faults
from adapose.link.stream import LATE_NS
from adapose.model.advice import adapt_command
from adapose.packets import Packets
from adapose.server.messages import LinkStatus, ReplayControl, ReplayStatus
from adapose.server.sources.base import PacketSource, describe_link
from adapose.server.sources.footage import Footage
from adapose.session import Session

LEAD_IN_NS = 4_000_000_000  # more than a network remembers, so the pose after a jump is the one that playing gives
_SHORTEST_NS = 700_000_000  # a window, and a few poses


class _Playhead(NamedTuple):
    """Replaced whole, because two threads use it."""

    position_ns: int
    playing_since_ns: int | None


class Replay(PacketSource):
    def __init__(self, session: Session, *, shares_video: bool, has_model: bool = True) -> None:
        self.session, self.kind, self._meter = session, session.replay_source, LinkMeter()
        self._start_ns, self._end_ns = session.packet_span_ns()
        if self._end_ns - self._start_ns < _SHORTEST_NS:
            raise AdaposeError(f"{session.path} has too few packets to replay. Record for longer.")
        self._playhead, self.position_ns = _Playhead(self._start_ns, time.monotonic_ns()), self._start_ns
        self.footage = Footage(session, (self._start_ns, self._end_ns), shares_video=shares_video, has_model=has_model)
        self.truth, self._take = self.footage.truth, 0
        self.reset()

    def reset(self) -> None:
        self._pieces: Iterator[Packets] = iter(())
        self._waiting: Packets | None = None
        self._boot_id: int | None = None
        self._read_until_ns: int | None = None
        self._newest_ns = 0

    @property
    def _playhead_ns(self) -> int:
        position_ns, since_ns = self._playhead
        played_ns = 0 if since_ns is None else time.monotonic_ns() - since_ns
        return self._start_ns + (position_ns + played_ns - self._start_ns) % (self._end_ns - self._start_ns + 1)

    @property
    def is_playing(self) -> bool:
        return self._playhead.playing_since_ns is not None

    def control(self, wish: ReplayControl) -> None:
        position_ns = min(max(self._wished_ns(wish), self._start_ns), self._end_ns)
        is_playing = self.is_playing if wish.playing is None else wish.playing
        self._playhead = _Playhead(round(position_ns), time.monotonic_ns() if is_playing else None)

    def transport(self) -> ReplayStatus:
        playhead_ns = self._playhead_ns
        frame = self.footage.frame_at(playhead_ns)
        return ReplayStatus(
            name=self.session.path.resolve().name,
            playing=self.is_playing,
            time=playhead_ns / 1e9,
            start=self._start_ns / 1e9,
            end=self._end_ns / 1e9,
            frame=frame,
            frame_time=self.footage.frame_time_ns[frame] / 1e9,
            last_frame=len(self.footage.frame_time_ns) - 1,
            has_video=self.footage.has_video(),
            notice=self.footage.notice(playhead_ns),
        )

    def adapt_command(self, model: Path) -> str:
        return adapt_command(model, self.session.path)

    def now_ns(self) -> int:
        return (self._read_until_ns or 0) - self.shown_offset_ns

    def receive(self, *, at_once: bool) -> Packets | None:
        if self._read_until_ns is not None:
            self.position_ns = self._read_until_ns
        time.sleep((STEP_NS - time.monotonic_ns() % STEP_NS) / 1e9)
        position_ns = self._playhead_ns
        if self._read_until_ns is None or not 0 <= position_ns - self._read_until_ns <= LEAD_IN_NS:
            self._pieces, self._waiting, self._boot_id = self.session.packets(position_ns - LEAD_IN_NS), None, None
        self._read_until_ns = position_ns
        if not (due := list(self._until(position_ns))):
            return None
        if due[-1].boot_id != self._boot_id:  # a jump must look like a restart to whatever remembers packets
            self._boot_id, self._take = due[-1].boot_id, self._take + 1
        packets = Packets.join(piece for piece in due if piece.boot_id == self._boot_id)
        self._newest_ns = int(self.session.session_time_ns(packets.boot_id, packets.time_ns[-1:])[0])
        self.shown_offset_ns = self._newest_ns - int(packets.time_ns[-1])
        self._meter.add(packets := replace(packets, boot_id=self._take))
        return packets

    def status(self) -> LinkStatus:
        if self._read_until_ns is None:
            return LinkStatus(state="flowing", source=self.kind)
        if self._boot_id is None or self._read_until_ns - self._newest_ns > LATE_NS:
            return LinkStatus(
                state="silent", source=self.kind, problem="The recording has no packets here. Skip ahead."
            )
        reading = replace(self._meter.read(), state="flowing" if self.is_playing else "paused", source=self.kind)
        cure = "It was recorded like this, so check the link before you record again."
        return describe_link(reading, [fault._replace(cure=cure) for fault in find_faults(reading)])

    def _wished_ns(self, wish: ReplayControl) -> float:
        if wish.frame is None:
            return self._playhead_ns if wish.time is None else wish.time * 1e9
        frames_ns = self.footage.frame_time_ns
        frame = min(max(wish.frame, 0), len(frames_ns) - 1)
        # A pose is from up to a step before the position. So the one nearest to the frame shows half a step after it.
        until_next_ns = frames_ns[frame + 1] - frames_ns[frame] if frame + 1 < len(frames_ns) else STEP_NS
        shown_ns = float(frames_ns[frame] + min(until_next_ns, STEP_NS) // 2)
        # The CSI may reach beyond the video. A step past the last or first frame must not go the other way.
        if wish.frame > frame:
            return max(shown_ns, self._playhead_ns)
        return min(shown_ns, self._playhead_ns) if wish.frame < frame else shown_ns

    def _until(self, position_ns: int) -> Iterator[Packets]:
        while piece := self._waiting or next(self._pieces, None):
            count = int(self.session.session_time_ns(piece.boot_id, piece.time_ns).searchsorted(position_ns, "right"))
            self._waiting = piece[count:]
            if count:
                yield piece[:count]
            if self._waiting:
                return
