"""Whether an adaptation helped."""

from typing import NamedTuple

import numpy as np
import torch

from adapose.arrays import Floats
from adapose.model.card import Comparison
from adapose.trainer.data.splits import Split
from adapose.trainer.pose_model import PoseModel
from adapose.trainer.scoring.metrics import can_be_scored, compare, joint_errors

_WORST_TORSOS = 2
_NEIGHBOURS_WIDENING = 0.6  # where every frame is labelled, those beside a held-back one give it away


class Verdict(NamedTuple):
    did_harm: bool
    comparison: Comparison | None
    """With the better model first. None if no labels were held back."""


def judge(before: PoseModel, after: PoseModel, split: Split, zoom: Floats, device: torch.device) -> Verdict:
    """Also fits the new model's radii. `zoom` takes the old model's pixels to the new camera's."""
    new, _, labels = frames = after.test_frames(split, device)
    labelled_share = float(split.training.has_pose.sum() / split.training.is_measured.sum())
    after.fit_radii(frames, widening=1 + _NEIGHBOURS_WIDENING * labelled_share)
    old, is_scored = before.test_frames(split, device).poses * zoom, can_be_scored(labels)
    if not is_scored.any():
        return Verdict(False, None)
    # A missing pose counts as the worst, so that neither wins by giving none.
    old_error, new_error = (
        np.nanmean(joint_errors(poses[is_scored], labels[is_scored]).clip(max=_WORST_TORSOS)) for poses in (old, new)
    )
    if old_error < new_error:
        return Verdict(True, compare(old, labels, np.array(before.mean_pose) * zoom, rival=new))
    return Verdict(False, after.compare(frames, rival=old))
