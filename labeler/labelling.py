"""`label`: a pose for each frame of each session."""

import logging
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from adapose.errors import AdaposeError
from adapose.labeler.backend import Backend, load_backend
from adapose.progress import progress
from adapose.session import Labels, LabelsInfo, Session, find_sessions
from adapose.session.video import read_pictures

log = logging.getLogger(__name__)


def label(sessions: Iterable[Path | str], *, backend: str = "mediapipe", overwrite: bool = False) -> list[Session]:
    """Label the sessions that have video, and return them. Existing labels are kept unless `overwrite`."""
    found = find_sessions(sessions)
    filmed = [session for session in found if session.video_path.exists()]
    if not filmed:
        raise AdaposeError(f"There is no video to label in {found[0].path}. Record with --camera.")
    backend_type = load_backend(backend)
    for session in found:
        if session not in filmed:
            log.warning("%s has no video, and was left as it is.", session.path)
        elif session.labels_path.exists() and not overwrite:
            log.warning("%s is labelled already. Pass --overwrite to label it again.", session.path)
        else:
            with closing(backend_type()) as model:
                _label_frames(session, model).write(session.labels_path)
    return filmed


def _label_frames(session: Session, model: Backend) -> Labels:
    labels = Labels.unknown(LabelsInfo(made_by=model.made_by), session.frame_time_ns)
    with progress(f"Labelling {session.path}", len(session.frame_time_ns)) as advance:
        for frame, picture in read_pictures(session.video_path, session.frame_time_ns):
            if detection := model.detect(picture):
                labels.set_person(frame, *detection)
            else:
                labels.set_empty(frame)
            advance(1)
    if not labels.state.any():
        raise AdaposeError(f"No picture could be read from {session.video_path}. Restore it from a copy.")
    return labels
