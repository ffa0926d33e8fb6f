"""What somebody does in a room, as a function of time."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from adapose.arrays import Bools, Floats
from adapose.errors import AdaposeError
from adapose.npz import open_npz
from adapose.simulator.actions import EXERCISES, STAND, WALK, Action
from adapose.simulator.body import Angles, Body, placed
from adapose.simulator.room import Room
from adapose.skeleton import JOINT_COUNT, Joint, hip_centre

_EASE_S = 0.7
_MOVE_CHANCE, _LEAVE_CHANCE = 0.4, 0.06


class Motion(Protocol):
    def at(self, time_s: Floats) -> tuple[Floats, Floats]:
        """Joints [times, 17, 3], and how much of the body is in the room [times], from 0 to 1."""


def is_present(share_in_room: Floats) -> Bools:
    return share_in_room > 0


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


class Improvisation:
    """A random person who exercises facing the camera, walks between the spots, and now and then leaves."""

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

    def _plan_more(self) -> None:
        rng = self._rng
        exercise = list(EXERCISES.values())[rng.integers(len(EXERCISES))]
        self._add(exercise, rng.uniform(4, 8), self._position, self._heading)
        draw = rng.random()
        if draw < _LEAVE_CHANCE:
            self._walk_to(self._room.door)
            self._add(STAND, rng.uniform(4, 8), self._position, self._heading, is_away=True)
        if draw < _MOVE_CHANCE:
            self._walk_to(self._near_a_spot())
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


class CapturedMotion:
    """Motion from an .npz of `joints` [frames, 17, 3] (COCO order, metres, z up) and `fps`, played back and forth."""

    def __init__(self, path: Path, room: Room, rng: np.random.Generator) -> None:
        joints, self._fps = _read_capture(path)
        joints[..., :2] -= hip_centre(joints)[..., :2].mean(axis=(0, 1))
        east, north = (joints[:, Joint.LEFT_HIP, :2] - joints[:, Joint.RIGHT_HIP, :2]).mean(axis=0)
        turn = room.camera.heading + np.pi - np.arctan2(-east, north)
        self._joints = placed(joints, rng.choice(room.spots)[None], np.array([turn]))
        self._start_frame = rng.uniform(0, len(joints))

    def at(self, time_s: Floats) -> tuple[Floats, Floats]:
        last = len(self._joints) - 1
        frame = self._start_frame + time_s * self._fps
        neighbours = np.floor(frame).astype(int)[:, None] + np.arange(-1, 3)
        mirrored = last - abs(neighbours % (2 * last) - last)
        # Catmull-Rom: straight lines between frames would put steps into the velocity, and so lines into the Doppler.
        basis = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
        weights = np.vander(frame % 1, 4, increasing=True) @ basis
        return np.einsum("tn,tnjx->tjx", weights, self._joints[mirrored]), np.ones(len(time_s))


def _read_capture(path: Path) -> tuple[Floats, float]:
    with open_npz(path) as file:
        joints, fps = file.get("joints", np.empty(0)).astype(float), file.get("fps", np.zeros(1)).astype(float)
    if joints.shape[1:] != (JOINT_COUNT, 3) or len(joints) < 2 or fps.size != 1 or not fps.item() > 0:
        raise AdaposeError(f"{path} is not a motion file. It needs `joints` [frames, 17, 3] and a positive `fps`.")
    height_m = np.ptp(joints[..., 2])
    if not np.isfinite(joints).all() or not 0.5 < height_m < 3:
        raise AdaposeError(f"The joints in {path} span a height of {height_m:.3g}. Give finite metres, with z up.")
    return joints, fps.item()


def _ease(share: Floats) -> Floats:
    share = share.clip(0, 1)
    eased: Floats = share * share * (3 - 2 * share)
    return eased
