"""Writing a standard Atheros CSI Tool log."""

import logging
from pathlib import Path

from adapose.progress import progress
from adapose.session import Session

log = logging.getLogger(__name__)


def export_log(session: Session, out: Path) -> None:
    if session.is_simulated:
        log.warning("An Atheros log cannot say that it is simulated. Say so when you pass it on, or export an .npz.")
    with out.open("wb") as file, progress(f"Exporting {session.path}", session.packet_count) as advance:
        for records in session.records():
            file.write(records.entries().data)
            advance(len(records))
