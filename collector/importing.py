"""`import`: recognises a source and makes sessions of it."""

from pathlib import Path

from adapose.collector.alignment.aligning import align_if_due
from adapose.collector.importers import IMPORTERS
from adapose.collector.importers.job import Job
from adapose.errors import AdaposeError
from adapose.session import Session, find_sessions
from adapose.session.info import Study

_START_BYTES = 1 << 15


def import_sessions(
    source: Path | str,
    out: Path | str,
    *,
    video: Path | str | None = None,
    study: Study | None = None,
    link: int | None = None,
) -> list[Session]:
    """One session at `out`; or for a tree of MM-Fi sequences, a folder of them.

    `link` picks one link of an .npz that holds several.
    """
    source, start = Path(source), b""
    if not source.is_dir():
        with source.open("rb") as file:
            start = file.read(_START_BYTES)
        if not start:
            raise AdaposeError(f"{source} is empty. Record or copy it again.")
    for importer in IMPORTERS:
        if importer.recognises(source, start):
            importer.read(Job(source, Path(out), study or Study(), Path(video) if video else None, link))
            return [align_if_due(session) for session in find_sessions([out])]
    raise AdaposeError(
        f"{source} is nothing that adapose can import. It takes Atheros, Intel 5300, Nexmon and ESP32 captures, the "
        "exchange .npz or a video, one file at a time; or an MM-Fi folder that has wifi-csi in or below it. "
        "docs/importing.md lists the formats."
    )
