"""What an evaluation is made from, and what it finds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from adapose.arrays import Bools, Floats
from adapose.model.card import Comparison
from adapose.session import Session
from adapose.trainer.scoring.metrics import compare


class Frames(NamedTuple):
    """One row for each of a session's frames."""

    session: Session
    labels: Floats
    is_empty: Bools
    predicted: Floats
    radii: Floats
    rival: Floats | None
    constant_pose: Floats


def joined(parts: Sequence[Frames], name: str) -> Floats:
    return np.concatenate([getattr(part, name) for part in parts])


def compare_frames(parts: Sequence[Frames]) -> Comparison | None:
    if not parts:
        return None
    rival = None if parts[0].rival is None else joined(parts, "rival")
    return compare(joined(parts, "predicted"), joined(parts, "labels"), joined(parts, "constant_pose"), rival)


class Evaluation(Comparison):
    by: dict[str, dict[str, Comparison]]
    """For person, room and action where the sessions name them: the comparison within each."""
    simulated: bool
    """Whether the sessions, or those that a model learned from, include a simulation."""
    seen_in_training: list[str]
    not_held_out: list[str]
    """Of the people, rooms and actions that were to be held out, those that a model has learned from."""
    ghost_share: float | None
    """Of the frames labelled empty, the share that got a pose. None if there are none."""
    inside_share: float | None
    """Of the labelled joints that got a pose, the share within its radius. The model promises 0.9."""

    @property
    def cautions(self) -> list[str]:
        learner = "a model" if self.rival else "the model"
        leaks = [", ".join(names) for names in (self.seen_in_training, self.not_held_out) if names]
        return [f"These scores are too good: {learner} learned from {names}." for names in leaks]
