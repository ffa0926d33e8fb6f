"""What an evaluation is made from, and what it finds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from adapose.arrays import Bools, Floats
from adapose.model.card import Comparison, two_places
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
    model_names: list[str]
    """The model's, and the rival's if there is one."""
    seen_in_training: list[str]
    """The sessions that a model has learned from, wholly or in part."""
    not_held_out: list[str]
    """Of the people, rooms and actions that were to be held out, those that a model has learned from."""
    ghost_share: float | None
    """Of the frames labelled empty, the share that got a pose. None if there are none."""
    inside_share: float | None
    """Of the labelled joints that got a pose, the share within its radius. The model promises 0.9."""
    cautions: list[str]
    """All that makes these scores hard to trust, such as a leak, a changed room or a slow session."""

    @property
    def has_leak(self) -> bool:
        return bool(self.seen_in_training or self.not_held_out)

    @property
    def verdict(self) -> str:
        """Whether the model beats the baselines; and whether it beats the rival."""
        sentences = [self.warning or "The model beats both baselines."]
        if self.rival:
            names, errors = self.model_names, [two_places(each.penalised_error) for each in (self.model, self.rival)]
            relation = (
                "as good as" if errors[0] == errors[1] else "WORSE than" if self.is_rival_better else "better than"
            )
            sentences.append(
                f"{names[0]} is {relation} {names[1]}: its error is {errors[0]} against {errors[1]}, with a penalty "
                "for each frame without a pose."
            )
        if self.has_leak:
            sentences.append("But test data has leaked into training, so this CANNOT be trusted.")
        return " ".join(sentences)
