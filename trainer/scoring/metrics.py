"""Scores of poses [frames, 17, 2] against labels, in torso lengths. docs/evaluation.md defines each."""

from collections.abc import Sequence

import numpy as np

from adapose.arrays import Bools, Floats, all_known
from adapose.model.card import Comparison, JointScores, RoomCard, Scores
from adapose.skeleton import JOINT_NAMES, ImageSize, Points, hip_centre, torso_length

PCK_THRESHOLDS = (50, 40, 30, 20, 10)
MISSING_POSE_TORSOS = 2


def mean_pose(labels: Floats) -> Points:
    """A joint that was never labelled is put at the centre of the others."""
    known = np.isfinite(labels)
    counts = known.sum(axis=0)
    means = np.where(counts, labels.sum(axis=0, where=known, dtype=float) / counts.clip(1), np.nanmean(labels, (0, 1)))
    return [(round(x, 2), round(y, 2)) for x, y in means.tolist()]


def best_constant_pose(rooms: Sequence[RoomCard], size: ImageSize, labels: Floats) -> Floats:
    """Of the mean poses of a model's rooms, the nearest to these labels: at their picture size, and for each frame."""
    candidates = [np.multiply(room.mean_pose, np.divide(size, room.image_size)) for room in rooms]
    best = min(candidates, key=lambda pose: np.nansum(abs(labels - pose))) if len(candidates) > 1 else candidates[0]
    return np.broadcast_to(best, labels.shape)


def can_be_scored(labels: Floats) -> Bools:
    """The frames whose label has a torso to measure by."""
    return torso_length(labels) > 0


def shuffled(predicted: Floats) -> Floats:
    """Gives each frame that has a pose the one made from another frame's CSI."""
    covered, control = np.flatnonzero(all_known(predicted)), predicted.copy()
    control[covered] = predicted[np.random.default_rng(0).permutation(covered)]
    return control


def with_controls(predicted: Floats, constant_pose: Floats) -> dict[str, Floats]:
    """A model's poses and those of its controls, by their names in a `Comparison`."""
    return {
        "model": predicted,
        "mean_posture": constant_pose - hip_centre(constant_pose) + hip_centre(predicted),
        "constant_pose": constant_pose,
        "shuffled_csi": shuffled(predicted),
    }


def compare(predicted: Floats, labels: Floats, constant_pose: Floats, rival: Floats | None = None) -> Comparison | None:
    """A model, its controls and perhaps another model. None if no frame can be scored.

    Errors are over the frames where the model has a pose. So its own row, and its verdict, never depend on the rival.
    """
    if not (is_scored := can_be_scored(labels)).any():
        return None
    constant_pose, labels = np.broadcast_to(constant_pose, labels.shape)[is_scored], labels[is_scored]
    rows = with_controls(predicted[is_scored], constant_pose) | ({} if rival is None else {"rival": rival[is_scored]})
    is_covered = all_known(rows["model"])
    # A missing pose is never cheaper than the constant one, so that no model wins by giving none.
    penalty = joint_errors(constant_pose, labels).clip(min=MISSING_POSE_TORSOS)
    return Comparison.model_validate({name: score(each, labels, is_covered, penalty) for name, each in rows.items()})


def joint_errors(predicted: Floats, labels: Floats) -> Floats:
    """[frames, 17]: infinite without a prediction, so that it is a miss, and NaN without a label."""
    errors = np.linalg.norm(predicted - labels, axis=-1) / torso_length(labels)[:, None]
    return np.where(np.isfinite(labels[..., 0]) & np.isnan(errors), np.inf, errors)


def radii_missed_by(predicted: Floats, labels: Floats, radii: Floats) -> Floats:
    """[frames, 17]: up to 1 where the label lies in the joint's region."""
    distances: Floats = np.linalg.norm(predicted - labels, axis=-1)
    return distances / radii


def pck(errors: Floats, threshold: float) -> float:
    return 100 * int((errors <= threshold).sum()) / max(1, int((~np.isnan(errors)).sum()))


def score(
    predicted: Floats, labels: Floats, frames: Bools | None = None, penalty: Floats | float = MISSING_POSE_TORSOS
) -> Scores:
    """PCK and the penalised error are over all frames. The rest are over those of `frames` that have a pose."""
    is_covered, errors = all_known(predicted), joint_errors(predicted, labels)
    is_shared = is_covered if frames is None else is_covered & frames
    predicted, labels = predicted[is_shared], labels[is_shared]

    def summary(columns: int | slice) -> JointScores:
        return JointScores(
            pck={threshold: pck(errors[:, columns], threshold / 100) for threshold in PCK_THRESHOLDS},
            mean_error=_mean(errors[is_shared, columns]),
        )

    return Scores(
        **dict(summary(slice(None))),
        frames=len(errors),
        penalised_error=_mean(np.where(np.isinf(errors), penalty, errors)),
        coverage=float(is_covered.mean()),
        relative_error=_mean(joint_errors(predicted - hip_centre(predicted), labels - hip_centre(labels))),
        limb_r2=_limb_r2(predicted, labels),
        joints={name: summary(joint) for joint, name in enumerate(JOINT_NAMES) if not np.isnan(errors[:, joint]).all()},
    )


def _mean(errors: Floats) -> float | None:
    known = errors[np.isfinite(errors)]
    return float(known.mean(dtype=float)) if len(known) else None


def _limb_r2(predicted: Floats, labels: Floats) -> float | None:
    """The share of the variance in posture that is explained. Moving or resizing a stiff figure earns nothing."""
    torsos = torso_length(labels).astype(float)[:, None, None]
    predicted, labels = ((poses - hip_centre(poses)) / torsos for poses in (predicted, labels))
    known = np.isfinite(predicted) & np.isfinite(labels)
    mean = labels.sum(axis=0, where=known) / known.sum(axis=0).clip(1)
    variance = np.square(labels - mean).sum(where=known)
    return 1 - float(np.square(labels - predicted).sum(where=known) / variance) if variance > 1e-9 else None
