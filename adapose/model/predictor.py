"""Packets in, poses out, as they arrive."""

from typing import NamedTuple

import numpy as np
import onnxruntime

from adapose.arrays import Floats, Ints, any_known
from adapose.frontend import FrontEnd
from adapose.model.card import GRAPH_FILE, Model
from adapose.packets import Packets
from adapose.skeleton import JOINT_COUNT

PRESENCE_THRESHOLD = 0.5


class Poses(NamedTuple):
    time_ns: Ints
    keypoints: Floats
    """[poses, 17, 2] in the pixels of the model's camera; NaN where the room seems empty."""
    presence: Floats
    """[poses] from 0 (empty) to 1 (somebody is there)."""

    @classmethod
    def none(cls) -> "Poses":
        return cls(np.empty(0, np.int64), np.empty((0, JOINT_COUNT, 2), np.float32), np.empty(0, np.float32))


class Predictor:
    """Gives a pose for every 32 ms step that had enough packets.

    >>> predictor = Predictor(Model("models/kitchen"))
    >>> poses = predictor.push(read_log("capture.dat"))
    """

    def __init__(self, model: Model, *, threads: int = 1) -> None:
        """0 threads is one for each core."""
        self._front_end = FrontEnd(model.card.front_end)
        self._history_steps = model.card.front_end.context_steps - 1
        self._history: Floats = np.full((self._history_steps, self._front_end.feature_count), np.nan, np.float32)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._graph = onnxruntime.InferenceSession(model.path / GRAPH_FILE, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise model.damaged(GRAPH_FILE) from error

    def push(self, packets: Packets) -> Poses:
        steps = self._front_end.push(packets)
        if not len(steps.time_ns):
            return Poses.none()
        features = np.concatenate([self._history, steps.features])
        self._history = features[len(features) - self._history_steps :]
        count = steps_per_call(self._history_steps + 1)
        pieces = [
            features[first : first + self._history_steps + count] for first in range(0, len(steps.time_ns), count)
        ]
        outputs = [self._graph.run(["keypoints", "presence"], {"features": piece}) for piece in pieces]
        keypoints, presence = map(np.concatenate, zip(*outputs, strict=True))
        measured = any_known(steps.features)
        return Poses(steps.time_ns[measured], without_ghosts(keypoints, presence)[measured], presence[measured])


def steps_per_call(context_steps: int) -> int:
    """Enough that the context is not most of the work, and few enough for WPNet's 20 MB a step."""
    return 16 * context_steps


def without_ghosts(keypoints: Floats, presence: Floats) -> Floats:
    return np.where(presence[:, None, None] < PRESENCE_THRESHOLD, np.nan, keypoints)
