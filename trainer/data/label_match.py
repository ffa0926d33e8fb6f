"""Whether labels belong to their CSI: when the labelled body moves faster, the CSI must change faster.

Held-back blocks cannot show this. The labels around a block give away where somebody stands, so a model beats its
controls there even if it has only memorised the labels of another recording.
"""

import numpy as np

from adapose.arrays import Floats, smoothed
from adapose.frontend import FrontEndSpec
from adapose.model.card import LabelMatch
from adapose.trainer.data.dataset import Dataset

_MIN_Z_SCORE = 4.0  # one in 628 pairs of unrelated recordings reached it; simulated minutes with true labels give 6
_LEAST_TRUE_CORRELATION = 0.4  # real walks give about 0.5, and two simulators 0.4 to 0.8
_WINDOW_STEPS, _MAX_WINDOWS, _MAX_FEATURES = 1024, 20, 144
_SPEED_STEPS, _MIN_SPEEDS = 4, 250
_SMOOTHING_STEPS, _TREND_STEPS = 1.5, 30
_NEAR_STEPS, _FAR_STEPS = 6, 64  # a camera's delay may be unknown; movements seconds apart are unrelated


def label_match(data: Dataset, spec: FrontEndSpec) -> LabelMatch:
    """Whether the labels' motion shows in the CSI. It is unknown for labels that are few, sparse or monotonous."""
    speed, change = _motion(data, spec)
    if len(speed) < _MIN_SPEEDS:
        return "unknown"
    correlation, chance = correlation_and_chance(speed, change)
    if correlation > _MIN_Z_SCORE * chance:
        return "shown"
    return "contradicted" if correlation + 2 * chance < _LEAST_TRUE_CORRELATION else "unknown"


def correlation_and_chance(speed: Floats, change: Floats) -> tuple[float, float]:
    """The two series' highest correlation near zero lag, and the standard deviation of that at distant lags."""
    ours, theirs = _band_passed(speed), _band_passed(change)
    by_lag = np.fft.irfft(np.fft.rfft(ours).conj() * np.fft.rfft(theirs), len(ours))
    by_lag /= max(float(np.linalg.norm(ours) * np.linalg.norm(theirs)), 1e-9)
    near, far = by_lag[np.arange(-_NEAR_STEPS, _NEAR_STEPS + 1)], by_lag[_FAR_STEPS:-_FAR_STEPS]
    return float(near.max()), float(far.std())


def _motion(data: Dataset, spec: FrontEndSpec) -> tuple[Floats, Floats]:
    """The joints' mean speed, and how fast the CSI changes, for up to ten minutes of the steps that have both."""
    windows = np.unique(np.flatnonzero(data.has_pose) // _WINDOW_STEPS)
    size = next(iter(spec.feature_set().groups.values()))  # the first group describes the channel as it is now
    columns = np.linspace(0, size - 1, min(size, _MAX_FEATURES), dtype=int)
    speeds: list[Floats] = [np.empty(0)]
    changes: list[Floats] = [np.empty(0)]
    for window in windows[:: len(windows) // _MAX_WINDOWS + 1]:
        (rows,) = data.read([window * _WINDOW_STEPS], _WINDOW_STEPS + _SPEED_STEPS)
        keypoints, features = rows["keypoints"], rows["features"][:, columns].astype(np.float32)
        speed = _mean_of_known(np.linalg.norm(keypoints[_SPEED_STEPS:] - keypoints[:-_SPEED_STEPS], axis=-1))
        # With sparse labels, the few steps that have a speed are too far apart to be compared.
        if np.isfinite(speed).sum() >= np.isfinite(keypoints).any(axis=(1, 2)).sum() / 2:
            steps = np.diff(features, axis=0)[_SPEED_STEPS // 2 :][:_WINDOW_STEPS]
            changes.append(_mean_of_known(abs(steps) / np.nanstd(features, axis=0).clip(1e-6)))
            speeds.append(speed)
    speed, change = np.concatenate(speeds), np.concatenate(changes)
    is_known = np.isfinite(speed + change)
    return speed[is_known], change[is_known]


def _mean_of_known(rows: Floats) -> Floats:
    counts = np.isfinite(rows).sum(axis=1)
    return np.where(counts, np.nansum(rows, axis=1) / counts.clip(1), np.nan)


def _band_passed(level: Floats) -> Floats:
    """On a logarithmic scale, so that a walk does not drown out a wave."""
    values = np.log(level + 0.3 * level.mean() + 1e-9)
    return smoothed(values, _SMOOTHING_STEPS) - smoothed(values, _TREND_STEPS)
