"""The default network: causal convolutions over two seconds, with position and posture kept apart."""

import torch
from torch import Tensor, nn

from adapose.skeleton import JOINT_COUNT, hip_centre
from adapose.trainer.networks.base import Estimate, Network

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

    def __init__(self, groups: dict[str, int]) -> None:
        super().__init__(groups)
        self._rssi_count, self._motion_count = groups["rssi"], groups["motion"]
        self.place = _Branch(sum(groups.values()), width=48)
        self.posture = _Branch(self._motion_count, width=64)
        self.hips, self.presence = nn.Linear(48, 2), nn.Linear(48, 1)
        self.limbs = nn.Linear(64, JOINT_COUNT * 2)

    def forward(self, features: Tensor) -> Estimate:
        is_known = ~features.isnan()
        features = torch.where(is_known, self._disturbed(features) if self.training else features, 0).clamp(-6, 6)
        is_measured = is_known[..., -1:].float()
        place = self.place(features, is_measured)
        posture = self.posture(features[..., -self._motion_count :], is_measured)
        limbs = self.limbs(posture).unflatten(-1, (JOINT_COUNT, 2))
        pose = self.hips(place).unsqueeze(-2) + limbs - hip_centre(limbs)
        return Estimate(torch.cat([place, posture], dim=-1), pose, self.presence(place).squeeze(-1))

    def _disturbed(self, features: Tensor) -> Tensor:
        offset = _CLIP_OFFSET * torch.randn_like(features[:, :1])
        features = features + offset + _INPUT_NOISE * torch.randn_like(features)
        features[..., : self._rssi_count] *= torch.rand_like(features[:, :1, :1]) > _RSSI_DROPOUT
        return features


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
