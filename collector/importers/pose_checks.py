"""Whether imported keypoints are what the format asks for: pixels, x then y, in COCO's order.

A file is refused only where another reading fits clearly better. Where an unusual pose could explain it, it is imported
with a warning.
"""

import logging
import math
from itertools import combinations, pairwise

import numpy as np

from adapose.arrays import Floats, Ints
from adapose.collector.importers.npz_arrays import ContentError
from adapose.skeleton import ImageSize, Joint, hip_centre, torso_length

# For each order, the chains of joints that are next to each other in the body: the limbs, then the trunk and head.
_COCO = ((5, 7, 9), (6, 8, 10), (11, 13, 15), (12, 14, 16), (5, 6), (11, 12), (3, 1, 0, 2, 4))
_OTHER_ORDERS = {
    "Human3.6M's": ((11, 12, 13), (14, 15, 16), (1, 2, 3), (4, 5, 6), (11, 8, 14), (1, 0, 4), (8, 9, 10)),
    "OpenPose's": ((2, 3, 4), (5, 6, 7), (8, 9, 10), (11, 12, 13), (2, 1, 5), (8, 11), (16, 14, 0, 15)),
    "a 17-joint OpenPose": ((1, 2, 3), (4, 5, 6), (7, 8, 9), (10, 11, 12), (1, 4), (7, 10), (15, 13, 0, 14, 16)),
    "OpenPose's BODY_25": ((2, 3, 4), (5, 6, 7), (9, 10, 11), (12, 13, 14), (2, 1, 5), (9, 8, 12), (15, 0, 16)),
}
# Bone lengths are shares of the mean distance between any two joints. A body has about 0.4, and a random order 1.
_MAX_RIGHT_BONE_LENGTH, _MIN_WRONG_BONE_LENGTH = 0.55, 0.7
_MAX_FRAMES = 2000
_MIN_BODY_PX = 8

log = logging.getLogger(__name__)


def check_poses(poses: Floats, size: ImageSize) -> None:
    """Raise a `ContentError` that names the likely mistake in [frames, 17, 2], in which NaN is a missing joint."""
    if not len(poses):
        return
    _check_unit(poses, size)
    _check_order(poses[:: math.ceil(len(poses) / _MAX_FRAMES)].astype(np.float64))
    _check_size(poses, size)
    _check_axes(poses)
    _check_y_direction(poses)
    _check_inside(poses, size)


def _check_unit(poses: Floats, size: ImageSize) -> None:
    lowest, highest = np.percentile(_points(poses), [10, 99])
    if lowest >= 0 and highest <= 2 < min(size):
        raise ContentError("`keypoints` look like fractions from 0 to 1. Multiply them by `image_size`.")
    body_px = np.percentile((np.nanmax(poses, axis=1) - np.nanmin(poses, axis=1)).max(axis=1), 95)
    if 0 < body_px < _MIN_BODY_PX:
        raise ContentError(
            f"`keypoints` seem to be in metres: the person is only {body_px:.1f} pixels tall. Give pixels of a picture."
        )


def _check_order(poses: Floats) -> None:
    """In the right order, the joints that a bone connects are close together, in any posture and from any side."""
    coco_length = _bone_length(poses, _COCO)
    if not _MIN_WRONG_BONE_LENGTH < coco_length < math.inf:
        return
    length, name = min((_bone_length(poses, chains), name) for name, chains in _OTHER_ORDERS.items())
    if length < _MAX_RIGHT_BONE_LENGTH:
        raise ContentError(
            f"`keypoints` seem to be in {name} joint order. Put them in COCO's order, which docs/formats.md lists, "
            "with NaN for the joints that you do not have."
        )
    log.warning("`keypoints` do not form a body. Check that the joints are in COCO's order: see docs/formats.md.")


def _bone_length(poses: Floats, chains: tuple[tuple[int, ...], ...]) -> float:
    """The mean length of the bones, over the mean distance between joints. Infinite if too few bones are labelled."""
    bones = [bone for chain in chains for bone in pairwise(chain)]
    lengths, distances = _mean_distances(poses, bones), _mean_distances(poses, list(combinations(Joint, 2)))
    if len(lengths) < len(bones) / 2 or not distances.any():
        return math.inf
    return float(lengths.mean() / distances.mean())


