"""What the models got wrong in ways that show over time. Frames and joints are marked, and nothing is moved."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import median_filter

from adapose.arrays import Bools, Bytes, Floats, Ints, all_known
from adapose.labeler.following import LOOK_AFTER_CHANGE_NS
from adapose.session import FrameState, Labels
from adapose.session.labels import Mark
from adapose.session.marking import mark_outside_and_faint
from adapose.skeleton import MIRRORED, ImageSize, Joint, torso_length

MAX_JUMP_TORSOS = 0.4
LONGEST_SWAP_NS = 2_000_000_000
SHORTEST_ABSENCE_NS = 1_000_000_000
_LONE_SWAP_NS = 250_000_000
_MIN_SWAP_TORSOS = 0.15
_MAX_GAP_NS = 250_000_000
_JUMP_WINDOW_NS = 80_000_000
_PARTS = [slice(Joint.LEFT_SHOULDER, Joint.LEFT_HIP), slice(Joint.LEFT_HIP, None)]  # arms, legs: each swaps alone


def mark_joints(labels: Labels, size: ImageSize) -> None:
    mark_outside_and_faint(labels, size)
    frames = np.flatnonzero(all_known(labels.keypoints))
    for run in np.split(frames, np.flatnonzero(np.diff(labels.time_ns[frames]) > _MAX_GAP_NS) + 1):
        if len(run) > 2:
            labels.marks[run] |= _marks_of_run(labels.time_ns[run], labels.keypoints[run])


def settle_second_people(labels: Labels, *, allow_bystanders: bool) -> None:
    """The detector sees a second person up to a second late, and not at all while they pass behind the first."""
    is_crowded = labels.state == FrameState.SECOND_PERSON
    if allow_bystanders:
        labels.state[is_crowded & all_known(labels.keypoints)] = FrameState.PERSON
    else:
        labels.state[_near(labels.time_ns, labels.time_ns[is_crowded], LOOK_AFTER_CHANGE_NS)] = FrameState.SECOND_PERSON


def doubt_brief_absences(labels: Labels) -> None:
    """Nobody leaves and returns within a second. The detector missed them, or saw too little of them."""
    occupied = np.flatnonzero(labels.state != FrameState.EMPTY)
    is_brief = (np.diff(occupied) > 1) & (np.diff(labels.time_ns[occupied]) < SHORTEST_ABSENCE_NS)
    for before, after in zip(occupied[:-1][is_brief], occupied[1:][is_brief], strict=True):
        labels.state[before + 1 : after] = FrameState.UNKNOWN


def _marks_of_run(time_ns: Ints, poses: Floats) -> Bytes:
    torso_px = median_filter(torso_length(poses), 31, mode="mirror")
    marks = np.zeros(poses.shape[:2], np.uint8)
    for part in _PARTS:
        is_swapped = _swapped(time_ns, poses[:, part], poses[:, MIRRORED][:, part], torso_px)
        marks[is_swapped, part] = Mark.SWAPPED
    # The median of a steady movement is its middle, so only a spike stands out, however fast the movement.
    reach = max(1, round(_JUMP_WINDOW_NS / np.median(np.diff(time_ns))))
    usual = median_filter(poses, (2 * reach + 1, 1, 1), mode="nearest")
    has_jumped = np.linalg.norm(poses - usual, axis=-1) > MAX_JUMP_TORSOS * torso_px[:, None]
    marks[has_jumped & (marks == 0)] = Mark.JUMPED
    return marks


def _swapped(time_ns: Ints, joints: Floats, mirrored: Floats, torso_px: Floats) -> Bools:
    """Sides change where a frame follows far better from the mirror of the last. Two changes enclose a swap."""
    straight, crossed = (np.linalg.norm(joints[1:] - last[:-1], axis=-1).mean(axis=1) for last in (joints, mirrored))
    changes = (np.flatnonzero((straight > _MIN_SWAP_TORSOS * torso_px[1:]) & (crossed < straight / 2)) + 1).tolist()
    is_swapped, paired = np.zeros(len(joints), bool), set[int]()
    for start, end in pairwise(changes):
        if start not in paired and time_ns[end] - time_ns[start] <= LONGEST_SWAP_NS:
            is_swapped[start:end] = True
            paired |= {start, end}
    lone = [change for change in changes if change not in paired]  # nothing says which side of it is right
    return is_swapped | _near(time_ns, time_ns[lone], _LONE_SWAP_NS)


def _near(time_ns: Ints, events_ns: Ints, reach_ns: int) -> Bools:
    return np.asarray(events_ns.searchsorted(time_ns - reach_ns) < events_ns.searchsorted(time_ns + reach_ns, "right"))
