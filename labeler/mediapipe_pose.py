"""Google's MediaPipe Pose, whose weights come inside its package."""

import warnings

import mediapipe
import numpy as np

from adapose.arrays import Bytes
from adapose.labeler.backend import Detection

_COCO_LANDMARKS = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]

warnings.filterwarnings("ignore", message=r"SymbolDatabase\.GetPrototype")  # MediaPipe's own use of protobuf


class MediaPipePose:
    made_by = f"MediaPipe Pose {mediapipe.__version__}, full model, float32"

    def __init__(self) -> None:
        # Its smoothing would make the labels lag the CSI.
        self._pose = mediapipe.solutions.pose.Pose(model_complexity=1, smooth_landmarks=False)

    def detect(self, picture: Bytes) -> Detection | None:
        found = self._pose.process(picture).pose_landmarks
        if found is None:
            return None
        landmarks = np.array([(point.x, point.y, point.visibility) for point in found.landmark])[_COCO_LANDMARKS]
        height, width, _ = picture.shape
        return Detection(landmarks[:, :2] * (width, height), landmarks[:, 2])

    def close(self) -> None:
        self._pose.close()
