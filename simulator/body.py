"""A jointed body: from angles to the 17 joints. Its own axes are x forward, y to its left and z up."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from adapose.arrays import Floats
from adapose.skeleton import JOINT_COUNT, Joint

LEFT, RIGHT = 0, 1
_OUTWARD = np.array([1.0, -1.0])
_UP, _SIDEWAYS = np.array([0.0, 0.0, 1.0]), np.array([0.0, 1.0, 0.0])

# Lengths as shares of body height, from the usual anthropometric tables.
_SPINE, _UPPER_ARM, _FOREARM, _THIGH, _SHIN, _ANKLE_HEIGHT = 0.288, 0.186, 0.146, 0.245, 0.246, 0.039
_HALF_SHOULDERS, _HALF_HIPS = 0.11, 0.06
_FACE = np.array([[0.06, 0, 0.1], [0.05, 0.02, 0.12], [0.05, -0.02, 0.12], [0, 0.045, 0.11], [0, -0.045, 0.11]])


@dataclass
class Angles:
    """Radians from standing straight. Limb angles are [times, 2] for left and right; the trunk's are [times]."""

    arm_forward: Floats
    arm_out: Floats
    elbow_forward: Floats
    elbow_out: Floats
    leg_forward: Floats
    leg_out: Floats
    knee: Floats
    lean_forward: Floats
    lean_right: Floats

    @classmethod
    def relaxed(cls, times: int) -> Self:
        angles = cls(*np.zeros((7, times, 2)), *np.zeros((2, times)))
        angles.arm_out += 0.12
        angles.elbow_forward += 0.2
        angles.leg_out += 0.04
        return angles


@dataclass(frozen=True)
class Body:
    height_m: float = 1.72
    breadth: float = 1.0

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        return cls(rng.uniform(1.55, 1.9), rng.uniform(0.88, 1.15))

    def joints(self, angles: Angles, position: Floats, heading: Floats) -> Floats:
        """[times, 17, 3] in the room, with the hips over `position` [times, 2] and the lower foot on the floor."""
        joints = np.empty((len(heading), JOINT_COUNT, 3))
        sideways = np.outer(_OUTWARD, _SIDEWAYS) * self.breadth

        def pair(left: Joint) -> slice:
            return slice(left, left + 2)

        joints[:, : len(_FACE)] = _SPINE * _UP + _FACE
        joints[:, pair(Joint.LEFT_SHOULDER)] = shoulders = _SPINE * _UP + _HALF_SHOULDERS * sideways
        joints[:, pair(Joint.LEFT_ELBOW)] = elbows = shoulders + _UPPER_ARM * _limb(angles.arm_forward, angles.arm_out)
        forearm = _limb(angles.arm_forward + angles.elbow_forward, angles.arm_out + angles.elbow_out)
        joints[:, pair(Joint.LEFT_WRIST)] = elbows + _FOREARM * forearm
        upper_body = joints[:, : Joint.LEFT_HIP]
        _rotate(upper_body, 2, 0, angles.lean_forward)
        _rotate(upper_body, 1, 2, angles.lean_right)

        joints[:, pair(Joint.LEFT_HIP)] = hips = _HALF_HIPS * sideways
        joints[:, pair(Joint.LEFT_KNEE)] = knees = hips + _THIGH * _limb(angles.leg_forward, angles.leg_out)
        joints[:, pair(Joint.LEFT_ANKLE)] = knees + _SHIN * _limb(angles.leg_forward - angles.knee, angles.leg_out)
        joints[..., 2] += _ANKLE_HEIGHT - joints[:, pair(Joint.LEFT_ANKLE), 2].min(axis=1, keepdims=True)
        return placed(joints * self.height_m, position, heading)


def placed(joints: Floats, position: Floats, heading: Floats) -> Floats:
    """Turn [times, 17, 3] about the vertical, then move it along the floor."""
    joints = joints.copy()
    _rotate(joints, 0, 1, heading)
    joints[..., :2] += position[:, None]
    return joints


def _limb(forward: Floats, out: Floats) -> Floats:
    """The direction of a limb that hangs down, then is raised outwards and forwards."""
    return np.stack(
        [np.sin(forward), _OUTWARD * np.sin(out) * np.cos(forward), -np.cos(out) * np.cos(forward)], axis=-1
    )


def _rotate(points: Floats, from_axis: int, to_axis: int, angle: Floats) -> None:
    turned = (points[..., from_axis] + 1j * points[..., to_axis]) * np.exp(1j * angle)[:, None]
    points[..., from_axis], points[..., to_axis] = turned.real, turned.imag
