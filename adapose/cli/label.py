from pathlib import Path

from adapose.collector.alignment.aligning import align_if_due
from adapose.labeler import labelling
from adapose.session import FrameState


def label(*sessions: Path, backend: str = "mediapipe", overwrite: bool = False) -> None:
    """Find 17 joints in each frame of a session's video.

    Args:
        sessions: Sessions, or folders of them.
        backend: The pose model.
        overwrite: Label again the sessions that have labels.
    """
    for session in labelling.label(sessions, backend=backend, overwrite=overwrite):
        align_if_due(session)
        if labels := session.labels():
            person, empty, unknown = map(labels.count, (FrameState.PERSON, FrameState.EMPTY, FrameState.UNKNOWN))
            print(f"{session.path}: {person} frames with a person, {empty} empty, {unknown} unknown")
            print(f"Model-labelled by {labels.info.made_by}")
