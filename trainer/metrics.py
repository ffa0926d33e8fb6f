"""Scores, and the baselines that keep them honest. Poses are [frames, 17, 2], NaN where missing."""

import numpy as np

from adapose.arrays import Floats, all_known
from adapose.model.card import Comparison, Scores
from adapose.skeleton import hip_centre, torso_length

PCK_THRESHOLDS = (50, 40, 30, 20, 10)


def mean_pose(labels: Floats) -> list[tuple[float, float]]:
    """A joint that was never labelled is put at the centre of the others."""
    known = np.isfinite(labels)
    counts = known.sum(axis=0)
    means = np.where(counts, labels.sum(axis=0, where=known, dtype=float) / counts.clip(1), np.nanmean(labels, (0, 1)))
    return [(round(x, 2), round(y, 2)) for x, y in means.tolist()]


def compare(predicted: Floats, labels: Floats, constant_pose: Floats) -> Comparison | None:
    """Score a model on the frames whose label has a torso to measure by; None if there is none.

    The shuffled control gives each frame the pose made from another frame's CSI.
    """
    is_scored = torso_length(labels) > 0
    if not is_scored.any():
        return None
    predicted, labels = predicted[is_scored], labels[is_scored]
    constant_pose = np.broadcast_to(constant_pose, (len(is_scored), *labels.shape[1:]))[is_scored]
    return Comparison(
        model=score(predicted, labels),
        constant_pose=score(constant_pose, labels),
        shuffled_csi=score(np.random.default_rng(0).permutation(predicted), labels),
    )


def score(predicted: Floats, labels: Floats) -> Scores:
    """A frame without a prediction is a miss in PCK, and is left out of the mean error and limb R²."""
    is_covered = all_known(predicted)
    errors = np.linalg.norm(predicted - labels, axis=-1) / torso_length(labels)[:, None]
    errors = errors[np.isfinite(labels[..., 0])]
    return Scores(
        frames=len(labels),
        coverage=float(is_covered.mean()),
        pck={threshold: 100 * float((errors <= threshold / 100).mean()) for threshold in PCK_THRESHOLDS},
        mean_error=float(np.nanmean(errors)) if is_covered.any() else None,
        limb_r2=_limb_r2(predicted[is_covered], labels[is_covered]),
    )


def _limb_r2(predicted: Floats, labels: Floats) -> float | None:
    """The share of the variance in posture that is explained. Moving or resizing a stiff figure earns nothing."""
    predicted, labels = _posture(predicted), _posture(labels)
    known = np.isfinite(predicted) & np.isfinite(labels)
    mean = labels.sum(axis=0, where=known) / known.sum(axis=0).clip(1)
    variance = np.square(labels - mean).sum(where=known)
    return 1 - float(np.square(labels - predicted).sum(where=known) / variance) if variance > 1e-9 else None


def _posture(poses: Floats) -> Floats:
    return np.asarray((poses - hip_centre(poses)) / torso_length(poses).clip(1e-6)[:, None, None], float)
