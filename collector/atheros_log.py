"""Atheros CSI Tool logs, in and out."""

import logging
from pathlib import Path

from adapose.atheros import open_log
from adapose.link.protocol import Batch
from adapose.progress import progress
from adapose.session import Session, SessionInfo, new_session

_RECORDS_PER_PIECE = 1000

log = logging.getLogger(__name__)


def import_log(source: Path, out: Path) -> None:
    opened = open_log(source)
    records = opened.timed_records()
    if opened.leftover_bytes:
        log.warning("Skipped %d bytes of %s that were damaged or cut short.", opened.leftover_bytes, source)
    info = SessionInfo(source="imported", origin=f"file {source.name}")
    with new_session(out, info) as writer, progress(f"Importing {source.name}", len(records)) as advance:
        for first in range(0, len(records), _RECORDS_PER_PIECE):
            piece = records[first : first + _RECORDS_PER_PIECE]
            writer.add_batch(Batch(0, first, piece))
            writer.sync(int(piece.time_ns[-1]))
            advance(len(piece))


def export_log(session: Session, out: Path) -> None:
    if session.is_simulated:
        log.warning("An Atheros log cannot say that it is simulated. Say so when you pass it on, or export an .npz.")
    with out.open("wb") as file, progress(f"Exporting {session.path}", session.packet_count) as advance:
        for records in session.records():
            file.write(records.entries().data)
            advance(len(records))
