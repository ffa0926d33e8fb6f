"""Presence, uncertainty, steadiness, and noticing a change."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from adapose.model import Model, Poses, Predictor
from adapose.model.predictor import has_room_changed
from adapose.session import Session, find_sessions
from adapose.simulator.room import Room
from adapose.simulator.sessions import simulate_room
from adapose.simulator.simulation import Simulation
from adapose.skeleton import Joint, hip_centre, torso_length
from adapose.trainer.evaluation import evaluate
from benchmarks.measure import heading, row
from benchmarks.rooms.trial import ADAPTATIONS, RECORDINGS, SEEDS, Trial, in_parallel

CASES = ["same room", *ADAPTATIONS]
_STILL_M = 0.03  # the most that any joint has moved in the last second
_WRISTS = [Joint.LEFT_WRIST, Joint.RIGHT_WRIST]


def _one_cupboard_moved(room: Room) -> Room:
    cupboard = room.paths[1 + len(room.mirrors)]
    moved = replace(
        cupboard, first=cupboard.first + np.array([0.3, 0.1, 0]), last=cupboard.last + np.array([0.3, 0.1, 0])
    )
    return replace(room, paths=tuple(moved if path is cupboard else path for path in room.paths))


CHANGES = {
    "Nothing": lambda room: room,
    "One piece of furniture moves 30 cm": _one_cupboard_moved,
    "The receiver moves 5 cm": lambda room: replace(room, antennas=room.antennas + np.array([0.04, 0.03, 0])),
}


def run(scratch: Path) -> None:
    trials = [Trial(scratch, seed) for seed in SEEDS]
    heading("Case", "Presence right", "Somebody still", "Empty", "Inside the 90% region", "Jitter", "Lag")
    for case in CASES:
        *shares, jitter, lag_ms = np.mean(list(in_parallel(partial(_measure, case), trials)), axis=0)
        row(case, *(f"{share:.1%}" for share in shares), f"{jitter:.3f}", f"{lag_ms:.0f} ms")
    print()
    heading("Since training", "Minutes in which it advises calibrating", "Error")
    for change in CHANGES:
        noticed, error = np.mean(list(in_parallel(partial(_after_change, change), trials)), axis=0)
        row(change, f"{noticed:.0%}", f"{error:.3f}")


def _poses(model: Path, session: Session) -> Poses:
    predictor = Predictor(Model(model))
    return Poses(*map(np.concatenate, zip(*map(predictor.push, session.packets()), strict=True)))


def _measure(case: str, trial: Trial) -> list[float]:
    is_new, columns = case in ADAPTATIONS, []
    for person, session in enumerate(find_sessions([trial.recordings("test", is_new)]), RECORDINGS["test"][1]):
        poses, room = _poses(trial.model(case if is_new else None), session), trial.room(is_new)
        motion = Simulation(room, person, 250).motion
        (joints, share_in_room), earlier = (
            motion.at(poses.time_ns / 1e9),
            (poses.time_ns / 1e9 - 0.25 * np.arange(1, 5)[:, None]),
        )
        is_still = np.all([abs(motion.at(each.clip(0))[0] - joints).max(axis=(1, 2)) < _STILL_M for each in earlier], 0)
        truth = room.camera.project(joints)
        in_view = (share_in_room > 0) & ((truth >= 0) & (truth < session.info.image_size)).all(axis=(1, 2))
        columns.append((poses.keypoints, truth, in_view, share_in_room == 0, is_still & in_view))
    keypoints, truth, in_view, is_empty, is_still = map(np.concatenate, zip(*columns, strict=True))

    is_right = np.isfinite(keypoints[:, 0, 0]) != is_empty
    presence = [is_right[steps].mean() for steps in (in_view | is_empty, is_still, is_empty)]
    shifts = np.linalg.norm(keypoints - np.roll(keypoints, 1, axis=0), axis=-1) / torso_length(truth)[:, None]
    wrists, true_wrists = ((each - hip_centre(each))[:, _WRISTS] for each in (keypoints, truth))
    misfit = [np.nanmean((wrists - np.roll(true_wrists, lag, axis=0))[in_view] ** 2) for lag in range(-4, 12)]
    return [*presence, trial.scores(case).inside_share, np.nanmean(shifts[is_still]), 32 * (np.argmin(misfit) - 4)]


def _after_change(change: str, trial: Trial) -> list[float]:
    folder, room = trial.scratch / f"changed-{trial.seed}-{change}", CHANGES[change](trial.room(is_new=False))
    simulate_room(room, folder, seconds=240, first_person=RECORDINGS["test"][1])
    noticed = [has_room_changed(_poses(trial.model(), session).is_strange) for session in find_sessions([folder])]
    return [np.mean(noticed), evaluate(trial.model(), [folder]).model.mean_error]
