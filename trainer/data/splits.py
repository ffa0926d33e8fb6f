"""Dividing a data set into what is learned from and what is scored."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from adapose.arrays import Bools
from adapose.session import Session
from adapose.trainer.data.dataset import Dataset

HELD_BACK_SHARE = 0.1
GAP_STEPS = 66  # two seconds: longer than any network's context, and the same for all, so that they are scored alike
TRAINING_SHARE, TEST_SHARE = 0.6, 0.2  # the paper's. Its other fifth is for validation, and nothing here is selected
_EVERY_BLOCKS, _BLOCK_MARGIN_STEPS, _MIN_HELD_POSES = 7, 8, 10


class Split(NamedTuple):
    training: Dataset
    is_test: Bools
    """For each step, also one without CSI: a frame there counts as a miss."""


def by_sessions(data: Dataset, tested: Sequence[Session]) -> Split:
    is_test = data.steps_of(tested)
    return Split(data.only(~is_test), is_test)


def by_last_tenth(data: Dataset) -> Split:
    """Of each session's poses, where that tenth is two seconds or more."""
    is_training, is_test = np.ones(len(data), bool), np.zeros(len(data), bool)
    for part in data.parts:
        labelled = np.flatnonzero(data.has_pose[part.steps])
        if (count := int(len(labelled) * HELD_BACK_SHARE)) >= GAP_STEPS:
            # An empty room at the end, as a guided recording has, is still learned from.
            is_training[part.steps][labelled[-count] - GAP_STEPS : labelled[-1] + GAP_STEPS] = False
            is_test[part.steps][labelled[-count] : labelled[-1] + 1] = True
    return Split(data.only(is_training), is_test)


def by_scattered_blocks(data: Dataset) -> Split:
    """Holds back the labels of every seventh two seconds that has any, and leaves their CSI in use.

    A short recording goes through each place once, so its end alone would be neither typical nor spare.
    """
    block_of_step = np.arange(len(data)) // GAP_STEPS
    is_held = np.isin(block_of_step, np.unique(block_of_step[data.has_pose])[_EVERY_BLOCKS // 2 :: _EVERY_BLOCKS])
    if (is_held & data.has_pose).sum() < _MIN_HELD_POSES:
        return Split(data, np.zeros(len(data), bool))
    is_near = np.convolve(is_held, np.ones(2 * _BLOCK_MARGIN_STEPS + 1), "same") > 0
    return Split(data.labelled_only_at(~is_near), is_held & data.has_label)


def by_shuffled_frames(data: Dataset, seed: int) -> Split:
    """Near copies of each test frame are then in training. This is here only to measure that leak."""
    place = np.random.default_rng(seed).permutation(len(data)) / len(data)
    return Split(data.only(place < TRAINING_SHARE), place >= 1 - TEST_SHARE)


def by_recording(data: Dataset, seed: int) -> Split:
    """By whole sessions; or by time, with a fifth between the two, where there are fewer than three."""
    if len(data.parts) < 3:
        place = np.concatenate([np.linspace(0, 1, len(part.time_ns)) for part in data.parts])
        return Split(data.only(place < TRAINING_SHARE), place >= 1 - TEST_SHARE)
    sessions = [data.parts[index].session for index in np.random.default_rng(seed).permutation(len(data.parts))]
    training, test = sessions[: round(TRAINING_SHARE * len(sessions))], sessions[-round(TEST_SHARE * len(sessions)) :]
    return Split(data.only(data.steps_of(training)), data.steps_of(test))
