"""The default network: causal convolutions over two seconds, with position and posture kept apart."""

import torch
from torch import Tensor, nn

from adapose.frontend.motion import MotionFeatures
from adapose.packets import CsiShape
from adapose.skeleton import JOINT_COUNT, hip_centre
from adapose.trainer.data.clips import Clips
from adapose.trainer.networks.base import Estimate, Network
from adapose.trainer.networks.losses import presence_loss, squared_error
from adapose.trainer.networks.recipes import ClipRecipe

POSTURE_WEIGHT = 4.0
_PLACE_WIDTH, _POSTURE_WIDTH = 48, 64
_DILATIONS = (1, 2, 4, 8, 16)
_SMOOTHED_STEPS = 4
_INPUT_NOISE, _CLIP_OFFSET = 0.2, 0.2
_RSSI_DROPOUT = 0.2


class Compact(Network):
    """With one head, the easy gain from position swamps the limbs, and the result is a stiff figure sliding about.

    So posture has its own branch, which sees only the motion features and cannot memorise places.
    """

    feature_set = "motion"
    context_steps = 2 * sum(_DILATIONS) + _SMOOTHED_STEPS
    recipe = ClipRecipe()

    def __init__(self, shape: CsiShape) -> None:
        super().__init__(shape)
        groups = MotionFeatures(shape).groups
        self._rssi_count, self._motion_count = groups["rssi"], groups["motion"]
        self.place = _Branch(sum(groups.values()), _PLACE_WIDTH)
        self.posture = _Branch(self._motion_count, _POSTURE_WIDTH)
        self.embedding_channels, self.head = _PLACE_WIDTH + _POSTURE_WIDTH, _Head()

    def extract(self, features: Tensor) -> Tensor:
        is_known = ~features.isnan()
        features = torch.where(is_known, self._disturbed(features) if self.training else features, 0).clamp(-6, 6)
        is_measured = is_known[..., -1:].float()
        place = self.place(features, is_measured)
        return torch.cat([place, self.posture(features[..., -self._motion_count :], is_measured)], dim=-1)

    def loss(self, estimate: Estimate, clips: Clips) -> Tensor:
        hips, true_hips = hip_centre(estimate.pose), hip_centre(clips.keypoints)
        posture = squared_error(
            estimate.pose - hips, clips.keypoints - true_hips, clips.scores.nan_to_num().clamp(0, 1)
        )
        presence = presence_loss(estimate.presence_logit, clips.presence)
        return squared_error(hips, true_hips) + POSTURE_WEIGHT * posture + presence

    def _disturbed(self, features: Tensor) -> Tensor:
        offset = _CLIP_OFFSET * torch.randn_like(features[:, :1])
        features = features + offset + _INPUT_NOISE * torch.randn_like(features)
        features[..., : self._rssi_count] *= torch.rand_like(features[:, :1, :1]) > _RSSI_DROPOUT
        return features


class _Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.hips, self.presence = nn.Linear(_PLACE_WIDTH, 2), nn.Linear(_PLACE_WIDTH, 1)
        self.limbs = nn.Linear(_POSTURE_WIDTH, JOINT_COUNT * 2)

    def forward(self, embedding: Tensor) -> Estimate:
        place, posture = embedding[..., :_PLACE_WIDTH], embedding[..., _PLACE_WIDTH:]
        limbs = self.limbs(posture).unflatten(-1, (JOINT_COUNT, 2))
        pose = self.hips(place).unsqueeze(-2) + limbs - hip_centre(limbs)
        return Estimate(pose, self.presence(place).squeeze(-1), pose)


class _Branch(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.entry = nn.Linear(inputs + 1, width)
        self.layers = nn.ModuleList(nn.Linear(3 * width, width) for _ in _DILATIONS)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in _DILATIONS)

    def forward(self, features: Tensor, is_measured: Tensor) -> Tensor:
        hidden: Tensor = nn.functional.gelu(self.entry(torch.cat([features, is_measured], dim=-1)))
        for dilation, layer, norm in zip(_DILATIONS, self.layers, self.norms, strict=True):
            # A convolution of three taps, as a matrix product: on a CPU that is faster than Conv1d at this size.
            normed = norm(hidden)
            taps = normed[:, : -2 * dilation], normed[:, dilation:-dilation], normed[:, 2 * dilation :]
            hidden = hidden[:, 2 * dilation :] + nn.functional.gelu(layer(torch.cat(taps, dim=-1)))
        # Smoothing inside the network: it learns to lead, so the poses are steady without lagging.
        ends = [*range(1 - _SMOOTHED_STEPS, 0), None]
        return torch.stack([hidden[:, start:end] for start, end in enumerate(ends)]).mean(dim=0)
