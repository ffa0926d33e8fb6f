"""`label`: a pose for each frame of each session."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from adapose.arguments import Paths
from adapose.errors import AdaposeError
from adapose.labeler.backend import backend_type
from adapose.labeler.batches import read_batches
from adapose.labeler.csi_motion import csi_motion_ns
from adapose.labeler.detr import Detr
from adapose.labeler.drafts import drafting
from adapose.labeler.following import Follower
from adapose.labeler.marking import doubt_brief_absences, mark_joints, settle_second_people
from adapose.labeler.runtime import Runtime
from adapose.progress import progress
from adapose.session import FrameState, LabelsInfo, Session, find_sessions

log = logging.getLogger(__name__)


def label(
    sessions: Paths,
    *,
    backend: str = "hrnet",
    checkpoint: Path | str | None = None,
    fast: bool = False,
    device: str = "auto",
    start_s: float = 0,
    allow_bystanders: bool = False,
    overwrite: bool = False,
) -> list[Session]:
    """Label the sessions that have video, and return them. Existing labels are kept unless `overwrite`.

    The subject is the largest of the first people in view from `start_s` on. `allow_bystanders` keeps the subject's
    poses in frames that show a second person.
    """
    found = find_sessions(sessions)
    filmed = [session for session in found if session.video_path.exists()]
    if not filmed:
        raise AdaposeError(f"There is no video to label in {found[0].path}. Record with --camera.")
    pose_model, runtime = backend_type(backend), Runtime.choose(device, fast=fast)
    if due := {session: _first_frame(session, start_s) for session in _due(found, overwrite)}:
        model, detector = pose_model(runtime, Path(checkpoint) if checkpoint else None), Detr(runtime)
        follower = Follower(detector.detect, model, skips_frames=fast)
        made_by = f"{model.made_by}{', skipping frames' * fast}; people found by {detector.made_by}"
        made_by += f"; from {start_s:g} s" * bool(start_s) + "; bystanders allowed" * allow_bystanders
        if any(session.draft_labels_path.exists() for session in due):  # this goes on with a run over many sessions
            due = {session: frame for session, frame in due.items() if not _is_done(session, made_by)}
        unreadable = []
        for session, first_frame in due.items():
            with session.alone() as current:
                is_due = any(_due([current], overwrite))  # another run may have got there first
                if is_due and not _label_session(current, follower, made_by, first_frame, allow_bystanders):
                    unreadable.append(str(session.video_path))
        if unreadable:
            raise AdaposeError(f"There is no picture in {', '.join(unreadable)}. Record again; the rest is labelled.")
    return [Session(session.path) for session in filmed]


def prepare_models(backend: str = "hrnet", checkpoint: Path | str | None = None) -> None:
    """Download and export now whatever `label` will need, or fail as it would."""
    runtime = Runtime.choose()
    backend_type(backend)(runtime, Path(checkpoint) if checkpoint else None)
    Detr(runtime)


def _due(sessions: list[Session], overwrite: bool) -> Iterator[Session]:
    for session in sessions:
        if not session.video_path.exists():
            log.warning("%s has no video, and was left as it is.", session.path)
        elif session.labels_path.exists() and not overwrite:
            hint = "go on with the unfinished run" if session.draft_labels_path.exists() else "label it again"
            log.warning("%s is labelled already. Pass --overwrite to %s.", session.path, hint)
        else:
            yield session


def _is_done(session: Session, made_by: str) -> bool:
    with suppress(AdaposeError):  # damaged labels are made again
        labels = session.labels()
        return bool(labels and labels.info.made_by == made_by and not session.draft_labels_path.exists())
    return False


def _first_frame(session: Session, start_s: float) -> int:
    with session.alone() as recorded:
        since_first_s = (recorded.frame_stamp_ns - recorded.frame_stamp_ns[:1]) / 1e9
    if not start_s <= (seconds := since_first_s.max(initial=0)):
        raise AdaposeError(f"The video of {session.path} lasts {seconds:.1f} s. Give a --start before its end.")
    return int(since_first_s.searchsorted(start_s))


def _label_session(
    session: Session, follower: Follower, made_by: str, first_frame: int, allow_bystanders: bool
) -> bool:
    """False if its video has no picture."""
    with drafting(session, made_by, first_frame) as draft:
        labels, done = draft.labels, draft.trail.next_frame
        title = f"Labelling {session.path}" + (f", resumed at frame {done}" if done > first_frame else "")
        with progress(title, len(labels.state) - done) as advance:
            for batch in read_batches(session, done):
                draft.advance(follower.follow(draft.trail, batch, labels))
                advance(len(batch.frames))
        if draft.trail.next_frame == first_frame:
            return False
        assert session.info.image_size
        mark_joints(labels, session.info.image_size)
        doubt_brief_absences(labels)
        motion_ns = csi_motion_ns(session) if labels.count(FrameState.EMPTY) else []
        settle_second_people(labels, allow_bystanders=allow_bystanders)
        info = LabelsInfo(made_by=made_by, csi_motion_ns=tuple(motion_ns))
        replace(labels, info=info).write(session.labels_path)
    return True
