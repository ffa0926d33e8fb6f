"""Dividing a data set into what is learned from and what is scored."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from adapose.arrays import Bools
from adapose.session import Session
from adapose.trainer.data.dataset import Dataset

GAP_STEPS = 66  # two seconds: longer than any network's context, and the same for all, so that they are scored alike
TRAINING_SHARE, TEST_SHARE = 0.6, 0.2  # the paper's. Its other fifth is for validation, and nothing here is selected
_EVERY_BLOCKS, _HELD_BLOCKS, _MIN_HELD_POSES = 7, 16, 10
_NEIGHBOURS_OPTIMISM = 0.6  # for the shortest blocks, where every frame around them is labelled

log = logging.getLogger(__name__)


class Split(NamedTuple):
    training: Dataset
    is_test: Bools
    """For each step, also one without CSI: a frame there counts as a miss."""
    optimism: float = 1.0
    """Roughly how many times larger errors are for another person on another day than they are in the test."""


def by_sessions(data: Dataset, tested: Sequence[Session]) -> Split:
    """A moment that several sessions share is used once. If a tested session has it, no copy of it is learned from."""
    is_test, is_repeated = data.steps_of(tested), data.repeated_steps(first=tested)
    for part in data.parts:
        if is_repeated[part.steps].any():
            share = is_repeated[part.steps][data.is_measured[part.steps]].mean()
            log.warning(
                "%.0f%% of %s is also in another session, and is left out here.", 100 * share, part.session.path
            )
    return Split(data.only(~is_test & ~is_repeated), is_test & ~is_repeated)


def by_scattered_blocks(data: Dataset, is_learned: Bools | None = None) -> Split | None:
    """Holds back the labels of every seventh block of time that has any, and leaves their CSI in use.

    A short recording goes through each place once, so its end alone would not be typical. Blocks last two to
    eight seconds: as long as still leaves sixteen of them, since the labels around a short block give it away.
    Steps that the model has learned before cannot check it. None if too few poses are left for a check.
    """
    can_check = data.has_label if is_learned is None else data.has_label & ~is_learned
    poses = np.flatnonzero(data.has_pose & can_check)
    lengthening = int(np.clip(len(np.unique(poses // GAP_STEPS)) // (_HELD_BLOCKS * _EVERY_BLOCKS), 1, 4))
    block_steps = lengthening * GAP_STEPS
    blocks = np.unique(poses // block_steps)[_EVERY_BLOCKS // 2 :: _EVERY_BLOCKS]
    is_held = np.isin(np.arange(len(data)) // block_steps, blocks)
    if is_held[poses].sum() < _MIN_HELD_POSES:
        return None
    margin_steps = block_steps // 8
    is_near = np.convolve(is_held, np.ones(2 * margin_steps + 1), "same") > 0
    optimism = 1 + _NEIGHBOURS_OPTIMISM * data.has_pose.sum() / data.is_measured.sum() / lengthening**0.5
    return Split(data.labelled_only_at(~is_near), is_held & can_check, float(optimism))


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
