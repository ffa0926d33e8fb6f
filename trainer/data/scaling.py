"""Between one room's units and the network's.

The network sees standardised features and gives poses in torso lengths. So a room has its input statistics, and each
camera view its own output transform.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from adapose.arrays import Array, Floats, Ints
from adapose.errors import AdaposeError
from adapose.skeleton import ImageSize, Points, hip_centre, torso_length
from adapose.trainer.data.dataset import Dataset, Part

WHITENING_FLOOR = 0.02  # no direction is amplified more than sevenfold
_STRANGE_VARIANCE = 12.0  # the room's own fingerprints have 1 at most, on average
OTHER_ROOM_STRANGENESS = 0.5  # where the network starts to distrust a fingerprint
_LEAST_SPREAD = 1e-5


@dataclass(frozen=True)
class InputScaling:
    mean: Tensor
    gain: Tensor
    """Zero for a feature that never varied: the network learns nothing about it, so it must never see it."""
    whitening: Tensor
    """For the fingerprint. Most of its variance is the echo's speckle, which buries the shadows that show the place."""
    room_code: Tensor = field(default_factory=lambda: torch.zeros(0))
    """Added to the whitened fingerprint, so that one network can tell its rooms apart. Empty for the first room."""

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
        return replace(self, whitening=torch.zeros(size, size), room_code=torch.zeros(0))

    def with_room_code(self, room_number: int) -> Self:
        signs = np.random.default_rng(room_number).choice([-1, 1], len(self.whitening) if room_number else 0)
        return replace(self, room_code=torch.tensor(signs, dtype=torch.float32))

    def for_network(self, features: Tensor) -> Tensor:
        return self.coded(self.standardise(features))

    def coded(self, standardised: Tensor) -> Tensor:
        if not (size := len(self.room_code)):
            return standardised
        fingerprint = standardised[..., :size] + self.room_code.to(standardised.device)
        return torch.cat([fingerprint, standardised[..., size:]], dim=-1)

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


@dataclass(frozen=True, eq=False)
class Room:
    """One room and camera view: what takes its data to the network's units, and the network's poses back."""

    inputs: InputScaling
    view: View
    image_size: ImageSize
    mean_pose: Points


_UNSCALED = Room(
    InputScaling(torch.zeros(1), torch.ones(1), torch.zeros(0, 0)),
    View(torch.zeros(1), torch.ones(1)),
    ImageSize(1, 1),
    mean_pose=[],
)


@dataclass(frozen=True)
class Domain:
    """The source or the target of learning: a data set, and the room of each of its steps."""

    data: Dataset
    rooms: Sequence[Room]
    room_numbers: Ints

    @classmethod
    def of(cls, data: Dataset, rooms: Sequence[Room], data_by_room: Sequence[Dataset]) -> Self:
        numbers = np.zeros(len(data), np.uint16)
        for number, own in enumerate(data_by_room):
            for part in data.parts:
                if own.is_measured[part.steps].any():
                    numbers[part.steps] = number
        return cls(data, rooms, numbers)

    @classmethod
    def unscaled(cls, rows: Array) -> Self:
        """For rows that are in the network's units already."""
        return cls(Dataset.of(rows), [_UNSCALED], np.zeros(len(rows), np.uint16))

    def room_of(self, part: Part) -> Room:
        return self.rooms[int(self.room_numbers[part.steps.start])]

    def features(self, features: Tensor, steps: Ints) -> Tensor:
        """The features of these steps, [*steps.shape, features], in the network's units."""
        return self._by_room(lambda room, values: room.inputs.for_network(values), features, steps)

    def keypoints(self, keypoints: Tensor, steps: Ints) -> Tensor:
        """The labels of these steps, [*steps.shape, 17, 2], in torsos."""
        return self._by_room(lambda room, values: room.view.in_torsos(values), keypoints, steps)

    def _by_room(self, convert: Callable[[Room, Tensor], Tensor], values: Tensor, steps: Ints) -> Tensor:
        if len(self.rooms) == 1:
            return convert(self.rooms[0], values)
        numbers = self.room_numbers[steps.clip(0, len(self.data) - 1)]
        converted = torch.empty_like(values, dtype=torch.float32)
        for number in np.unique(numbers):
            is_own = torch.from_numpy(numbers == number).to(values.device)
            converted[is_own] = convert(self.rooms[number], values[is_own])
        return converted
