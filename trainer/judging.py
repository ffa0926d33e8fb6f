"""Whether an adaptation helped."""

from typing import NamedTuple

import numpy as np

from adapose.arrays import Floats
from adapose.model.card import Comparison
from adapose.trainer.scoring.metrics import can_be_scored, compare, joint_errors

_WORST_TORSOS = 2


class Contender(NamedTuple):
    """In the pixels of the labels."""

    poses: Floats
    constant_pose: Floats


class Verdict(NamedTuple):
    did_harm: bool
    comparison: Comparison | None
    """With the better model first. None if no labels were held back."""


def judge(before: Contender, after: Contender, labels: Floats) -> Verdict:
    if not (is_scored := can_be_scored(labels)).any():
        return Verdict(False, None)
    # A missing pose counts as the worst, so that neither wins by giving none.
    old_error, new_error = (
        np.nanmean(joint_errors(each.poses[is_scored], labels[is_scored]).clip(max=_WORST_TORSOS))
        for each in (before, after)
    )
    winner, loser = (before, after) if old_error < new_error else (after, before)
    return Verdict(winner is before, compare(winner.poses, labels, winner.constant_pose, rival=loser.poses))
