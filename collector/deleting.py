"""`delete-video`: keep what was learned from the pictures, and not the pictures."""

from collections.abc import Iterable
from pathlib import Path

from adapose.collector.alignment.aligning import align_if_due
from adapose.collector.checking import preview_file
from adapose.errors import AdaposeError
from adapose.session import FrameState, find_sessions


def delete_video(sessions: Iterable[Path | str]) -> list[Path]:
    """Returns what it deleted. Deletes nothing unless every session is aligned and labelled."""
    filmed = [session for session in find_sessions(sessions) if session.video_path.exists()]
    for session in filmed:
        with session.alone() as current:
            align_if_due(current).require_alignment()  # this is the last chance to measure
            labels = current.labels()
        if not labels or not labels.count(FrameState.PERSON) or labels.unknown_count > len(labels.state) / 2:
            raise AdaposeError(
                f"{session.path} is not labelled, or mostly not, so nothing was deleted. Run `adapose label "
                f"--overwrite`, or delete {session.video_path} yourself."
            )
    deleted = []
    for session in filmed:
        with session.alone():
            deleted += _delete(session.video_path, session.draft_labels_path)
    return deleted + _delete(preview_file())


def _delete(*files: Path) -> list[Path]:
    present = [file for file in files if file.exists()]
    for file in present:
        file.unlink()
    return present
