"""Grouping sessions by the room and the camera that they were recorded with."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from adapose.arrays import Array
from adapose.session.comparison import is_same_camera
from adapose.skeleton import ImageSize
from adapose.trainer.data.dataset import Dataset, Part
from adapose.trainer.data.extraction import shared_image_size
from adapose.trainer.data.scaling import OTHER_ROOM_STRANGENESS, InputScaling, strangeness

_SAMPLED_STEPS = 1000
_COMPARED_SESSIONS = 12  # of each room, so that the time grows linearly with the sessions

log = logging.getLogger(__name__)


class Setup(NamedTuple):
    """The sessions of one room, filmed from one view."""

    data: Dataset
    image_size: ImageSize | None
    """None without labels."""
    is_served: bool
    """The CSI cannot tell two cameras apart. So a model draws each room in one view: that with the most labels."""


class _Sample(NamedTuple):
    rows: Array
    scaling: InputScaling


def find_setups(data: Dataset, fingerprint_size: int) -> list[Setup]:
    """The set-ups of these sessions, the most labelled first.

    A network without a fingerprint could not tell later which room it is in, so it gets all sessions as one set-up.
    """
    parts = [part for part in data.parts if data.is_measured[part.steps].any()]
    if not fingerprint_size or len(parts) < 2:
        return [Setup(data, shared_image_size([part.session for part in parts]), is_served=True)]
    groups = [
        (camera, number == 0)
        for room in _by_room(data, parts, fingerprint_size)
        for number, camera in enumerate(_by_camera(data, room))
    ]
    groups.sort(key=lambda group: (_pose_count(data, group[0]), len(group[0])), reverse=True)
    setups = []
    for group, is_served in groups:
        sessions = [part.session for part in group]
        setups.append(Setup(data.only(data.steps_of(sessions)), shared_image_size(sessions), is_served))
    if len(groups) > 1:
        log.warning("The sessions come from %d rooms or camera views. Each gets its own scaling and view:", len(groups))
        for (first, *others), is_served in groups:
            note = "" if is_served else ": learned from, but poses are drawn in this room's other view"
            log.warning("  %s%s%s", first.session.path, f" and {len(others)} more" if others else "", note)
    return setups


def median_strangeness(scaling: InputScaling, rows: Array) -> float:
    """How far the fingerprints in these rows are from the room that the scaling was fitted to."""
    standardised = scaling.standardise(torch.tensor(rows["features"]))
    return float(strangeness(standardised, len(scaling.whitening)).median())


def sampled_rows(data: Dataset) -> Array:
    """Rows with CSI, evenly spread over the data set."""
    return np.concatenate(list(data.sampled(data.is_measured, _SAMPLED_STEPS)))


def _by_room(data: Dataset, parts: Sequence[Part], fingerprint_size: int) -> list[list[Part]]:
    """A session joins every room that has a session like it, and so merges those."""
    rooms: list[tuple[list[Part], list[_Sample]]] = []
    for part in parts:
        rows = sampled_rows(data.only(data.steps_of([part.session])))
        sample = _Sample(rows, InputScaling.fit(Dataset.of(rows), fingerprint_size))
        members, samples, others = [part], [sample], []
        for room in rooms:
            if _has_one_name([*members, *room[0]]) and any(_are_alike(sample, other) for other in room[1]):
                members, samples = room[0] + members, room[1] + samples
            else:
                others.append(room)
        rooms = [*others, (members, samples[-_COMPARED_SESSIONS:])]
    return [members for members, _ in rooms]


def _has_one_name(parts: Sequence[Part]) -> bool:
    return len({part.session.info.study.room for part in parts} - {None}) < 2


def _are_alike(one: _Sample, other: _Sample) -> bool:
    """Either direction is enough: beside an empty room, which hardly varies, any session with a person is strange."""
    pairs = (one.scaling, other.rows), (other.scaling, one.rows)
    return any(median_strangeness(scaling, rows) <= OTHER_ROOM_STRANGENESS for scaling, rows in pairs)


def _by_camera(data: Dataset, parts: Sequence[Part]) -> list[list[Part]]:
    """The most labelled first. It also gets the sessions without labels, whose camera does not matter."""
    cameras: list[list[Part]] = []
    for part in parts:
        if part.session.labels_path.exists():
            same = next((each for each in cameras if is_same_camera(each[0].session, part.session)), None)
            if same:
                same.append(part)
            else:
                cameras.append([part])
    first, *others = sorted(cameras, key=lambda camera: _pose_count(data, camera), reverse=True) or [[]]
    return [first + [part for part in parts if not part.session.labels_path.exists()], *others]


def _pose_count(data: Dataset, parts: Sequence[Part]) -> int:
    return sum(int(data.has_pose[part.steps].sum()) for part in parts)
