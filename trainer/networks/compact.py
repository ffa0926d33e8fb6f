"""The default network: causal convolutions over two seconds, with position and posture kept apart."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from adapose.frontend.motion import MotionFeatures
from adapose.packets import CsiShape
from adapose.skeleton import JOINT_COUNT, hip_centre
from adapose.trainer.data.clips import Clips
from adapose.trainer.data.scaling import strangeness
from adapose.trainer.networks.base import Estimate, Network
from adapose.trainer.networks.losses import presence_loss, squared_error
from adapose.trainer.networks.recipes import ClipRecipe

POSTURE_WEIGHT, MOVEMENT_WEIGHT = 4.0, 2.0
_PLACE_WIDTH, _POSTURE_WIDTH = 48, 64
_DILATIONS = (1, 2, 4, 8, 16)
_SMOOTHED_STEPS = 4
_PLACE_HINT = 0.3
# In standard deviations: for each step, and for a whole clip.
_NOISE = {"fingerprint": (0.35, 0.15), "rssi": (0.5, 0.2), "motion": (0.8, 0.3)}
_DROPOUT = 0.2


class Compact(Network):
    """With one head, the easy gain from position swamps the limbs, and the result is a stiff figure sliding about.

    So posture has its own branch, which sees the motion features and only a hint of the place. Some clips are learned
    without the fingerprint. That is how the network works in a room that it does not know.
    """

    feature_set = "motion"
    context_steps = 2 * sum(_DILATIONS) + _SMOOTHED_STEPS
    recipe = ClipRecipe()
    embedding_channels = _PLACE_WIDTH + _POSTURE_WIDTH

    def __init__(self, shape: CsiShape) -> None:
        super().__init__(shape)
        groups = MotionFeatures(shape).groups
        self.fingerprint_size, self._group_sizes = groups["fingerprint"], list(groups.values())
        self.place = _Branch(sum(self._group_sizes) + 1, _PLACE_WIDTH)
        self.posture = _Branch(groups["motion"] + 1 + _PLACE_WIDTH, _POSTURE_WIDTH)
        self.head = _Head()
        noise = [_NOISE[name] for name, size in groups.items() for _ in range(size)]
        self.noise = nn.Buffer(torch.tensor(noise).T.contiguous(), persistent=False)

    def extract(self, features: Tensor) -> Tensor:
        is_measured, features = features[..., -1:].isfinite().float(), features.nan_to_num()
        trust = rssi_trust = (2 - 2 * strangeness(features, self.fingerprint_size)).clamp(0, 1).unsqueeze(-1)
        if self.training:
            # The clips share each step's noise: they differ anyway, and drawing it all would be slow.
            features += self.noise[0] * torch.randn_like(features[:1])
            features += self.noise[1] * torch.randn_like(features[:, :1])
            trust, rssi_trust = _dropped(trust), _dropped(rssi_trust)
        fingerprint, rssi, motion = torch.split(features.clamp(-6, 6), self._group_sizes, dim=-1)
        place = self.place.enter([fingerprint * trust, rssi * rssi_trust, motion, is_measured])
        posture = self.posture.enter([motion, is_measured, _PLACE_HINT * place.detach()])
        embedding = torch.cat([self.place(place), self.posture(posture)], dim=-1).float()
        # Smoothing inside the network: it learns to lead, so the poses are steady without lagging.
        ends = [*range(1 - _SMOOTHED_STEPS, 0), None]
        return torch.stack([embedding[:, start:end] for start, end in enumerate(ends)]).mean(dim=0)

    def loss(self, estimate: Estimate, clips: Clips) -> Tensor:
        pose, truth = estimate.pose, clips.keypoints
        hips, true_hips = hip_centre(pose), hip_centre(truth)
        posture = squared_error(pose - hips, truth - true_hips, clips.scores.nan_to_num().clamp(0, 1))
        movement = squared_error(*(each[:, _SMOOTHED_STEPS:] - each[:, :-_SMOOTHED_STEPS] for each in (pose, truth)))
        presence = presence_loss(estimate.presence_logit, clips.presence)
        return squared_error(hips, true_hips) + POSTURE_WEIGHT * posture + MOVEMENT_WEIGHT * movement + presence

    def hidden_weights(self) -> list[Tensor]:
        return [weight for branch in (self.place, self.posture) for weight in branch.parameters() if weight.ndim == 2]

    def forget_fingerprint(self) -> None:
        self.place.entry.weight.data[:, : self.fingerprint_size] = 0


def _dropped(features: Tensor) -> Tensor:
    return features * (torch.rand_like(features[:, :1, :1]) > _DROPOUT)


class _Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.hips, self.limbs = nn.Linear(_PLACE_WIDTH, 2), nn.Linear(_POSTURE_WIDTH, JOINT_COUNT * 2)
        self.presence = nn.Linear(_PLACE_WIDTH + _POSTURE_WIDTH, 1)

    def forward(self, embedding: Tensor) -> Estimate:
        place, posture = embedding[..., :_PLACE_WIDTH], embedding[..., _PLACE_WIDTH:]
        limbs = self.limbs(posture).unflatten(-1, (JOINT_COUNT, 2))
        pose = self.hips(place).unsqueeze(-2) + limbs - hip_centre(limbs)
        return Estimate(pose, self.presence(embedding).squeeze(-1), pose)


class _Branch(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.entry = nn.Linear(inputs, width)
        self.layers = nn.ModuleList(nn.Linear(3 * width, width) for _ in _DILATIONS)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in _DILATIONS)

    def enter(self, inputs: list[Tensor]) -> Tensor:
        return gelu(self.entry(torch.cat(inputs, dim=-1)))

    def forward(self, hidden: Tensor) -> Tensor:
        for dilation, layer, norm in zip(_DILATIONS, self.layers, self.norms, strict=True):
            # A convolution of three taps, as a matrix product: on a CPU that is faster than Conv1d at this size.
            normed = norm(hidden)
            taps = normed[:, : -2 * dilation], normed[:, dilation:-dilation], normed[:, 2 * dilation :]
            hidden = hidden[:, 2 * dilation :] + gelu(layer(torch.cat(taps, dim=-1)))
        return hidden
