"""Runs one model on arriving packets, and says honestly what state it is in."""

import math
import time

import numpy as np

from adapose.arrays import Bools, Ints
from adapose.errors import AdaposeError
from adapose.frontend import STEP_NS
from adapose.model import Model, Predictor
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
        self._posed_at_s = self._fed_at_s = -math.inf
        self._pose_cost_s = 0.0
        self._newest_ns = 0

    def push(self, packets: Packets, *, is_late: bool) -> list[PoseMessage]:
        started_s, spec = time.monotonic(), self.card.front_end
        self._newest_ns = int(packets.time_ns[-1]) + self._source.shown_offset_ns
        self._recent_ns = np.concatenate([self._recent_ns, packets.time_ns])[-_PACKETS_PER_RATE:]
        can_catch_up = self._pose_cost_s < STEP_NS / 2e9 and packets.time_ns[-1] - packets.time_ns[0] < _CATCH_UP_NS
        try:
            poses = self.predictor.push(packets, newest=0 if is_late else None if can_catch_up else 1)
        except AdaposeError as unsuitable:
            self._problem = str(unsuitable)
            return []
        if not is_late:
            self._fed_at_s = time.monotonic()
        if not len(poses.time_ns):
            return []
        self._pose_cost_s = (time.monotonic() - started_s) / len(poses.time_ns)
        self._problem = spec.rate_problem("The stream", typical_rate_hz(self._recent_ns))
        if self._problem:
            return []
        self._is_strange = np.concatenate([self._is_strange, poses.is_strange])[-ROOM_CHECK_STEPS:]
        advice = ROOM_CHANGED_ADVICE if self._is_strange.any() and has_room_changed(self._is_strange) else None
        messages = [
            self._message(
                time_ns + self._source.shown_offset_ns,
                "tracking" if points else "empty",
                keypoints=points,
                radii=as_numbers(radii),
                advice=advice,
                latency_ms=round((self._source.now_ns() - time_ns) / 1e6, 1),
            )
            for time_ns, points, radii in zip(
                poses.time_ns.tolist(), map(as_points, poses.keypoints), poses.radii, strict=True
            )
        ]
        self._latest, self._posed_at_s = messages[-1], time.monotonic()
        return messages

    def reminder(self, link: LinkStatus) -> PoseMessage | None:
        """What to say in place of a pose; None while they keep coming."""
        now_s, latest, is_paused = time.monotonic(), self._latest, link.state == "paused"
        if is_paused and latest and abs(latest.time - self._newest_ns / 1e9) < self._patience_s / 2:
            return latest.model_copy(update={"paused": True, "sent_at": time.time()})
        if now_s - self._posed_at_s < self._patience_s:
            return None
        problem = link.problem or self._problem
        if not problem and self._pose_cost_s > self._patience_s / 2:
            problem = f"A pose takes {self._pose_cost_s:.1f} s on this machine. Train the default network instead."
        is_warming = not problem and (is_paused or now_s - self._fed_at_s < self._patience_s / 2)
        return self._message(self._newest_ns, "warming" if is_warming else "stale", problem=problem, paused=is_paused)

    def _message(self, time_ns: int, state: PoseState, **fields: object) -> PoseMessage:
        truth = self._source.truth if state != "stale" else None
        label = truth.at(time_ns, self.card.image_size) if truth else None
        return PoseMessage.model_validate(
            {"time": time_ns / 1e9, "source": self._source.kind, "state": state, "label": label, **fields}
        )
