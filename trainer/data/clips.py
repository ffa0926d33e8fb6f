"""Batches of clips, in the network's units."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from adapose.arrays import Bools, Ints
from adapose.trainer.data.scaling import Domain

_COLD_START_SHARE = 0.15


class Clips(NamedTuple):
    features: Tensor
    """[clips, context + steps, features]. The rest have no context."""
    keypoints: Tensor
    scores: Tensor
    presence: Tensor
    steps: Tensor
    """Their numbers in the data set."""


class ClipSampler:
    """Goes through the steps in shuffled passes, and cuts as many clips around each as `around` says.

    So a few scattered labels are seen in every batch. A clip depends only on its number, which lets a run resume
    and several processes share a batch.
    """

    def __init__(
        self, domain: Domain, around: Bools | Ints, clip_steps: int, context_steps: int, seed: tuple[int, ...]
    ) -> None:
        self._domain, self._clip_steps, self._history, self._seed = domain, clip_steps, context_steps - 1, seed
        self._anchors = np.flatnonzero(around).repeat(around[around > 0])
        self._plan = lru_cache(2)(self._plan_pass)

    def draw(self, numbers: range, device: torch.device) -> Clips:
        passes_and_places = (divmod(number, len(self._anchors)) for number in numbers)
        firsts, forgotten = np.transpose([self._plan(number)[place] for number, place in passes_and_places])
        steps = firsts[:, None] + np.arange(-self._history, self._clip_steps)
        rows = self._domain.data.read((firsts - self._history).tolist(), self._history + self._clip_steps)
        features = self._domain.features(torch.from_numpy(rows["features"].copy()).to(device), steps)
        for clip in np.flatnonzero(forgotten):
            features[clip, : forgotten[clip]] = torch.nan
        keypoints, scores, presence = (
            torch.from_numpy(rows[name][:, self._history :].copy()).float()
            for name in ("keypoints", "scores", "presence")
        )
        scored = steps[:, self._history :]
        labels = (part.to(device) for part in (self._domain.keypoints(keypoints, scored), scores, presence))
        return Clips._make([features, *labels, torch.from_numpy(scored)])

    def _plan_pass(self, number: int) -> Ints:
        """[anchors, 2]: each clip's first scored step, and how much of its context it loses, as a new stream does."""
        rng, count = np.random.default_rng([*self._seed, number]), len(self._anchors)
        firsts = rng.permutation(self._anchors) - rng.integers(self._clip_steps, size=count)
        forgotten = rng.integers(self._history + 1, size=count) * (rng.random(count) < _COLD_START_SHARE)
        return np.column_stack([firsts, forgotten])
