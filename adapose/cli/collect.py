from pathlib import Path

from adapose.cli.reports import describe_session
from adapose.cli.terminal import say
from adapose.collector import deleting
from adapose.collector.alignment import aligning
from adapose.collector.exporting import export_session
from adapose.collector.importing import import_sessions
from adapose.session import find_sessions
from adapose.session.info import Study


def import_(
    source: Path,
    /,
    *,
    out: Path,
    video: Path | None = None,
    person: str | None = None,
    room: str | None = None,
    action: str | None = None,
    link: int | None = None,
) -> None:
    """Make a session from another tool's data.

    Args:
        source: An Atheros, Intel 5300, Nexmon or ESP32 capture, an .npz, an MM-Fi folder or a video.
        out: The session folder to create; for a tree of MM-Fi sequences, the folder of sessions.
        video: A video of the same scene. It is aligned with the CSI by the motion in both.
        person: Who was recorded.
        room: Where.
        action: What they did.
        link: The link to take, from an .npz whose `link` array has several values.
    """
    study = Study(person=person, room=room, action=action)
    for session in import_sessions(source, out, video=video, study=study, link=link):
        say(describe_session(session))


def export(session: Path, /, *, out: Path, pictures: Path | None = None, overwrite: bool = False) -> None:
    """Write a session as an .npz, an Atheros log or COCO keypoints.

    Args:
        session: The session folder.
        out: FILE.npz for CSI and labels, FILE.dat for the raw records, or FILE.json for COCO keypoints.
        pictures: A new folder for the labelled frames, as the JPEG files that the COCO file names.
        overwrite: Replace the file if it exists.
    """
    export_session(session, out, pictures=pictures, overwrite=overwrite)
    say(out)


def align(*sessions: Path, camera_delay: float | None = None) -> None:
    """Measure how late a session's frames are, or set it by hand.

    Args:
        sessions: Sessions, or folders of them.
        camera_delay: In milliseconds: a moment's time in the video minus its time in the CSI. Default: measure it.
    """
    for session in find_sessions(sessions):
        say(f"{session.path}: camera delay {aligning.align(session.path, by_hand_ms=camera_delay).alignment}")


def delete_video(*sessions: Path) -> None:
    """Delete the video of labelled sessions, and the camera's preview. The labels stay.

    Args:
        sessions: Sessions, or folders of them.
    """
    say("\n".join(f"Deleted {file}" for file in deleting.delete_video(sessions)) or "There was no video.")
