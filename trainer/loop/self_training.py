"""Learning from the steps of a new room that have no label."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from adapose.arrays import Floats
from adapose.skeleton import hip_centre
from adapose.trainer.data.clips import Clips
from adapose.trainer.data.scaling import Domain
from adapose.trainer.methods.base import Labelled
from adapose.trainer.networks import Network
from adapose.trainer.networks.losses import presence_loss, squared_error

TEACHER_WEIGHT, STAYING_WEIGHT = 1.0, 3.0
_TEACHER_MEMORY_UPDATES = 50
_LONGEST_STAY_STEPS, _STAY_WIDTH_TORSOS = 200, 0.3


class SelfTraining(nn.Module):
    """A teacher, which is a running mean of the network and sees no noise, labels every step."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.teacher = copy.deepcopy(network).requires_grad_(False)

    @torch.no_grad()
    def label(self, network: Network, clips: Clips) -> Clips:
        torch._foreach_lerp_(list(self.teacher.parameters()), list(network.parameters()), 1 / _TEACHER_MEMORY_UPDATES)
        estimate = self.teacher.eval()(clips.features)
        is_measured = clips.features[:, network.context_steps - 1 :, -1].isfinite()
        presence = torch.where(is_measured, estimate.presence_logit.float().sigmoid(), torch.nan)
        keypoints = torch.where((presence > 0.5)[..., None, None], estimate.pose.float(), torch.nan)
        return clips._replace(keypoints=keypoints, presence=presence)

    def forward(self, passes: list[Labelled], stays_x: Tensor, progress: float) -> dict[str, Tensor]:
        """`passes` are the new room's, and the last has the teacher's labels. It is trusted more as it learns."""
        taught, estimate = passes[-1].clips, passes[-1].estimate
        # Not the limbs: a teacher's are nearer to the mean than the truth is, so they would stiffen with every round.
        agreement = squared_error(hip_centre(estimate.pose), hip_centre(taught.keypoints))
        agreement += presence_loss(estimate.presence_logit, taught.presence)
        hips_x = hip_centre(torch.cat([each.estimate.pose for each in passes]))[..., 0]
        steps = torch.cat([each.clips.steps for each in passes]).clamp(0, len(stays_x) - 1)
        return {
            "teacher": TEACHER_WEIGHT * min(1, 2 * progress) * agreement,
            "staying": STAYING_WEIGHT * squared_error(hips_x, stays_x[steps, None].to(hips_x.device)),
        }


def staying_x(domain: Domain) -> Floats:
    """For each step, how far across the picture the hips are, in torsos; or NaN.

    Somebody who is labelled twice in one place within a few seconds has stayed there, whatever their limbs did.
    """
    data = domain.data
    x = np.full(len(data), np.nan, np.float32)
    if not data.has_pose.any():
        return x
    labelled = np.flatnonzero(data.has_pose)
    hips = np.concatenate([hip_centre(rows["keypoints"]) for rows in data.chunks(data.has_pose)])
    labelled_x = domain.keypoints(torch.from_numpy(hips), labelled)[:, 0, 0].numpy()
    breaks = np.cumsum(~data.is_measured | (data.has_label & ~data.has_pose))[labelled]
    is_stay = (np.diff(labelled) <= _LONGEST_STAY_STEPS) & (abs(np.diff(labelled_x)) <= _STAY_WIDTH_TORSOS)
    steps = labelled[0] + np.flatnonzero(np.repeat(is_stay & (np.diff(breaks) == 0), np.diff(labelled)))
    x[steps] = np.interp(steps, labelled, labelled_x)
    return x
