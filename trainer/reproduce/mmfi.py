"""MM-Fi's three official splits."""

from collections.abc import Callable
from functools import partial

import numpy as np

from adapose.errors import AdaposeError
from adapose.session.info import Study
from adapose.trainer.data.dataset import Dataset
from adapose.trainer.data.splits import Split, by_sessions
from adapose.trainer.reproduce.experiments import Experiment, Row, Table, with_controls

NAME = "MM-Fi"
NOT_COMPARABLE = (
    "These are 2D scores, in torsos of the camera's picture. Published MM-Fi figures are 3D, in millimetres or by "
    "other reference joints, and are not comparable with them."
)

_PEOPLE = [f"S{number:02}" for number in range(1, 41)]
_ALL_ACTIONS = [f"A{number:02}" for number in range(1, 28)]
_DAILY_ACTIONS = [f"A{number:02}" for number in (2, 3, 4, 5, 13, 14, *range(17, 24), 27)]
PROTOCOLS = {1: _DAILY_ACTIONS, 2: [action for action in _ALL_ACTIONS if action not in _DAILY_ACTIONS], 3: _ALL_ACTIONS}


def test_sets(protocol: int) -> dict[str, Callable[[Study], bool]]:
    """For each split, whether a sequence is in its test set."""
    # For each action in turn, its authors seed NumPy's legacy generator anew and test on the last 8 of the 40 people.
    drawn = {
        (action, _PEOPLE[index])
        for seed, action in enumerate(PROTOCOLS[protocol])
        for index in np.random.RandomState(seed).permutation(len(_PEOPLE))[32:]
    }
    return {
        "random": lambda study: (study.action, study.person) in drawn,
        "cross-subject": lambda study: study.person in _PEOPLE[4::5],
        "cross-environment": lambda study: study.room == "E04",
    }


def check_studies(studies: list[Study], protocol: int) -> None:
    for name, is_tested in test_sets(protocol).items():
        if len(set(map(is_tested, studies))) < 2:
            raise AdaposeError(
                f"These sessions leave one side of MM-Fi's {name} split empty under protocol {protocol}. Import the "
                "whole tree of E01/S01/A01 folders; or for the paper's tables, give two folders of sessions."
            )


def splits(protocol: int) -> dict[str, Callable[[Dataset, int], Split]]:
    def split(is_tested: Callable[[Study], bool], data: Dataset, seed: int) -> Split:
        return by_sessions(data, [part.session for part in data.parts if is_tested(part.session.info.study)])

    return {name: partial(split, is_tested) for name, is_tested in test_sets(protocol).items()}


def tables(network: str, protocol: int) -> list[Table]:
    rows = []
    for split in test_sets(protocol):
        experiment = Experiment(network, NAME, NAME, split)
        rows += [Row((split, network), experiment), *with_controls((split,), experiment)]
    return [Table(f"MM-Fi, protocol {protocol}", ("Split", ""), rows)]
