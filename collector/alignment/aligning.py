"""`align`: measure a session's camera delay, or set it by hand."""

import math
from pathlib import Path

from adapose.collector.alignment.matching import match
from adapose.collector.alignment.signals import listen_to_csi, watch_video
from adapose.errors import AdaposeError
from adapose.outputs import new_file
from adapose.progress import progress
from adapose.session import Session, find_session
from adapose.session.alignment import Alignment
from adapose.session.info import ALIGNMENT_FILE

CAMERA_DELAYS_S = (-0.05, 3.0)  # network cameras reach seconds
MEASURED_S = 600  # of a session with one clock. More would only keep the user waiting
MAX_DELAY_MS = 86_400_000


def align(session: Path | str, *, by_hand_ms: float | None = None) -> Session:
    """Measuring takes back a delay that was set by hand."""
    opened = find_session(session)
    if by_hand_ms is not None and not abs(by_hand_ms) < MAX_DELAY_MS:
        raise AdaposeError(f"{by_hand_ms} is no delay. Give milliseconds.")
    if by_hand_ms is None and not opened.video_path.exists():
        raise AdaposeError(f"{opened.path} has no video to measure a delay in. Set it with --camera-delay.")
    alignment = opened.alignment
    if opened.video_path.exists() and (by_hand_ms is None or not opened.is_measured):
        alignment = _measure(opened)
    with new_file(opened.path / ALIGNMENT_FILE, overwrite=True) as draft:
        alignment.model_copy(update={"by_hand_ms": by_hand_ms}).write(draft)
    return Session(opened.path)


def align_if_due(session: Session) -> Session:
    """For a session with video that has not been measured, such as one whose recorder was killed."""
    is_due = session.video_path.exists() and not session.is_measured
    return align(session.path, by_hand_ms=session.alignment.by_hand_ms) if is_due else session


def _measure(session: Session) -> Alignment:
    has_one_clock = session.info.has_one_clock
    until_s = MEASURED_S if has_one_clock else math.inf
    with progress(f"Measuring the camera's delay in {session.path}", None):
        video, view = watch_video(session, until_s)
        if sum(session.shapes.values()) < 2:
            return Alignment(view=view)
        csi = listen_to_csi(session, until_s)
        return Alignment(estimate=match(video, csi, CAMERA_DELAYS_S) if has_one_clock else match(video, csi), view=view)
