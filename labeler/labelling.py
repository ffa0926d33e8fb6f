"""`label`: a pose for each frame of each session."""

import logging
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import numpy as np

from adapose.errors import AdaposeError
from adapose.labeler.backend import Backend, load_backend
from adapose.progress import progress
from adapose.session import Labels, LabelsInfo, Session, find_sessions
from adapose.session.video import read_frames

log = logging.getLogger(__name__)


def label(sessions: Iterable[Path | str], *, backend: str = "mediapipe", overwrite: bool = False) -> list[Session]:
    """Label the sessions that have video, and return them. Existing labels are kept unless `overwrite`."""
    found = find_sessions(sessions)
    filmed = [session for session in found if session.video_path.exists()]
    if not filmed:
        raise AdaposeError(f"There is no video to label in {found[0].path}. Record with --camera.")
    backend_type, unreadable = load_backend(backend), []
    for session in found:
        if session not in filmed:
            log.warning("%s has no video, and was left as it is.", session.path)
        elif session.labels_path.exists() and not overwrite:
            log.warning("%s is labelled already. Pass --overwrite to label it again.", session.path)
        else:
            with closing(backend_type()) as model:
                labels = _label_frames(session, model)
            if labels.state.any():
                labels.write(session.labels_path)
            else:
                unreadable.append(str(session.video_path))
    if unreadable:
        raise AdaposeError(f"There is no picture in {', '.join(unreadable)}. Record again; the rest is labelled.")
    return filmed


def _label_frames(session: Session, model: Backend) -> Labels:
    labels = Labels.unknown(LabelsInfo(made_by=model.made_by), session.frame_stamp_ns)
    with progress(f"Labelling {session.path}", len(session.frame_stamp_ns)) as advance:
        for frame, picture in read_frames(session.video_path, session.frame_stamp_ns):
            if detection := model.detect(np.asarray(picture.to_ndarray(format="rgb24"), np.uint8)):
                labels.set_person(frame, *detection)
            else:
                labels.set_empty(frame)
            advance(1)
    return labels
