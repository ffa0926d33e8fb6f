import signal
import threading
from pathlib import Path

from adapose.cli.options import TERMINATING_SIGNALS, Seconds
from adapose.cli.reports import describe_session
from adapose.collector import recording
from adapose.collector.exporting import export_session
from adapose.collector.importing import import_session
from adapose.errors import AdaposeError
from adapose.link.address import find_router
from adapose.settings import load_settings


def record(*, out: Path, router: str | None = None, camera: str | None = None, seconds: Seconds | None = None) -> None:
    """Record CSI and video into a session.

    Args:
        out: The session folder to create.
        router: The receiver, as HOST[:PORT]. Default: from adapose.toml.
        camera: An index, a stream URL, a video file (looped), or "none". Default: from adapose.toml.
        seconds: How long to record. Default: until Ctrl-C.
    """
    address, chosen = find_router(router), camera or load_settings().camera
    if chosen is None:
        raise AdaposeError("No camera is set. Pass --camera 0 for the first webcam, or --camera none for CSI alone.")
    stop = threading.Event()
    for ending in signal.SIGINT, *TERMINATING_SIGNALS:
        signal.signal(ending, lambda *_: stop.set())
    session = recording.record(
        out, address, camera=None if chosen == "none" else str(chosen), seconds=seconds, stop=stop
    )
    print(describe_session(session))


def import_(source: Path, /, *, out: Path) -> None:
    """Make a session from an Atheros log or an .npz.

    Args:
        source: The file. Its kind, shape and byte order are recognised.
        out: The session folder to create.
    """
    print(describe_session(import_session(source, out)))


def export(session: Path, /, *, out: Path, overwrite: bool = False) -> None:
    """Write a session as an .npz or an Atheros log.

    Args:
        session: The session folder.
        out: FILE.npz for CSI and labels, or FILE.dat for the raw records.
        overwrite: Replace the file if it exists.
    """
    export_session(session, out, overwrite=overwrite)
    print(out)