def _mean_distances(poses: Floats, pairs: list[tuple[int, int]]) -> Floats:
    """For each pair of joints that some frame has."""
    starts, ends = np.transpose(pairs)
    distances = np.linalg.norm(poses[:, starts] - poses[:, ends], axis=-1)
    means: Floats = np.nanmean(distances[:, np.isfinite(distances).any(axis=0)], axis=0)
    return means


def _check_size(poses: Floats, size: ImageSize) -> None:
    # Pose models put limbs beyond the picture's edge, so only the head and shoulders are sure to be inside.
    upper, turned = _points(poses[:, : Joint.LEFT_ELBOW]), ImageSize(*size[::-1])
    if len(upper) and (upper > size).any(axis=1).mean() > 0.1 and (upper > turned).any(axis=1).mean() < 0.01:
        raise ContentError(f"`keypoints` fit {turned} but not {size}. Give width then height, x then y.")


def _check_inside(poses: Floats, size: ImageSize) -> None:
    points = _points(poses)
    if (outside := ((points < 0) | (points > size)).any(axis=1).mean()) > 0.5:
        raise ContentError(
            f"{outside:.0%} of the `keypoints` lie outside the picture, so the `image_size` of {size} is probably "
            "wrong. Give the size of the picture that they were found in, with (0, 0) at its top left."
        )


def _check_axes(poses: Floats) -> None:
    """With x and y exchanged, an upright person lies with the head to the left, and is mirrored."""
    _check_head_left(
        poses,
        refusal="`keypoints` seem to be (y, x): the person lies with the head to the left, but moves as if standing. "
        "Give x then y, in an upright picture.",
        warning="The person lies with the head to the left. If they were upright, `keypoints` are (y, x), not (x, y).",
    )


def _check_y_direction(poses: Floats) -> None:
    """With y upwards, an upright person is upside down and mirrored. A quarter turn makes that the case of (y, x)."""
    _check_head_left(
        poses[..., ::-1] * np.array([-1, 1], np.float32),
        refusal="`keypoints` seem to have y upwards: the head is below the hips, but the person moves as if standing. "
        "Give the picture's height minus y.",
        warning="The head is below the hips. If the person was upright, `keypoints` have y upwards, not downwards.",
    )


def _check_head_left(poses: Floats, refusal: str, warning: str) -> None:
    """Warn of a person who mostly lies with the head to the left, and refuse one who then moves as if standing."""
    if not len(lying_frames := _frames_if_mostly_head_left(poses)):
        return
    if _moves_as_if_upright(poses, lying_frames):
        raise ContentError(refusal)
    log.warning(warning)


def _frames_if_mostly_head_left(poses: Floats) -> Ints:
    """The frames in which the person lies with the head to the left; none unless they are most frames."""
    left, right = poses[:, Joint.LEFT_SHOULDER], poses[:, Joint.RIGHT_SHOULDER]
    spine = (left + right) / 2 - hip_centre(poses)[:, 0]
    # Seen from above, the spine is much shorter than the shoulders are wide, and its direction means nothing.
    is_head_left = -spine[:, 0] > np.maximum(abs(spine[:, 1]), 0.75 * np.linalg.norm(left - right, axis=1))
    frames = np.flatnonzero(is_head_left)
    return frames if len(frames) > 0.7 * np.isfinite(spine[:, 0]).sum() else frames[:0]


def _moves_as_if_upright(poses: Floats, lying_frames: Ints) -> bool:
    """Whether a person who seems to lie slides up and down the picture, or exercises with the back to the camera."""
    lying = poses[lying_frames]
    torso_px = np.median(torso_length(lying))
    # Positive where the back is to the camera, which is how the exchange shows a person who faces it.
    left_below_right_px = lying[:, Joint.LEFT_SHOULDER, 1] - lying[:, Joint.RIGHT_SHOULDER, 1]
    if (left_below_right_px < 0).mean() > 0.9:
        return False  # it may be a camera on its side
    runs = np.split(hip_centre(lying)[:, 0, 1], np.flatnonzero(np.diff(lying_frames) > 1) + 1)
    slides = max(map(_extent, runs)) > torso_px
    exercises = max(map(_extent, lying[..., 1].T)) > torso_px / 2
    return bool(slides or (exercises and (left_below_right_px > torso_px / 3).mean() > 0.9))


def _extent(values: Floats) -> float:
    """The range of the known values, without outliers."""
    known = values[np.isfinite(values)]
    return float(np.ptp(np.percentile(known, [5, 95]))) if len(known) else 0.0


def _points(poses: Floats) -> Floats:
    return poses[np.isfinite(poses[..., 0])]
