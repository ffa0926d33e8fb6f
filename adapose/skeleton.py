"""The 17 COCO joints. A pose is an array [..., 17, 2] in pixels, or [..., 17, 3] in metres."""

from enum import IntEnum

import numpy as np

from adapose.arrays import Floats


class Joint(IntEnum):
    NOSE = 0
    LEFT_EYE = 1
    RIGHT_EYE = 2
    LEFT_EAR = 3
    RIGHT_EAR = 4
    LEFT_SHOULDER = 5
    RIGHT_SHOULDER = 6
    LEFT_ELBOW = 7
    RIGHT_ELBOW = 8
    LEFT_WRIST = 9
    RIGHT_WRIST = 10
    LEFT_HIP = 11
    RIGHT_HIP = 12
    LEFT_KNEE = 13
    RIGHT_KNEE = 14
    LEFT_ANKLE = 15
    RIGHT_ANKLE = 16


JOINT_COUNT = len(Joint)
JOINT_NAMES = [joint.name.lower() for joint in Joint]


def hip_centre(poses: Floats) -> Floats:
    """The point between the hips, as [..., 1, axes] so that it broadcasts over joints."""
    centre: Floats = poses[..., [Joint.LEFT_HIP, Joint.RIGHT_HIP], :].mean(axis=-2, keepdims=True)
    return centre


def torso_length(poses: Floats) -> Floats:
    """Right shoulder to left hip, the paper's unit of error."""
    length: Floats = np.linalg.norm(poses[..., Joint.RIGHT_SHOULDER, :] - poses[..., Joint.LEFT_HIP, :], axis=-1)
    return length
