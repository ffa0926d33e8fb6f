import signal
import sys
import threading
import webbrowser
from pathlib import Path

from adapose.cli.options import TERMINATING_SIGNALS, Camera, Seconds
from adapose.cli.recording_display import recording_display
from adapose.cli.reports import describe_session, print_findings
from adapose.cli.terminal import say
from adapose.collector import recording
from adapose.collector.checking import check_setup, preview_file
from adapose.errors import AdaposeError
from adapose.link.address import find_router
from adapose.routine import ROUTINE_S
from adapose.session.info import Study
from adapose.settings import load_settings


def record(
    *,
    out: Path | None = None,
    router: str | None = None,
    camera: Camera = None,
    seconds: Seconds | None = None,
    guided: bool = False,
    person: str | None = None,
    room: str | None = None,
    action: str | None = None,
    camera_delay: float | None = None,
    check: bool = False,
) -> None:
    """Record CSI and video into a session.

    Args:
        out: The session folder to create.
        router: The receiver, as HOST[:PORT]. Default: from adapose.toml.
        camera: An index, a stream URL, a video file (looped), or "none". Default: from adapose.toml.
        seconds: How long to record. Default: until Ctrl-C.
        guided: Show large prompts that lead one person through two minutes of places and movements.
        person: Who is recorded.
        room: Where.
        action: What they do.
        camera_delay: How late the camera's frames are, in milliseconds. Default: measured afterwards, or else
            this camera's last.
        check: Record nothing: list the cameras, preview the view, and check the router and the disk.
    """
    chosen = camera or load_settings().camera
    camera = None if chosen in (None, "none") else str(chosen)
    if check:
        _check(router, camera, out or Path(), seconds)
        return
    if out is None:
        raise AdaposeError("Name the session with --out, or try the set-up first with --check.")
    address = find_router(router)
    if chosen is None:
        raise AdaposeError("No camera is set. Pass --camera with an index from `adapose record --check`, or none.")
    stop, seconds = threading.Event(), seconds or (ROUTINE_S if guided else None)

    def finish(*_: object) -> None:
        """The first signal ends the recording in good order. A second does not wait for the delay to be measured."""
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    for ending in signal.SIGINT, *TERMINATING_SIGNALS:
        signal.signal(ending, finish)
    with recording_display("" if seconds else " (Ctrl-C to finish)", guided=guided) as show:
        session = recording.record(
            out,
            address,
            camera=camera,
            seconds=seconds,
            study=Study(person=person, room=room, action=action),
            camera_delay_ms=camera_delay,
            stop=stop,
            on_status=show,
        )
    say(describe_session(session))


def _check(router: str | None, camera: str | None, out: Path, seconds: float | None) -> None:
    preview_file().unlink(missing_ok=True)
    is_fine = print_findings(check_setup(router, camera, out, seconds))
    if not camera:
        say("Add --camera INDEX to see its view.")
    elif preview_file().exists() and sys.stdout.isatty():
        threading.Thread(target=webbrowser.open, args=[preview_file().as_uri()]).start()
    sys.exit(0 if is_fine else 1)
