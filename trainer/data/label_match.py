"""Whether labels belong to their CSI: when the labelled body moves faster, the CSI must change faster.

Held-back blocks cannot show this. The labels around a block give away where somebody stands, so a model beats its
baselines there even if it has only memorised the labels of another recording.
"""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from adapose.arrays import Floats, any_known, smoothed
from adapose.frontend import FrontEndSpec
from adapose.model.card import LabelMatch
from adapose.skeleton import torso_length
from adapose.trainer.data.dataset import Dataset, Part

_MIN_Z_SCORE = 4.0  # one in 628 pairs of unrelated recordings reached it; simulated minutes with true labels give 6
_LEAST_TRUE_CORRELATION = 0.4  # real walks give about 0.5, and two simulators 0.4 to 0.8
_STEPS_TO_SHOW, _STEPS_TO_CONTRADICT = 250, 800  # true labels of a real 17 s walk have correlated by only 0.03
_LEAST_SPEED_RANGE_TORSOS = 0.05  # below it, the speed is only the labels' own noise
_WINDOW_STEPS, _WINDOWS_PER_SESSION, _MAX_FEATURES = 1024, 4, 144
_SPEED_STEPS, _SMOOTHING_STEPS, _TREND_STEPS = 4, 1.5, 30
_NEAR_STEPS, _FAR_STEPS = 6, 64  # a camera's delay may be unknown; movements seconds apart are unrelated

log = logging.getLogger(__name__)


class _Motion(NamedTuple):
    """For the steps that have both."""

    speed: Floats
    """The joints' mean shift over four steps, in torsos."""
    change: Floats
    """How far the CSI moves in one step, in standard deviations."""

    @classmethod
    def join(cls, parts: Sequence["_Motion"]) -> "_Motion":
        return cls(*map(np.concatenate, zip((np.empty(0), np.empty(0)), *parts, strict=True)))


def label_match(data: Dataset, spec: FrontEndSpec) -> LabelMatch:
    """Whether the labels' motion shows in the CSI. It is unknown for labels that are few, sparse or monotonous.

    Each session is judged alone too, so that good ones cannot hide a bad one.
    """
    channel_features = next(iter(spec.feature_set().groups.values()))  # the first group: the channel as it is now
    columns = np.linspace(0, channel_features - 1, min(channel_features, _MAX_FEATURES), dtype=int).tolist()
    motions = {part.session.path: _motion(data, part, columns) for part in data.parts}
    unrelated = [path for path, motion in motions.items() if _judged(motion) == "contradicted"]
    for path in unrelated:
        log.warning("The labels of %s do not move with its CSI.", path)
    return "contradicted" if unrelated else _judged(_Motion.join(list(motions.values())))


def _judged(motion: _Motion) -> LabelMatch:
    if len(motion.speed) < _STEPS_TO_SHOW:
        return "unknown"
    correlation, chance = _correlation_and_chance(motion)
    if correlation > _MIN_Z_SCORE * chance:
        return "shown"
    speed_range = np.ptp(np.percentile(smoothed(motion.speed, _SMOOTHING_STEPS), [5, 95]))
    would_show = len(motion.speed) >= _STEPS_TO_CONTRADICT and speed_range > _LEAST_SPEED_RANGE_TORSOS
    return "contradicted" if would_show and correlation + 2 * chance < _LEAST_TRUE_CORRELATION else "unknown"


def _correlation_and_chance(motion: _Motion) -> tuple[float, float]:
    """The two series' highest correlation near zero lag, and the standard deviation of that at distant lags."""
    speed, change = map(_band_passed, motion)
    by_lag = np.fft.irfft(np.fft.rfft(speed).conj() * np.fft.rfft(change), len(speed))
    by_lag /= max(float(np.linalg.norm(speed) * np.linalg.norm(change)), 1e-9)
    near, far = by_lag[np.arange(-_NEAR_STEPS, _NEAR_STEPS + 1)], by_lag[_FAR_STEPS:-_FAR_STEPS]
    return float(near.max()), float(far.std())


def _motion(data: Dataset, part: Part, columns: list[int]) -> _Motion:
    """Of up to two minutes that are spread over the session's poses."""
    windows, pieces = np.unique(np.flatnonzero(data.has_pose[part.steps]) // _WINDOW_STEPS), []
    for window in windows[:: max(1, -(-len(windows) // _WINDOWS_PER_SESSION))]:
        first = part.steps.start + window * _WINDOW_STEPS
        (rows,) = data.read([first], min(_WINDOW_STEPS + _SPEED_STEPS, part.steps.stop - first))
        keypoints, features = rows["keypoints"], rows["features"][:, columns].astype(np.float32)
        speed = _mean_of_known(np.linalg.norm(keypoints[_SPEED_STEPS:] - keypoints[:-_SPEED_STEPS], axis=-1))
        torsos = torso_length(keypoints)
        # With sparse labels, the few steps that have a speed are too far apart to be compared.
        if np.isfinite(speed).sum() > any_known(keypoints).sum() / 2 and (torsos > 0).any():
            steps = np.diff(features, axis=0)[_SPEED_STEPS // 2 :][: len(speed)]
            change = _mean_of_known(abs(steps) / np.nanstd(features, axis=0).clip(1e-6))
            is_known = np.isfinite(speed + change)
            pieces.append(_Motion(speed[is_known] / np.median(torsos[torsos > 0]), change[is_known]))
    return _Motion.join(pieces)


def _mean_of_known(rows: Floats) -> Floats:
    counts = np.isfinite(rows).sum(axis=1)
    return np.where(counts, np.nansum(rows, axis=1) / counts.clip(1), np.nan)


def _band_passed(level: Floats) -> Floats:
    """On a logarithmic scale, so that a walk does not drown out a wave."""
    values = np.log(level + 0.3 * level.mean() + 1e-9)
    return smoothed(values, _SMOOTHING_STEPS) - smoothed(values, _TREND_STEPS)
