"""The 17 COCO joints. A pose is an array [..., 17, 2] in pixels, or [..., 17, 3] in metres."""

from enum import IntEnum
from itertools import pairwise
from typing import Annotated, Any, NamedTuple, TypeVar

import numpy as np
from pydantic import Field

from adapose.arrays import Floats

Poses = TypeVar("Poses")
Points = list[tuple[float, float]]
"""One pose, as JSON holds it."""


class ImageSize(NamedTuple):
    width: Annotated[int, Field(ge=1, le=65_535)]
    height: Annotated[int, Field(ge=1, le=65_535)]

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"

    def has_aspect_ratio_of(self, other: "ImageSize") -> bool:
        """To within 2%, so that 848 x 480 passes for 16:9."""
        return abs(self.width / self.height * other.height / other.width - 1) <= 0.02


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
MIRRORED = [0, *(joint + (1 if joint % 2 else -1) for joint in Joint if joint)]
"""For each joint, its twin on the other side."""
BONES = [
    (Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER),
    (Joint.LEFT_HIP, Joint.RIGHT_HIP),
    *((Joint.NOSE, eye) for eye in (Joint.LEFT_EYE, Joint.RIGHT_EYE)),
    *(
        (Joint[f"{side}_{start}"], Joint[f"{side}_{end}"])
        for side in ("LEFT", "RIGHT")
        for chain in (("EYE", "EAR"), ("WRIST", "ELBOW", "SHOULDER", "HIP", "KNEE", "ANKLE"))
        for start, end in pairwise(chain)
    ),
]


def hip_centre(poses: Poses) -> Poses:
    """The point between the hips, as [..., 1, axes] so that it broadcasts over joints. Takes tensors too."""
    joints: Any = poses
    centre: Poses = (joints[..., Joint.LEFT_HIP.value, None, :] + joints[..., Joint.RIGHT_HIP.value, None, :]) / 2
    return centre


def torso_length(poses: Floats) -> Floats:
    """Right shoulder to left hip, the paper's unit of error."""
    length: Floats = np.linalg.norm(poses[..., Joint.RIGHT_SHOULDER, :] - poses[..., Joint.LEFT_HIP, :], axis=-1)
    return length


def as_points(pose: Floats) -> Points | None:
    """One pose for JSON, which has no NaN."""
    return [(round(x, 2), round(y, 2)) for x, y in pose.tolist()] if np.isfinite(pose).all() else None


def as_numbers(per_joint: Floats) -> list[float] | None:
    return [round(value, 2) for value in per_joint.tolist()] if np.isfinite(per_joint).all() else None
