"""Runs one model on arriving packets, and says honestly what state it is in."""

import math
import time
from collections.abc import Iterator

import numpy as np

from adapose.arrays import Bools, Ints
from adapose.errors import AdaposeError
from adapose.frontend import STEP_NS
from adapose.model import Model, Poses, Predictor
from adapose.model.predictor import ROOM_CHANGED_ADVICE, ROOM_CHECK_STEPS, has_room_changed
from adapose.packets import Packets, typical_rate_hz
from adapose.server.messages import LinkStatus, PoseMessage, PoseState
from adapose.server.sources import LATE_NS, PacketSource
from adapose.skeleton import as_numbers, as_points

_CATCH_UP_NS = 250_000_000  # after a shorter hiccup, a light model still gives every pose
_PACKETS_PER_RATE = 300


class Tracker:
    """`push` belongs to the thread that receives. `reminder` does not, so it goes on whatever happens there."""

    def __init__(self, model: Model, source: PacketSource) -> None:
        self.card, self.predictor, self._source = model.card, Predictor(model), source
        self._patience_s = max(LATE_NS, self.card.front_end.max_gap_ns) / 1e9
        self._recent_ns: Ints = np.empty(0, np.int64)
        self._is_strange: Bools = np.empty(0, bool)
        self._latest: PoseMessage | None = None
        self._problem: str | None = None
        self._posed_at_s, self._fed_at_s, self._pose_cost_s = -math.inf, time.monotonic(), 0.0

    def push(self, packets: Packets, *, is_late: bool) -> list[PoseMessage]:
        started_s = time.monotonic()
        can_catch_up = self._pose_cost_s < STEP_NS / 2e9 and packets.time_ns[-1] - packets.time_ns[0] < _CATCH_UP_NS
        try:
            poses = self.predictor.push(packets, newest=0 if is_late else None if can_catch_up else 1)
        except AdaposeError as unsuitable:
            self._problem = str(unsuitable)
            return []
        self._recent_ns = np.concatenate([self._recent_ns, packets.time_ns])[-_PACKETS_PER_RATE:]
        if len(self._recent_ns) > 1:
            self._problem = self.card.front_end.rate_problem("The stream", typical_rate_hz(self._recent_ns))
        if not is_late:
            self._fed_at_s = time.monotonic()
        if self._problem or not len(poses.time_ns):
            return []
        self._pose_cost_s = (time.monotonic() - started_s) / len(poses.time_ns)
        messages = list(self._messages(poses))
        self._latest, self._posed_at_s = messages[-1], time.monotonic()
        return messages

    def reminder(self, link: LinkStatus) -> PoseMessage | None:
        """What to say in place of a pose; None while they keep coming."""
        latest, position_ns, is_paused = self._latest, self._source.position_ns, not self._source.is_playing
        if is_paused and latest and abs(position_ns - latest.time * 1e9) < self.card.front_end.max_gap_ns:
            return latest.model_copy(update={"paused": True, "sent_at": time.time()})
        if time.monotonic() - self._posed_at_s < self._patience_s:
            return None
        return self.without_pose(link)

    def without_pose(self, link: LinkStatus) -> PoseMessage:
        problem = link.problem or self._problem or self._own_problem()
        return self._message(self._source.position_ns, "stale" if problem else "warming", problem=problem)

    def _own_problem(self) -> str | None:
        if self._pose_cost_s > self._patience_s / 2:
            return f"A pose takes {self._pose_cost_s:.1f} s on this machine. Train the default network instead."
        if self._source.is_playing and time.monotonic() - self._fed_at_s > self._patience_s / 2:
            return "Packets have stopped, or this computer is too busy to read them."
        return None

    def _messages(self, poses: Poses) -> Iterator[PoseMessage]:
        self._is_strange = np.concatenate([self._is_strange, poses.is_strange])[-ROOM_CHECK_STEPS:]
        advice = ROOM_CHANGED_ADVICE if self._is_strange.any() and has_room_changed(self._is_strange) else None
        for time_ns, pose, radii in zip(poses.time_ns.tolist(), poses.keypoints, poses.radii, strict=True):
            points = as_points(pose)
            yield self._message(
                time_ns + self._source.shown_offset_ns,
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
