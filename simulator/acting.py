"""Simulated people, who improvise or follow the guided routine."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from adapose.arrays import Floats
from adapose.routine import prompt_at
from adapose.simulator.actions import EXERCISES, STAND, WALK, Action
from adapose.simulator.body import Angles, Body
from adapose.simulator.room import Room
from adapose.skeleton import JOINT_COUNT

_EASE_S = 0.7
_MOVE_CHANCE, _LEAVE_CHANCE = 0.4, 0.06
_READING_S = 0.3
_PLACES = {"Go to the left": 0, "Go to the middle": 1, "Go to the right": 2}
_MOVEMENTS = {
    "Stand in view": "stand",
    "Wave left arm": "wave left",
    "Wave right arm": "wave right",
    "Arms up and down": "raise arms",
    "Swing left leg": "swing left leg",
    "Swing right leg": "swing right leg",
    "Squat": "squat",
    "Stand still": "stand",
}


@dataclass(frozen=True)
class _Stage:
    """One action. It eases in from the relaxed stance and out again, so stages join smoothly."""

    start_s: float
    duration_s: float
    action: Action
    cycle_s: float
    effort: float
    positions: tuple[Floats, Floats]
    headings: tuple[float, float]
    is_away: bool = False


class _Actor(ABC):
    """A random person, who plans ahead as far as they are asked about."""

    def __init__(self, room: Room, rng: np.random.Generator) -> None:
        self._room, self._rng = room, rng
        self._body, self._tempo = Body.random(rng), rng.uniform(0.85, 1.2)
        self._sway_hz, self._sway_phase = rng.uniform(0.1, 0.45, (4, 3)), rng.uniform(0, 2 * np.pi, (4, 3))
        self._end_s, self._position = 0.0, self._near_a_spot()
        self._heading = self._towards_camera(self._position)
        self._stages: list[_Stage] = []
        self._starts_s: list[float] = []

    def at(self, time_s: Floats) -> tuple[Floats, Floats]:
        while self._end_s <= time_s.max():
            self._plan_more()
        joints, share_in_room = np.empty((len(time_s), JOINT_COUNT, 3)), np.empty(len(time_s))
        indexes = (np.searchsorted(self._starts_s, time_s, side="right") - 1).clip(0)
        for index in np.unique(indexes):
            during = indexes == index
            joints[during], share_in_room[during] = self._perform(self._stages[index], time_s[during])
        return joints, share_in_room

    def _perform(self, stage: _Stage, time_s: Floats) -> tuple[Floats, Floats]:
        elapsed_s = time_s - stage.start_s
        envelope = _ease(elapsed_s / _EASE_S) * _ease((stage.duration_s - elapsed_s) / _EASE_S)
        angles = Angles.relaxed(len(time_s))
        uneven_s = elapsed_s + 0.12 * np.sin(0.9 * time_s + self._sway_phase[0, 0])  # nobody keeps perfect time
        stage.action.move(angles, 2 * np.pi * uneven_s / stage.cycle_s, stage.effort * envelope)

        sway = np.sin(2 * np.pi * self._sway_hz * time_s[:, None, None] + self._sway_phase).mean(axis=-1)
        angles.lean_forward += 0.02 * sway[:, 0]
        angles.lean_right += 0.015 * sway[:, 1]
        done = _ease(elapsed_s / stage.duration_s)
        position = stage.positions[0] + np.outer(done, stage.positions[1] - stage.positions[0]) + 0.012 * sway[:, 2:]
        heading = stage.headings[0] + done * (stage.headings[1] - stage.headings[0])
        return self._body.joints(angles, position, heading), 1 - envelope * stage.is_away

    @abstractmethod
    def _plan_more(self) -> None:
        """Add one stage or more."""

    def _stay(self, action: Action, duration_s: float, is_away: bool = False) -> None:
        self._add(action, duration_s, self._position, self._heading, is_away)

    def _take_place(self, position: Floats) -> None:
        self._walk_to(position)
        self._turn_to(self._towards_camera(self._position))

    def _walk_to(self, destination: Floats) -> None:
        east, north = destination - self._position
        distance_m = float(np.hypot(east, north))
        if distance_m > 0.4:  # a shorter way is a shuffle, without turning
            self._turn_to(np.arctan2(north, east))
        self._add(WALK, 0.9 + distance_m / (0.9 * self._tempo), destination, self._heading)

    def _turn_to(self, heading: float) -> None:
        turn = (heading - self._heading + np.pi) % (2 * np.pi) - np.pi
        self._add(STAND, 0.4 + 0.3 * abs(turn), self._position, self._heading + turn)

    def _add(self, action: Action, duration_s: float, position: Floats, heading: float, is_away: bool = False) -> None:
        cycle_s, effort = action.cycle_s / self._tempo * self._rng.uniform(0.85, 1.15), self._rng.uniform(0.8, 1.1)
        positions, headings = (self._position, position), (self._heading, heading)
        self._stages.append(_Stage(self._end_s, duration_s, action, cycle_s, effort, positions, headings, is_away))
        self._starts_s.append(self._end_s)
        self._end_s, self._position, self._heading = self._end_s + duration_s, position, heading

    def _near_a_spot(self) -> Floats:
        position: Floats = self._rng.choice(self._room.spots) + self._rng.normal(0, 0.06, 2)
        return position

    def _towards_camera(self, position: Floats) -> float:
        east, north = self._room.camera.position[:2] - position
        return float(np.arctan2(north, east) + self._rng.normal(0, 0.12))


class Improvisation(_Actor):
    """Exercises facing the camera, walks between the spots, and now and then leaves."""

    def _plan_more(self) -> None:
        rng = self._rng
        self._stay(list(EXERCISES.values())[rng.integers(len(EXERCISES))], rng.uniform(4, 8))
        draw = rng.random()
        if draw < _LEAVE_CHANCE:
            self._walk_to(self._room.door)
            self._stay(STAND, rng.uniform(4, 8), is_away=True)
        if draw < _MOVE_CHANCE:
            self._take_place(self._near_a_spot())


class FollowingPrompts(_Actor):
    """Does what `record --guided` asks. A slow walk eats into the next prompt's time."""

    def _plan_more(self) -> None:
        words, left_s = prompt_at(self._end_s)
        done_s = self._end_s + left_s + _READING_S
        if words in _MOVEMENTS:
            self._stay(EXERCISES[_MOVEMENTS[words]], done_s - self._end_s)
        elif words in _PLACES:
            self._take_place(self._room.spots[_PLACES[words]] + self._rng.normal(0, 0.06, 2))
        elif words == "Walk all around":
            self._walk_to(self._rng.choice(self._room.spots) + self._rng.normal(0, 0.25, 2))
            return
        else:
            self._walk_to(self._room.door)
        if self._end_s < done_s - 1e-6:
            self._stay(STAND, done_s - self._end_s, is_away=words not in _PLACES)


def _ease(share: Floats) -> Floats:
    share = share.clip(0, 1)
    eased: Floats = share * share * (3 - 2 * share)
    return eased
