"""Random clips of a series, as batches."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from adapose.arrays import Bools
from adapose.trainer.series import Series

SCORED_STEPS = 64
_COLD_START_SHARE = 0.15


class Clips(NamedTuple):
    features: Tensor
    """[clips, context + steps, features]. The rest have no context."""
    keypoints: Tensor
    scores: Tensor
    presence: Tensor
    is_measured: Tensor


class ClipSampler:
    def __init__(self, series: Series, around: Bools, context_steps: int, rng: np.random.Generator) -> None:
        """Every clip holds a step where `around` is true, so a few scattered labels are seen in every batch."""
        self._series, self._history, self._rng = series, context_steps - 1, rng
        self._anchors, self._is_measured = np.flatnonzero(around), series.is_measured

    def draw(self, count: int) -> Clips:
        series, history, rng = self._series, self._history, self._rng
        length = min(SCORED_STEPS, len(series) - history)
        first = (rng.choice(self._anchors, count) - rng.integers(length, size=count)).clip(
            history, len(series) - length
        )
        features = series.features[first[:, None] + np.arange(-history, length)]
        steps = first[:, None] + np.arange(length)
        # Some clips lose the start of their context, as a stream does when it begins or resumes.
        forgotten = rng.integers(history + 1, size=count) * (rng.random(count) < _COLD_START_SHARE)
        features[np.arange(history + length) < forgotten[:, None]] = np.nan
        arrays = (
            features,
            series.keypoints[steps],
            series.scores[steps],
            series.presence[steps],
            self._is_measured[steps],
        )
        return Clips(*map(torch.from_numpy, arrays))
