"""Between one room's units and the network's.

The network sees standardised features and gives poses in torso lengths. So a room has its input statistics, and each
camera view its own output transform.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from adapose.arrays import Floats
from adapose.errors import AdaposeError
from adapose.skeleton import hip_centre, torso_length
from adapose.trainer.data.dataset import Dataset

WHITENING_FLOOR = 0.02  # no direction is amplified more than sevenfold
_STRANGE_VARIANCE = 12.0  # the room's own fingerprints have 1 at most, on average
_LEAST_SPREAD = 1e-5


@dataclass(frozen=True)
class InputScaling:
    mean: Tensor
    gain: Tensor
    """Zero for a feature that never varied: the network learns nothing about it, so it must never see it."""
    whitening: Tensor
    """For the fingerprint. Most of its variance is the echo's speckle, which buries the shadows that show the place."""

    @classmethod
    def fit(cls, data: Dataset, fingerprint_size: int) -> Self:
        moments = products = torch.zeros((), dtype=torch.float64)
        for rows in data.chunks(data.is_measured):
            features = torch.from_numpy(rows["features"].copy()).double()
            moments = moments + torch.stack([(~features.isnan()).sum(0), features.nansum(0), (features**2).nansum(0)])
            products = products + features[:, :fingerprint_size].T @ features[:, :fingerprint_size]
        mean, mean_square = moments[1:] / moments[0].clamp(min=1)
        spread = (mean_square - mean**2).clamp(min=0).sqrt()
        gain = torch.where(spread > _LEAST_SPREAD, 1 / spread, 0)

        centre, scale = mean[:fingerprint_size], gain[:fingerprint_size]
        correlation = (products / data.is_measured.sum() - centre.outer(centre)) * scale.outer(scale)
        variances, directions = torch.linalg.eigh(correlation)
        whitening = directions / (variances.clamp(min=0) + WHITENING_FLOOR).sqrt() @ directions.T
        return cls(mean.float(), gain.float(), whitening.float())

    def without_fingerprint(self, size: int) -> Self:
        return replace(self, whitening=torch.zeros(size, size))

    def standardise(self, features: Tensor) -> Tensor:
        features = (features - self.mean.to(features.device)) * self.gain.to(features.device)
        if not (size := len(self.whitening)):
            return features
        return torch.cat([features[..., :size] @ self.whitening.to(features.device), features[..., size:]], dim=-1)


def strangeness(standardised: Tensor, fingerprint_size: int) -> Tensor:
    """For each step: above 1 where its fingerprint cannot be from the room that the scaling was fitted to."""
    return standardised[..., :fingerprint_size].square().sum(dim=-1) / (_STRANGE_VARIANCE * max(1, fingerprint_size))


@dataclass(frozen=True)
class View:
    origin_px: Tensor
    torso_px: Tensor

    @classmethod
    def fit(cls, poses: Floats) -> Self:
        poses = poses[np.isfinite(torso_length(poses) + hip_centre(poses)[:, 0, 0])]
        if not len(poses) or not np.median(torso_length(poses)) > 0:
            raise AdaposeError("No label shows both hips and the right shoulder. Film the whole body.")
        origin_px, torso_px = hip_centre(poses).mean(axis=(0, 1)), np.median(torso_length(poses), keepdims=True)
        return cls(torch.from_numpy(origin_px), torch.from_numpy(torso_px))

    def in_torsos(self, keypoints: Tensor) -> Tensor:
        return (keypoints - self.origin_px) / self.torso_px

    def in_pixels(self, poses: Tensor) -> Tensor:
        return poses * self.torso_px + self.origin_px


class Room(NamedTuple):
    """One room's data, with what takes it to the network's units."""

    data: Dataset
    inputs: InputScaling = InputScaling(torch.zeros(1), torch.ones(1), torch.zeros(0, 0))
    view: View = View(torch.zeros(1), torch.ones(1))
