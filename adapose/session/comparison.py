"""Which sessions were recorded differently from the rest."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from adapose.session.alignment import ViewProfile
from adapose.session.reader import Session

MIN_VIEW_MATCH = 0.5
MAX_VIEW_SHIFT = 1  # in samples of a profile: 4 pixels of 640
_FAINT_EDGE = 0.015


def differences(sessions: Sequence[Session]) -> list[str]:
    """One sentence for each session and way in which it differs."""
    aspects: dict[str, Callable[[Session], object]] = {
        "CSI shape": lambda session: session.shape if session.shapes else None,
        "channel (MHz)": lambda session: session.info.channel_mhz,
        "pair of routers": lambda session: session.info.routers,
        "picture size": lambda session: session.info.image_size,
        # Each file has a name of its own, which says nothing of its camera.
        "camera": lambda session: None if (session.info.camera or "").startswith("file ") else session.info.camera,
    }
    found = [
        f"{odd.path} has {name} {value_of(odd)}, where {usual.path} has {value_of(usual)}."
        for name, value_of in aspects.items()
        for odd, usual in _odd_ones(sessions, value_of, operator.eq)
    ]
    return found + [
        f"{odd.path} was filmed from another view than {usual.path}. If the camera moved, their labels do not agree."
        for odd, usual in _odd_ones(sessions, lambda session: session.alignment.view, is_same_view)
    ]


def is_same_camera(one: Session, other: Session) -> bool:
    """False if their picture sizes differ, or their videos show that the camera stood or looked elsewhere."""
    ours, theirs = one.alignment.view, other.alignment.view
    return one.info.image_size == other.info.image_size and not (ours and theirs and not is_same_view(ours, theirs))


def is_same_view(one: ViewProfile, other: ViewProfile) -> bool:
    for profiles in (one.columns, other.columns), (one.rows, other.rows):
        # Flattened, so that the many faint edges of a room outvote the few strong ones of somebody standing in it.
        ours, theirs = (np.tanh(np.divide(profile, _FAINT_EDGE)) for profile in profiles)
        scale = np.linalg.norm(ours) * np.linalg.norm(theirs)
        match = np.correlate(ours, theirs, "full")
        if match.max() < MIN_VIEW_MATCH * scale or (scale and abs(match.argmax() - len(theirs) + 1) > MAX_VIEW_SHIFT):
            return False
    return True


def _odd_ones(
    sessions: Sequence[Session], value_of: Callable[[Session], object], are_alike: Callable[[Any, Any], bool]
) -> Iterator[tuple[Session, Session]]:
    """Each session outside the largest group of like ones, with that group's first. Unknown values are not compared."""
    groups: list[list[Session]] = []
    for session in sessions:
        if (value := value_of(session)) is not None:
            group = next((group for group in groups if are_alike(value_of(group[0]), value)), None)
            if group:
                group.append(session)
            else:
                groups.append([session])
    usual = max(groups, key=len, default=[])
    return ((odd, usual[0]) for group in groups if group is not usual for odd in group)
