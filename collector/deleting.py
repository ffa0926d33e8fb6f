"""`delete-video`: keep what was learned from the pictures, and not the pictures."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from adapose.arguments import Paths, as_list
from adapose.collector.alignment.aligning import align_if_due
from adapose.collector.checking import preview_file
from adapose.errors import AdaposeError
from adapose.session import FrameState, Session, find_sessions

_VIDEO_SUFFIX = re.compile(
    r"\.(mkv|webm|mp4|m4v|mov|avi|mpe?g|m?ts|m2ts|wmv|flv|3gp|ogv|mjpe?g|h26[45])\b", re.IGNORECASE
)
_MATROSKA_START = b"\x1a\x45\xdf\xa3"

log = logging.getLogger(__name__)


def delete_video(sessions: Paths, *, requires_labels: bool = True) -> list[Path]:
    """Delete the video of sessions, and the camera's preview. Returns the files that it deleted.

    Nothing is deleted unless every session is labelled, and aligned if its video was imported. No link is followed out
    of the given folders. Where links or copies keep footage, the rest is deleted and an AdaposeError names what stays.
    A caller that knows the labels to be good enough, however few, turns `requires_labels` off.
    """
    paths = as_list(sessions)
    folders = [Path(path).resolve() for path in paths]
    own, stays = [], []
    for session in find_sessions(paths):
        if any(map(session.path.resolve().is_relative_to, folders)):
            own.append(session)
            stays += [f"{file} looks like another video." for file in _other_videos(session)]
        elif os.path.lexists(session.video_path):
            stays.append(
                f"{session.path} leads out of the folder, to {session.path.resolve()}. Name it to delete there."
            )

    filmed = [_made_ready(session, requires_labels) for session in own if os.path.lexists(session.video_path)]
    stays += _kept_by_links([session.video_path for session in filmed])
    deleted = []
    for session in filmed:
        with session.alone():
            deleted += _delete(session.video_path, session.draft_labels_path)
    deleted += _delete(preview_file())
    if stays:
        lines = ["Some footage stays. Delete it yourself, if it is yours to delete.", *stays]
        raise AdaposeError("\n".join([*lines, *(f"Removed {file}" for file in deleted)]))
    return deleted


def _other_videos(session: Session) -> list[Path]:
    return sorted(file for file in session.path.rglob("*") if file != session.video_path and _is_video(file))


def _is_video(file: Path) -> bool:
    """By a suffix anywhere in its name, as in video.mkv.bak. A renamed copy of ours is known by its first bytes."""
    if _VIDEO_SUFFIX.search(file.name):
        return not file.is_dir()
    if not file.is_file():
        return False
    with file.open("rb") as opened:
        return opened.read(len(_MATROSKA_START)) == _MATROSKA_START


def _made_ready(session: Session, requires_labels: bool) -> Session:
    """Take from the video all that it can still give, or refuse."""
    with session.alone() as current:
        session = align_if_due(current)  # this is the last chance to measure
        session.require_alignment()
        labels = session.labels()
    is_labelled = labels and labels.count(FrameState.PERSON) and labels.unknown_count <= len(labels.state) / 2
    if requires_labels and not is_labelled:
        raise AdaposeError(
            f"{session.path} is not labelled, or mostly not, so nothing was deleted. Run `adapose label "
            f"--overwrite`, or delete {session.video_path} yourself."
        )
    # This video has failed to give a delay, so keeping it would gain nothing. A delay can be set without it.
    if session.has_doubtful_delay:
        log.warning(
            "The camera delay of %s is %s. Its labels may be out of step until `adapose align --camera-delay MS` "
            "sets it, which needs no video.",
            session.path,
            session.alignment,
        )
    return session


def _kept_by_links(videos: list[Path]) -> Iterator[str]:
    """Name the footage that would outlast the removal of all these paths."""
    files = {video.resolve(): video.stat() for video in videos if not video.is_symlink()}
    names = Counter((status.st_dev, status.st_ino) for status in files.values())
    for video in videos:
        if not video.exists():
            yield f"{video} was a link to {video.readlink()}, which is not there now. It may be on an unplugged disk."
        elif (target := video.resolve()) not in files:
            yield f"{target} stays: {video} was only a link to it."
    for file, status in files.items():
        if status.st_nlink > names[status.st_dev, status.st_ino]:
            yield f"{file} had a hard link elsewhere on its disk. `find FOLDER -inum {status.st_ino}` shows where."


def _delete(*files: Path) -> list[Path]:
    present = list(filter(os.path.lexists, files))
    for file in present:
        file.unlink()
    return present
