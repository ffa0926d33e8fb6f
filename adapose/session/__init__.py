"""A session: one recording, as a folder that is valid at every instant. docs/formats.md specifies it."""

from adapose.session.finding import find_session, find_sessions
from adapose.session.info import SessionInfo
from adapose.session.labels import FrameState, Labels, LabelsInfo
from adapose.session.reader import Session
from adapose.session.writer import SessionWriter, new_session

__all__ = [
    "FrameState",
    "Labels",
    "LabelsInfo",
    "Session",
    "SessionInfo",
    "SessionWriter",
    "find_session",
    "find_sessions",
    "new_session",
]
