"""Between one room's units and the network's.

The network sees standardised features and gives poses in torso lengths. So each room has its own input statistics, and
each camera view its own output transform.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from adapose.arrays import Floats
from adapose.errors import AdaposeError
from adapose.skeleton import hip_centre, torso_length
from adapose.trainer.series import Series


@dataclass(frozen=True)
class InputScaling:
    mean: Floats
    gain: Floats
    """Zero for a feature that never varied: the network learns nothing about it, so it must never see it."""

    @classmethod
    def fit(cls, series: Series) -> Self:
        known = np.isfinite(series.features)
        counts = known.sum(axis=0).clip(1)
        mean = series.features.sum(axis=0, where=known, dtype=np.float64) / counts
        spread = np.sqrt(np.square(series.features - mean).sum(axis=0, where=known) / counts)
        gain = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-5)
        return cls(mean.astype(np.float32), gain.astype(np.float32))


@dataclass(frozen=True)
class View:
    origin_px: Floats
    torso_px: Floats

    @classmethod
    def fit(cls, series: Series) -> Self:
        poses = series.keypoints[np.isfinite(torso_length(series.keypoints) + hip_centre(series.keypoints)[:, 0, 0])]
        if not len(poses) or not np.median(torso_length(poses)) > 0:
            raise AdaposeError("No label shows both hips and the right shoulder. Film the whole body.")
        return cls(hip_centre(poses).mean(axis=(0, 1)), np.median(torso_length(poses), keepdims=True))


def standardise(series: Series, inputs: InputScaling, view: View) -> Series:
    features = (series.features - inputs.mean) * inputs.gain
    return replace(series, features=features, keypoints=(series.keypoints - view.origin_px) / view.torso_px)
