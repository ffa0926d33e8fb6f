"""Movements on the spot. Each adds to a relaxed stance, given its phase and an effort from 0 to about 1."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from adapose.arrays import Floats
from adapose.simulator.body import LEFT, RIGHT, Angles


class Action(NamedTuple):
    move: Callable[[Angles, Floats, Floats], None]
    cycle_s: float


def _stand(angles: Angles, phase: Floats, effort: Floats) -> None:
    pass


def _wave(sides: list[int], angles: Angles, phase: Floats, effort: Floats) -> None:
    angles.arm_out[:, sides] += (effort * (1.5 + 0.25 * np.sin(phase)))[:, None]
    angles.elbow_out[:, sides] += (effort * (1.0 + 0.6 * np.sin(phase)))[:, None]


def _raise_arms(angles: Angles, phase: Floats, effort: Floats) -> None:
    angles.arm_out += (effort * 2.2 * _there_and_back(phase))[:, None]


def _swing_leg(side: int, angles: Angles, phase: Floats, effort: Floats) -> None:
    swing = effort * _there_and_back(phase)
    angles.leg_out[:, side] += 0.65 * swing
    angles.leg_forward[:, side] += 0.25 * swing
    angles.lean_right += (0.12 if side == LEFT else -0.12) * swing
    angles.arm_out += 0.25 * effort[:, None]


def _step_in_place(angles: Angles, phase: Floats, effort: Floats) -> None:
    swing = _alternating(phase, effort)
    lift = swing.clip(0) ** 2
    angles.leg_forward += 1.0 * lift
    angles.knee += 1.5 * lift
    angles.arm_forward -= 0.45 * swing
    angles.elbow_forward += 0.7 * effort[:, None]


def _squat(angles: Angles, phase: Floats, effort: Floats) -> None:
    depth = effort * _there_and_back(phase)
    angles.leg_forward += 1.2 * depth[:, None]
    angles.knee += 1.8 * depth[:, None]
    angles.arm_forward += 1.6 * depth[:, None]
    angles.lean_forward += 0.45 * depth


def _walk(angles: Angles, phase: Floats, effort: Floats) -> None:
    swing = _alternating(phase, effort)
    angles.leg_forward += 0.35 * swing + 0.1 * effort[:, None]
    angles.knee += 0.7 * _alternating(phase + np.pi / 2, effort).clip(0) ** 2
    angles.arm_forward -= 0.3 * swing


def _there_and_back(phase: Floats) -> Floats:
    share: Floats = (1 - np.cos(phase)) / 2
    return share


def _alternating(phase: Floats, effort: Floats) -> Floats:
    return np.outer(effort * np.sin(phase), [1, -1])


STAND, WALK = Action(_stand, 1.0), Action(_walk, 1.15)

# The paper names waving, swinging the legs and stepping in place as examples of its "daily actions".
EXERCISES = {
    "stand": STAND,
    "wave left": Action(partial(_wave, [LEFT]), 0.9),
    "wave right": Action(partial(_wave, [RIGHT]), 0.9),
    "wave both": Action(partial(_wave, [LEFT, RIGHT]), 1.0),
    "raise arms": Action(_raise_arms, 2.4),
    "swing left leg": Action(partial(_swing_leg, LEFT), 1.6),
    "swing right leg": Action(partial(_swing_leg, RIGHT), 1.6),
    "step in place": Action(_step_in_place, 1.3),
    "squat": Action(_squat, 2.8),
}
