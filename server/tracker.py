"""Runs the model on arriving packets, and says honestly what state the stream is in."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from adapose.arrays import Bools, Ints
from adapose.errors import AdaposeError
from adapose.model import Model, Predictor
from adapose.model.predictor import ROOM_CHANGED_ADVICE, ROOM_CHECK_STEPS, has_room_changed
from adapose.packets import Packets, Source, typical_rate_hz
from adapose.server.sources import Arrivals
from adapose.skeleton import as_numbers, as_points

STALE_AFTER_S = 0.5
_REPEAT_STATE_S = 0.25
_RETRY_S = 1.0
_PACKETS_PER_RATE = 300

log = logging.getLogger(__name__)


class PoseMessage(BaseModel):
    time: float = Field(description="Seconds on the packets' clock; 0 before the first packet.")
    source: Source | None = Field(description="Null only until the router has answered for the first time.")
    state: Literal["tracking", "empty", "warming", "stale"]
    keypoints: list[tuple[float, float]] | None = Field(
        default=None, description="17 COCO joints in pixels, while tracking."
    )
    radii: list[float] | None = Field(
        default=None, description="For each joint, in pixels: the circle that holds the true one nine times in ten."
    )
    advice: str | None = Field(default=None, description="Set while the room seems to have changed since calibration.")
    problem: str | None = Field(
        default=None, description="Why the stream is stale and how to fix it, where that is known."
    )


class Tracker:
    """`run` publishes every pose, and a state without one four times a second when there are none."""

    def __init__(self, model: Model, open_source: Callable[[], Arrivals]) -> None:
        self._predictor, self._open_source = Predictor(model), open_source
        self._spec = model.card.front_end
        self._patience_s = max(STALE_AFTER_S, self._spec.max_gap_ns / 1e9)
        self._recent_ns: Ints = np.empty(0, np.int64)
        self._is_strange: Bools = np.empty(0, bool)
        self._source: Source | None = None
        self._time_s, self._problem = 0.0, ""

    def run(self, publish: Callable[[PoseMessage], None], stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                with closing(self._open_source()) as arrivals:
                    self._follow(arrivals, publish, stop)
            except Exception as error:  # whatever it was, the last pose must not stay up as if it were live
                if str(error) != self._problem:
                    log.error("%s", error, exc_info=not isinstance(error, AdaposeError))
                self._problem = str(error)
                publish(self._without_pose("stale"))
                stop.wait(_RETRY_S)

    def _follow(self, arrivals: Arrivals, publish: Callable[[PoseMessage], None], stop: threading.Event) -> None:
        packets_at_s = pose_at_s = repeated_at_s = -float("inf")
        for source, pieces in arrivals:
            if stop.is_set():
                return
            now_s, self._source = time.monotonic(), source or self._source
            for packets in filter(len, pieces):
                packets_at_s = now_s
                for message in self._estimate(packets):
                    pose_at_s = now_s
                    publish(message)
            if now_s - pose_at_s > self._patience_s and now_s - repeated_at_s > _REPEAT_STATE_S:
                repeated_at_s, is_flowing = now_s, now_s - packets_at_s < self._patience_s / 2
                publish(self._without_pose("warming" if is_flowing and not self._problem else "stale"))

    def _estimate(self, packets: Packets) -> Iterator[PoseMessage]:
        poses, self._time_s = self._predictor.push(packets), int(packets.time_ns[-1]) / 1e9
        self._recent_ns = np.concatenate([self._recent_ns, packets.time_ns])[-_PACKETS_PER_RATE:]
        if len(poses.time_ns):
            self._problem = self._spec.rate_problem("The stream", typical_rate_hz(self._recent_ns)) or ""
        if self._problem or not len(poses.time_ns):
            return
        self._is_strange = np.concatenate([self._is_strange, poses.is_strange])[-ROOM_CHECK_STEPS:]
        advice = ROOM_CHANGED_ADVICE if has_room_changed(self._is_strange) else None
        for time_ns, pose, radii in zip(poses.time_ns.tolist(), poses.keypoints, poses.radii, strict=True):
            points = as_points(pose)
            yield PoseMessage(
                time=time_ns / 1e9,
                source=self._source,
                state="tracking" if points else "empty",
                keypoints=points,
                radii=as_numbers(radii),
                advice=advice,
            )

    def _without_pose(self, state: Literal["warming", "stale"]) -> PoseMessage:
        return PoseMessage(time=self._time_s, source=self._source, state=state, problem=self._problem or None)
