"""The labels of an exchange .npz."""

import logging

import numpy as np

from adapose.arrays import Floats, Ints, any_known
from adapose.collector.importers.npz_arrays import Arrays, ContentError
from adapose.collector.importers.pose_checks import check_poses
from adapose.session import FrameState, Labels, LabelsInfo
from adapose.session.marking import MIN_SCORE, mark_outside_and_faint
from adapose.skeleton import JOINT_COUNT, ImageSize

log = logging.getLogger(__name__)


def read_image_size(arrays: Arrays) -> ImageSize:
    size = arrays.numbers("image_size", (2,), "[width, height]")
    if not ((size >= 1) & (size <= 65_535)).all():
        raise ContentError(f"`image_size` is {size.tolist()}. Give the width and height in pixels.")
    return ImageSize(*map(int, size))


def read_labels(arrays: Arrays, name: str, frame_ns: Ints, size: ImageSize) -> Labels:
    """Labels from the file called `name`, with the joints that must not be learned from left out or marked."""
    frames = len(frame_ns)
    axes = f"[{frames} frames, 17, 2] with the joints in COCO's order"
    keypoints = arrays.numbers("keypoints", (frames, JOINT_COUNT, 2), axes).astype(np.float32)
    scores = np.ones((frames, JOINT_COUNT), np.float32)
    if "scores" in arrays:
        scores = np.nan_to_num(arrays.numbers("scores", scores.shape, f"[{frames} frames, 17]").astype(np.float32))
    _clear_missing_joints(keypoints, scores)

    labels = Labels.unknown(LabelsInfo(made_by=f"file {name}"), frame_ns)
    is_labelled = any_known(keypoints)
    labels.set_person(is_labelled, keypoints[is_labelled], scores[is_labelled])
    if "present" in arrays:
        labels.set_empty(arrays.numbers("present", (frames,), f"[{frames} frames]") == 0)
    keypoints[(scores < MIN_SCORE) | (labels.state == FrameState.EMPTY)[:, None]] = np.nan
    check_poses(keypoints[any_known(keypoints)], size)

    mark_outside_and_faint(labels, size)
    if marked := np.count_nonzero(labels.marks):
        log.warning(
            "%d of %d joints will not be learned from: they lie outside the `image_size` of %s, or score under %g.",
            marked,
            np.isfinite(labels.keypoints[..., 0]).sum(),
            size,
            MIN_SCORE,
        )
    has_good_joint = (np.isfinite(labels.keypoints[..., 0]) & (labels.marks == 0)).any(axis=1)
    labels.state[(labels.state == FrameState.PERSON) & ~has_good_joint] = FrameState.UNKNOWN
    return labels


def _clear_missing_joints(keypoints: Floats, scores: Floats) -> None:
    """Put NaN for the joints that were not found. COCO and OpenPose write (0, 0) for them, and other tools -1."""
    is_finite = np.isfinite(keypoints).all(axis=-1)
    is_missing = is_finite & ((keypoints == 0).all(axis=-1) | (keypoints == -1).all(axis=-1) | (scores <= 0))
    if is_missing.any():
        log.warning("Took %d joints at (0, 0) or (-1, -1), or with a score of 0, as unlabelled.", is_missing.sum())
    keypoints[is_missing | ~is_finite] = np.nan
