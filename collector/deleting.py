"""`delete-video`: keep what was learned from the pictures, and not the pictures."""

from collections.abc import Iterable
from pathlib import Path

from adapose.collector.alignment.aligning import align_if_due
from adapose.collector.checking import preview_file
from adapose.errors import AdaposeError
from adapose.session import Labels, find_sessions


def delete_video(sessions: Iterable[Path | str]) -> list[Path]:
    """Returns what it deleted. Deletes nothing unless every session's labels cover all of its frames."""
    filmed = [session for session in find_sessions(sessions) if session.video_path.exists()]
    for session in filmed:
        if not session.labels_path.exists() or len(Labels.read(session.labels_path).time_ns) < len(
            session.frame_stamp_ns
        ):
            raise AdaposeError(f"{session.path} is not fully labelled, so nothing was deleted. Run `adapose label`.")
    for session in filmed:
        align_if_due(session)  # this is the last chance
    files = [session.video_path for session in filmed] + [preview_file()] * preview_file().exists()
    for file in files:
        file.unlink()
    return files
