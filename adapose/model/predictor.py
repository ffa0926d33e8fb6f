"""Packets in, poses out, as they arrive."""

from typing import NamedTuple

import numpy as np
import onnxruntime

from adapose.arrays import Bools, Floats, Ints, any_known
from adapose.frontend import FrontEnd
from adapose.model.card import GRAPH_FILE, Model
from adapose.packets import Packets
from adapose.skeleton import JOINT_COUNT

GRAPH_OUTPUTS = ["keypoints", "radii", "presence", "strangeness"]
PRESENCE_THRESHOLD = 0.5
REGION_SHARE = 0.9
ROOM_CHECK_STEPS = 312  # ten seconds
_CHANGED_SHARE = 0.8


class Poses(NamedTuple):
    time_ns: Ints
    keypoints: Floats
    """[poses, 17, 2] in the pixels of the model's camera; NaN where the room seems empty."""
    radii: Floats
    """[poses, 17] in pixels: of the circle that holds the true joint nine times in ten."""
    presence: Floats
    """[poses] from 0 (empty) to 1 (somebody is there)."""
    is_strange: Bools
    """[poses]: the CSI is unlike the model's room, so the pose is from motion alone. See `has_room_changed`."""

    @classmethod
    def none(cls) -> "Poses":
        circles = np.empty((0, JOINT_COUNT, 3), np.float32)
        return cls(np.empty(0, np.int64), circles[..., :2], circles[..., 2], circles[:, 0, 0], np.empty(0, bool))


class Predictor:
    """Gives a pose for every 32 ms step that had enough packets.

    >>> predictor = Predictor(Model("models/kitchen"))
    >>> poses = predictor.push(read_log("capture.dat"))
    """

    def __init__(self, model: Model, *, threads: int = 1) -> None:
        """0 threads is one for each core."""
        self.front_end = FrontEnd(model.card.front_end)
        self._history_steps = model.card.front_end.context_steps - 1
        self._history: Floats = np.full((self._history_steps, self.front_end.feature_count), np.nan, np.float32)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            graph = (model.path / GRAPH_FILE).read_bytes()  # it cannot open a path that is not UTF-8
            self._graph = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise model.damaged(GRAPH_FILE) from error
        if self._graph.get_inputs()[0].shape[1] != self.front_end.feature_count:
            raise model.damaged(GRAPH_FILE)

    def push(self, packets: Packets, *, newest: int | None = None) -> Poses:
        """With `newest`, only that many steps get a pose. The others still count as their context."""
        steps = self.front_end.push(packets)
        if not len(steps.time_ns):
            return Poses.none()
        features = np.concatenate([self._history, steps.features])
        self._history = features[len(features) - self._history_steps :]
        if newest == 0:
            return Poses.none()
        skipped = max(0, len(steps.time_ns) - newest) if newest else 0
        count, measured = steps_per_call(self._history_steps + 1), any_known(steps.features[skipped:])
        outputs = [
            self._graph.run(GRAPH_OUTPUTS, {"features": features[first : first + self._history_steps + count]})
            for first in range(skipped, len(steps.time_ns), count)
        ]
        keypoints, radii, presence, strangeness = (
            np.concatenate(each)[measured] for each in zip(*outputs, strict=True)
        )
        shown = without_ghosts(keypoints, presence), without_ghosts(radii, presence)
        return Poses(steps.time_ns[skipped:][measured], *shown, presence, strangeness > 1)


def has_room_changed(is_strange: Bools, steps: int = ROOM_CHECK_STEPS) -> bool:
    """Whether most of any `steps` in a row were strange. Somebody next to a router looks so too, but not for long."""
    counts = np.cumsum(np.r_[np.zeros(steps), is_strange])
    return bool((counts[steps:] - counts[:-steps] > _CHANGED_SHARE * steps).any())


def steps_per_call(context_steps: int) -> int:
    """Enough that the context is not most of the work, and few enough for WPNet's 20 MB a step."""
    return 16 * context_steps


def without_ghosts(per_pose: Floats, presence: Floats) -> Floats:
    return np.where(presence < PRESENCE_THRESHOLD, np.nan, per_pose.T).T
