"""A network in one room's units."""

import numpy as np
import torch
from torch import Tensor, nn

from adapose.arrays import Floats
from adapose.model.card import Comparison
from adapose.model.predictor import steps_per_call, without_ghosts
from adapose.skeleton import JOINT_COUNT
from adapose.trainer.data.dataset import Part
from adapose.trainer.data.scaling import InputScaling, View
from adapose.trainer.data.splits import Split
from adapose.trainer.networks import Network
from adapose.trainer.resampling import resample
from adapose.trainer.scoring.metrics import Pose, compare


class PoseModel(nn.Module):
    """The front end's features [steps, features] in, pixels out."""

    def __init__(self, network: Network, inputs: InputScaling, view: View, mean_pose: Pose) -> None:
        super().__init__()
        self.network, self.inputs, self.view, self.mean_pose = network, inputs, view, mean_pose

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        estimate = self.network(self.inputs.standardise(features)[None])
        return self.view.in_pixels(estimate.pose[0].cpu()), estimate.presence_logit[0].cpu().sigmoid()

    def score(self, split: Split, device: torch.device, *, heeds_presence: bool = True) -> Comparison | None:
        return compare(*self.test_frames(split, device, heeds_presence=heeds_presence), np.array(self.mean_pose))

    def test_frames(self, split: Split, device: torch.device, *, heeds_presence: bool = True) -> tuple[Floats, Floats]:
        """Poses and labels as `evaluate` would pair them, for the camera's frames nearest to the test's steps."""
        pairs: list[tuple[Floats, Floats]] = [(np.empty((0, JOINT_COUNT, 2)),) * 2]
        self.eval().to(device)
        for part in split.training.parts:
            if split.is_test[part.steps].any() and (labels := part.session.labels()):
                nearest = ((part.time_ns[:-1] + part.time_ns[1:]) // 2).searchsorted(labels.time_ns)
                is_test = split.is_test[part.steps][nearest] & (labels.time_ns <= part.time_ns[-1])
                poses = self._poses(split, part, device, heeds_presence)
                pairs.append((resample(part.time_ns, poses, labels.time_ns[is_test]), labels.keypoints[is_test]))
        self.cpu()
        predicted, truth = map(np.concatenate, zip(*pairs, strict=True))
        return predicted, truth

    @torch.no_grad()
    def _poses(self, split: Split, part: Part, device: torch.device, heeds_presence: bool) -> Floats:
        """For each step of the session; NaN far from the test's."""
        history, count = self.network.context_steps - 1, steps_per_call(self.network.context_steps)
        poses = np.full((len(part.time_ns), JOINT_COUNT, 2), np.nan, np.float32)
        for first in range(part.steps.start, part.steps.stop, count):
            if split.is_test[max(first - 1, 0) : first + count + 1].any():
                features = split.training.read([first - history], history + min(count, part.steps.stop - first))[0][
                    "features"
                ]
                keypoints, presence = self(torch.from_numpy(features.copy()).to(device))
                shown = without_ghosts(keypoints.numpy(), presence.numpy()) if heeds_presence else keypoints.numpy()
                shown[np.isnan(features[history:, -1])] = np.nan
                poses[first - part.steps.start :][:count] = shown
        return poses
