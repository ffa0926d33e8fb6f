"""Scores of poses [frames, 17, 2] against labels, in torso lengths. docs/evaluation.md defines each."""

import numpy as np

from adapose.arrays import Bools, Floats, all_known
from adapose.model.card import Comparison, JointScores, Scores
from adapose.skeleton import JOINT_NAMES, Points, hip_centre, torso_length

PCK_THRESHOLDS = (50, 40, 30, 20, 10)


def mean_pose(labels: Floats) -> Points:
    """A joint that was never labelled is put at the centre of the others."""
    known = np.isfinite(labels)
    counts = known.sum(axis=0)
    means = np.where(counts, labels.sum(axis=0, where=known, dtype=float) / counts.clip(1), np.nanmean(labels, (0, 1)))
    return [(round(x, 2), round(y, 2)) for x, y in means.tolist()]


def can_be_scored(labels: Floats) -> Bools:
    """The frames whose label has a torso to measure by."""
    return torso_length(labels) > 0


def shuffled(predicted: Floats) -> Floats:
    """Gives each frame that has a pose the one made from another frame's CSI."""
    covered, control = np.flatnonzero(all_known(predicted)), predicted.copy()
    control[covered] = predicted[np.random.default_rng(0).permutation(covered)]
    return control


def compare(predicted: Floats, labels: Floats, constant_pose: Floats, rival: Floats | None = None) -> Comparison | None:
    """A model, its controls and perhaps another model, all on the same frames. None if no frame can be scored."""
    if not (is_scored := can_be_scored(labels)).any():
        return None
    poses = {"model": predicted, "constant_pose": np.broadcast_to(constant_pose, labels.shape), "rival": rival}
    rows = {name: each[is_scored] for name, each in poses.items() if each is not None}
    rows["shuffled_csi"] = shuffled(rows["model"])
    is_shared = np.all([all_known(each) for each in rows.values()], axis=0)
    return Comparison(**{name: score(each, labels[is_scored], is_shared) for name, each in rows.items()})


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


def score(predicted: Floats, labels: Floats, is_shared: Bools | None = None) -> Scores:
    """PCK is over all frames. Errors and limb R² need a pose, so they are over those where all compared have one."""
    is_covered, errors = all_known(predicted), joint_errors(predicted, labels)
    is_shared = is_covered if is_shared is None else is_shared
    predicted, labels = predicted[is_shared], labels[is_shared]

    def summary(columns: int | slice) -> JointScores:
        return JointScores(
            pck={threshold: pck(errors[:, columns], threshold / 100) for threshold in PCK_THRESHOLDS},
            mean_error=_mean(errors[is_shared, columns]),
        )

    return Scores(
        **dict(summary(slice(None))),
        frames=len(errors),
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
