"""Google's MediaPipe Pose, whose weights come inside its package.

Only its landmark network runs. Its own detector looks for a face, so it misses a back and may prefer a bystander.
"""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path

import mediapipe
import numpy as np
from mediapipe.framework.calculator_pb2 import CalculatorGraphConfig
from mediapipe.framework.formats.rect_pb2 import NormalizedRect
from mediapipe.python.solution_base import SolutionBase

from adapose.arrays import Bytes, Floats
from adapose.errors import AdaposeError
from adapose.labeler.boxes import Box
from adapose.labeler.runtime import Runtime
from adapose.skeleton import JOINT_COUNT

_COCO_LANDMARKS = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
_PASSES = 3  # it was trained on crops centred on the hips and turned upright, which each pass comes closer to
_PADDING = 1.25
_TILTS_DEG = [0, 45, -45, 90, -90]  # tried in turn: it does not see a person who leans far in the crop
_GRAPH = CalculatorGraphConfig(
    input_stream=["image", "region"],
    output_stream=["landmarks", "axis"],
    node=[
        {
            "calculator": "PoseLandmarkByRoiCpu",
            "input_stream": ["IMAGE:image", "ROI:region"],
            "output_stream": ["LANDMARKS:landmarks", "AUXILIARY_LANDMARKS:axis"],
        }
    ],
)


class MediaPipePose:
    made_by = f"MediaPipe Pose {mediapipe.__version__}, full model, float32"

    def __init__(self, runtime: Runtime, checkpoint: Path | None) -> None:
        if checkpoint:
            raise AdaposeError("MediaPipe has its weights inside its package. Leave out --checkpoint, or --backend.")
        self._graph = SolutionBase(graph_config=_GRAPH)

    def estimate(self, pictures: Sequence[Bytes], box: Box) -> Floats:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of its own use of protobuf
            return np.array([self._estimate_one(picture, box) for picture in pictures], np.float32)

    def _estimate_one(self, picture: Bytes, box: Box) -> Floats:
        for tilt in np.radians(_TILTS_DEG):
            up = np.array([np.sin(tilt), -np.cos(tilt)]) * max(box.width, box.height) / 2
            if (pose := self._home_in(picture, np.array(box.centre), up)) is not None:
                return pose
        return np.zeros((JOINT_COUNT, 3))

    def _home_in(self, picture: Bytes, centre: Floats, up: Floats) -> Floats | None:
        """`up` reaches from the hips to above the head. None if the network sees nobody."""
        size = np.array(picture.shape[1::-1])
        for _ in range(_PASSES):
            (x, y), (width, height) = centre / size, 2 * _PADDING * math.hypot(*up) / size
            turn = math.atan2(up[0], -up[1])
            region = NormalizedRect(x_center=x, y_center=y, width=width, height=height, rotation=turn)
            found = self._graph.process({"image": picture, "region": region})
            if not found.landmarks:
                return None
            centre, top = np.array([(point.x, point.y) for point in found.axis.landmark]) * size
            up = top - centre
        landmarks = np.array([(point.x, point.y, point.visibility) for point in found.landmarks.landmark])
        return np.asarray(landmarks[_COCO_LANDMARKS] * (*size, 1))
