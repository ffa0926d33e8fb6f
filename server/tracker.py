"""Runs the model on arriving packets, and says honestly what state the stream is in."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import Literal

from pydantic import BaseModel, Field

from adapose.errors import AdaposeError
from adapose.model import Model, Predictor
from adapose.packets import Source
from adapose.server.sources import Arrivals
from adapose.skeleton import as_points

STALE_AFTER_S = 0.5
_REPEAT_STATE_S = 0.25
_RETRY_S = 1.0

log = logging.getLogger(__name__)


class PoseMessage(BaseModel):
    time: float = Field(description="Seconds on the packets' clock; 0 before the first packet.")
    source: Source | None = Field(description="Null only until the router has answered for the first time.")
    state: Literal["tracking", "empty", "warming", "stale"]
    keypoints: list[tuple[float, float]] | None = Field(
        default=None, description="17 COCO joints in pixels, while tracking."
    )
    problem: str | None = Field(
        default=None, description="Why the stream is stale and how to fix it, where that is known."
    )


class Tracker:
    """`run` publishes every pose, and a state without one four times a second when there are none."""

    def __init__(self, model: Model, open_source: Callable[[], Arrivals]) -> None:
        self._predictor, self._open_source = Predictor(model), open_source
        self._patience_s = max(STALE_AFTER_S, model.card.front_end.max_gap_ms / 1000)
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
                packets_at_s, self._problem, self._time_s = now_s, "", int(packets.time_ns[-1]) / 1e9
                poses = self._predictor.push(packets)
                for time_ns, pose in zip(poses.time_ns.tolist(), poses.keypoints, strict=True):
                    points, pose_at_s = as_points(pose), now_s
                    state: Literal["tracking", "empty"] = "tracking" if points else "empty"
                    publish(PoseMessage(time=time_ns / 1e9, source=self._source, state=state, keypoints=points))
            if now_s - pose_at_s > self._patience_s and now_s - repeated_at_s > _REPEAT_STATE_S:
                repeated_at_s = now_s
                publish(self._without_pose("stale" if now_s - packets_at_s > self._patience_s / 2 else "warming"))

    def _without_pose(self, state: Literal["warming", "stale"]) -> PoseMessage:
        return PoseMessage(time=self._time_s, source=self._source, state=state, problem=self._problem or None)
