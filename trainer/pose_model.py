"""A network in one room's units."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from adapose.arrays import Floats
from adapose.frontend.resampling import resample
from adapose.model.card import Comparison
from adapose.model.predictor import REGION_SHARE, steps_per_call, without_ghosts
from adapose.skeleton import JOINT_COUNT, Points
from adapose.trainer.data.dataset import Part
from adapose.trainer.data.scaling import InputScaling, View, strangeness
from adapose.trainer.data.splits import Split
from adapose.trainer.networks import Network
from adapose.trainer.scoring.metrics import compare, radii_missed_by

# The radius of a joint's region over its learned spread, until held-back labels say better.
RADIUS_PER_SPREAD, RADIUS_PER_SPREAD_UNLABELLED = 5.0, 7.5


class TestFrames(NamedTuple):
    poses: Floats
    radii: Floats
    labels: Floats


class PoseModel(nn.Module):
    """The front end's features [steps, features] in; poses and their radii in pixels, presence and strangeness out."""

    def __init__(self, network: Network, inputs: InputScaling, view: View, mean_pose: Points) -> None:
        super().__init__()
        self.network, self.inputs, self.view, self.mean_pose = network, inputs, view, mean_pose
        self.radius_per_spread = RADIUS_PER_SPREAD

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        features = self.inputs.standardise(features)
        embedding = self.network.extract(features[None])
        estimate = self.network.head(embedding)
        return (
            self.view.in_pixels(estimate.pose[0].cpu()),
            self.network.log_spread(embedding)[0].cpu().exp() * self.radius_per_spread * self.view.torso_px,
            estimate.presence_logit[0].cpu().sigmoid(),
            strangeness(features[self.network.context_steps - 1 :], self.network.fingerprint_size).cpu(),
        )

    def compare(self, frames: TestFrames) -> Comparison | None:
        return compare(frames.poses, frames.labels, np.array(self.mean_pose))

    def fit_radii(self, frames: TestFrames, widening: float) -> None:
        """Scales them all by one factor, so that the promised share of these held-back joints lies inside.

        `widening` allows for how much easier they are than another person on another day.
        """
        ratios = radii_missed_by(frames.poses, frames.labels, frames.radii)
        if np.isfinite(ratios).any():
            self.radius_per_spread *= widening * float(np.nanquantile(ratios, REGION_SHARE))

    def test_frames(self, split: Split, device: torch.device, *, heeds_presence: bool = True) -> TestFrames:
        """Paired as `evaluate` would pair them, for the camera's frames nearest to the test's steps."""
        pairs: list[tuple[Floats, Floats]] = [(np.empty((0, JOINT_COUNT, 3)), np.empty((0, JOINT_COUNT, 2)))]
        self.eval().to(device)
        for part in split.training.parts:
            if split.is_test[part.steps].any() and (labels := part.session.labels()):
                nearest = ((part.time_ns[:-1] + part.time_ns[1:]) // 2).searchsorted(labels.time_ns)
                is_test = split.is_test[part.steps][nearest] & (labels.time_ns <= part.time_ns[-1])
                circles = self._circles(split, part, device, heeds_presence)
                pairs.append((resample(part.time_ns, circles, labels.time_ns[is_test]), labels.keypoints[is_test]))
        self.cpu()
        circles, truth = map(np.concatenate, zip(*pairs, strict=True))
        return TestFrames(circles[..., :2], circles[..., 2], truth)

    @torch.no_grad()
    def _circles(self, split: Split, part: Part, device: torch.device, heeds_presence: bool) -> Floats:
        """Each joint's x, y and radius, for each step of the session; NaN far from the test's."""
        history, count = self.network.context_steps - 1, steps_per_call(self.network.context_steps)
        circles = np.full((len(part.time_ns), JOINT_COUNT, 3), np.nan, np.float32)
        for first in range(part.steps.start, part.steps.stop, count):
            if split.is_test[max(first - 1, 0) : first + count + 1].any():
                (rows,) = split.training.read([first - history], history + min(count, part.steps.stop - first))
                keypoints, radii, presence, _ = self(torch.from_numpy(rows["features"].copy()).to(device))
                shown = np.dstack([keypoints, radii])
                shown[np.isnan(rows["features"][history:, -1])] = np.nan
                circles[first - part.steps.start :][:count] = (
                    without_ghosts(shown, presence.numpy()) if heeds_presence else shown
                )
        return circles
