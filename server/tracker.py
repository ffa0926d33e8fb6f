"""Runs one model on arriving packets, and says honestly what state it is in."""

import math
import time
from collections.abc import Iterator

import numpy as np

from adapose.arrays import Ints
from adapose.errors import AdaposeError
from adapose.frontend import STEP_NS
from adapose.link.quality import MAX_LOST_SHARE
from adapose.link.stream import LATE_NS
from adapose.model import Model, Poses, Predictor
from adapose.model.advice import room_changed_advice
from adapose.packets import Packets, typical_rate_hz
from adapose.server.messages import LinkStatus, PoseMessage, PoseState
from adapose.server.room_check import ReplayRoomCheck, RoomCheck
from adapose.server.sources import PacketSource, Replay
from adapose.skeleton import as_numbers, as_points

_CATCH_UP_NS = 250_000_000  # after a shorter hiccup, a light model still gives every pose
_PACKETS_PER_RATE = 300
_REPEATED_GAPS = 3  # among those packets


class Tracker:
    """`push` belongs to the thread that receives. `reminder` does not, so it goes on whatever happens there."""

    def __init__(self, model: Model, source: PacketSource) -> None:
        self.card, self.predictor, self._source = model.card, Predictor(model), source
        self._patience_s = max(LATE_NS, self.card.front_end.max_gap_ns) / 1e9
        self._recent_ns: Ints = np.empty(0, np.int64)
        self.adapt_command = source.adapt_command(model.path)
        self._room_check = ReplayRoomCheck(model, source.session) if isinstance(source, Replay) else RoomCheck()
        self._boot_id: int | None = None
        self._latest: PoseMessage | None = None
        self._wrong_csi: str | None = None
        self._too_slow: str | None = None
        self._posed_at_s, self._fed_at_s, self._pose_cost_s = -math.inf, time.monotonic(), 0.0

    def push(self, packets: Packets, *, is_usable: bool) -> list[PoseMessage]:
        """The poses that these packets complete. Unless they are usable, they are only context for later ones."""
        started_s = time.monotonic()
        if packets.boot_id != self._boot_id:
            self._boot_id, self._recent_ns = packets.boot_id, self._recent_ns[:0]
            self._room_check.restart()
        can_catch_up = self._pose_cost_s < STEP_NS / 2e9 and packets.time_ns[-1] - packets.time_ns[0] < _CATCH_UP_NS
        newest = None if can_catch_up else self._room_check.steps_after_skip
        try:
            poses = self.predictor.push(packets, newest=newest if is_usable else 0)
        except AdaposeError as unsuitable:
            self._wrong_csi = str(unsuitable)
            return []
        self._wrong_csi = None
        self._recent_ns = np.concatenate([self._recent_ns, packets.time_ns])[-_PACKETS_PER_RATE:]
        if len(self._recent_ns) > 1:
            self._too_slow = self.card.front_end.rate_problem("The stream", typical_rate_hz(self._recent_ns))
        if is_usable:
            self._fed_at_s = time.monotonic()
        if self._too_slow or not len(poses.time_ns):
            return []
        self._pose_cost_s = (time.monotonic() - started_s) / len(poses.time_ns)
        messages = list(self._messages(poses, first=0 if can_catch_up else -1))
        self._latest, self._posed_at_s = messages[-1], time.monotonic()
        return messages

    def reminder(self, link: LinkStatus) -> PoseMessage | None:
        """What to say in place of a pose; None while they keep coming."""
        latest, position_ns, is_paused = self._latest, self._source.position_ns, not self._source.is_playing
        is_current = latest and abs(position_ns - latest.time * 1e9) < self.card.front_end.max_gap_ns
        if latest and is_current and is_paused and not link.problem:
            return latest.model_copy(update={"paused": True, "sent_at": time.time()})
        if time.monotonic() - self._posed_at_s < self._patience_s:
            return None
        return self.without_pose(link)

    def without_pose(self, link: LinkStatus) -> PoseMessage:
        problem = link.problem or self._wrong_csi or self._too_few_packets(link) or self._own_problem()
        return self._message(self._source.position_ns, "stale" if problem else "warming", problem=problem)

    def _too_few_packets(self, link: LinkStatus) -> str | None:
        """A faulty link is named first: a higher rate cures only a link that delivers what is sent."""
        if link.failed_check == "packets":
            return link.advice
        front_end = self.card.front_end
        least_of_a_good_link_hz = (1 - MAX_LOST_SHARE) * (link.probe_rate_hz or 0)
        if self._too_slow and front_end.rate_problem("The stream", least_of_a_good_link_hz):
            return self._too_slow
        if np.count_nonzero(np.diff(self._recent_ns) > front_end.max_gap_ns) >= _REPEATED_GAPS:
            return (
                f"The packets have gaps of over {front_end.max_gap_ns / 1e6:.0f} ms, which this model cannot bridge. "
                "Raise the rate, or use a quieter channel."
            )
        return None

    def _own_problem(self) -> str | None:
        if self._pose_cost_s > self._patience_s / 2:
            return f"A pose takes {self._pose_cost_s:.1f} s on this machine. Train the default network instead."
        if self._source.is_playing and time.monotonic() - self._fed_at_s > self._patience_s / 2:
            return "Packets have stopped, or this computer is too busy to read them."
        return None

    def _messages(self, poses: Poses, first: int) -> Iterator[PoseMessage]:
        offset_ns, advice = self._source.shown_offset_ns, None
        if self._room_check.push(poses, int(poses.time_ns[-1]) + offset_ns):
            advice = room_changed_advice(self.adapt_command)
        shown = zip(poses.time_ns[first:].tolist(), poses.keypoints[first:], poses.radii[first:], strict=True)
        for time_ns, pose, radii in shown:
            points = as_points(pose)
            yield self._message(
                time_ns + offset_ns,
                "tracking" if points else "empty",
                keypoints=points,
                radii=as_numbers(radii),
                advice=advice,
                latency_ms=round((self._source.now_ns() - time_ns) / 1e6, 1),
            )

    def _message(self, time_ns: int, state: PoseState, **fields: object) -> PoseMessage:
        source = self._source
        truth = source.truth if state != "stale" else None
        fields |= {"label": truth and truth.at(time_ns, self.card.image_size), "paused": not source.is_playing}
        return PoseMessage.model_validate({"time": time_ns / 1e9, "source": source.kind, "state": state, **fields})
