"""`align`: measure a session's camera delay, or set it by hand."""

import logging
import math
from pathlib import Path

from adapose.collector.alignment.matching import match
from adapose.collector.alignment.remembering import recall_delay, remember_delay
from adapose.collector.alignment.signals import listen_to_csi, watch_video
from adapose.errors import AdaposeError
from adapose.outputs import new_file
from adapose.progress import progress
from adapose.session import Session, find_session
from adapose.session.alignment import Alignment
from adapose.session.info import ALIGNMENT_FILE

CAMERA_DELAYS_S = (-0.05, 3.0)  # network cameras reach seconds
MEASURED_S = 600  # of a session with one clock. More would only keep the user waiting
MAX_OFFSET_S = 86_400

log = logging.getLogger(__name__)


def align(session: Path | str, *, by_hand_ms: float | None = None) -> Session:
    """Measuring replaces a delay that was set by hand only if it finds one that can be trusted."""
    with find_session(session).alone() as opened:
        return _align(opened, by_hand_ms)


def align_if_due(session: Session) -> Session:
    """Measure the delay of a session that has not been measured, such as one whose recorder was killed.

    A session that is left without a delay gets its camera's last one, if there is any.
    """
    if session.video_path.exists() and not session.is_measured:
        with session.alone() as current:
            measured = _measure(current).model_copy(update={"by_hand_ms": current.alignment.by_hand_ms})
            session = _store_and_remember(current, measured)
    return _with_remembered_delay(session) if session.alignment.delay_ms is None else session


def check_delay(delay_ms: float, *, has_one_clock: bool) -> None:
    lowest_s, highest_s = CAMERA_DELAYS_S if has_one_clock else (-MAX_OFFSET_S, MAX_OFFSET_S)
    if not lowest_s <= delay_ms / 1000 <= highest_s or 0 < abs(delay_ms) < 1:
        raise AdaposeError(
            f"{delay_ms:g} is no delay. Give milliseconds, from {lowest_s * 1000:.0f} to {highest_s * 1000:.0f}."
        )


def _align(opened: Session, by_hand_ms: float | None) -> Session:
    if not (len(opened.frame_stamp_ns) and opened.shapes):
        raise AdaposeError(f"{opened.path} does not have both frames and CSI, so there is nothing to align.")
    if by_hand_ms is not None:
        check_delay(by_hand_ms, has_one_clock=opened.info.has_one_clock)
        is_due = opened.video_path.exists() and not opened.is_measured
        alignment = _measure(opened) if is_due else opened.alignment
        return _store_and_remember(opened, alignment.model_copy(update={"by_hand_ms": by_hand_ms}))
    if not opened.video_path.exists():
        raise AdaposeError(f"{opened.path} has no video to measure a delay in. Set it with --camera-delay.")
    measured = _measure(opened)
    if measured.delay_ms is not None:
        return _store_and_remember(opened, measured)
    kept = _store(opened, opened.alignment.model_copy(update={"estimate": measured.estimate, "view": measured.view}))
    return _with_remembered_delay(kept) if kept.alignment.by_hand_ms is None else kept


def _with_remembered_delay(session: Session) -> Session:
    if (delay_ms := recall_delay(session.info)) is None:
        return session
    log.warning("%s gives no camera delay of its own, so its camera's last is used: %.0f ms.", session.path, delay_ms)
    with session.alone() as current:
        return _store(current, current.alignment.model_copy(update={"remembered_ms": delay_ms}))


def _store_and_remember(session: Session, alignment: Alignment) -> Session:
    stored = _store(session, alignment)
    if alignment.delay_ms is not None:
        remember_delay(session.info, alignment.delay_ms)
    return stored


def _store(session: Session, alignment: Alignment) -> Session:
    with new_file(session.path / ALIGNMENT_FILE, overwrite=True) as draft:
        alignment.write(draft)
    return Session(session.path)


def _measure(session: Session) -> Alignment:
    has_one_clock = session.info.has_one_clock
    until_s = MEASURED_S if has_one_clock else math.inf
    with progress(f"Measuring the camera's delay in {session.path}", None):
        video, view = watch_video(session, until_s)
        if sum(session.shapes.values()) < 2:
            return Alignment(view=view)
        csi = listen_to_csi(session, until_s)
        return Alignment(estimate=match(video, csi, CAMERA_DELAYS_S) if has_one_clock else match(video, csi), view=view)
