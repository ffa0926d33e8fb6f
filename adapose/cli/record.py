import signal
import sys
import threading
import time
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from rich.live import Live
from rich.text import Text

from adapose.cli.options import TERMINATING_SIGNALS, Seconds
from adapose.cli.reports import describe_session, print_findings
from adapose.collector import recording
from adapose.collector.checking import check_setup, preview_file
from adapose.collector.monitor import LiveStatus
from adapose.errors import AdaposeError
from adapose.link.address import find_router
from adapose.progress import stderr
from adapose.session.info import Study
from adapose.settings import load_settings

_LOG_INTERVAL_S = 10


def record(
    *,
    out: Path | None = None,
    router: str | None = None,
    camera: Annotated[str | None, Parameter(env_var="ADAPOSE_CAMERA")] = None,
    seconds: Seconds | None = None,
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
        person: Who is recorded.
        room: Where.
        action: What they do.
        camera_delay: How late the camera's frames are, in milliseconds. Default: measured afterwards.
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
    stop = threading.Event()

    def finish(*_: object) -> None:
        """The first signal ends the recording in good order. A second does not wait for the delay to be measured."""
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    for ending in signal.SIGINT, *TERMINATING_SIGNALS:
        signal.signal(ending, finish)
    with _status_line("" if seconds else " (Ctrl-C to finish)") as show:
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
    print(describe_session(session))


def _check(router: str | None, camera: str | None, out: Path, seconds: float | None) -> None:
    preview_file().unlink(missing_ok=True)
    is_fine = print_findings(check_setup(router, camera, out, seconds))
    if not camera:
        print("Add --camera INDEX to see its view.")
    elif preview_file().exists() and sys.stdout.isatty():
        threading.Thread(target=webbrowser.open, args=[preview_file().as_uri()]).start()
    sys.exit(0 if is_fine else 1)


@contextmanager
def _status_line(hint: str) -> Iterator[Callable[[LiveStatus], None]]:
    """One line that is redrawn; or in a log, a new one now and then."""
    logged_at_s = -float("inf")

    def log(status: LiveStatus) -> None:
        nonlocal logged_at_s
        if time.monotonic() - logged_at_s >= _LOG_INTERVAL_S:
            logged_at_s = time.monotonic()
            stderr.print(f"{status}{hint}", soft_wrap=True)

    if not stderr.is_terminal:
        yield log
        return
    with Live(Text("Waiting for the router and the camera"), console=stderr, auto_refresh=False) as line:
        yield lambda status: line.update(Text(f"Recording{hint}\n{status}"), refresh=True)
