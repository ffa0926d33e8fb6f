"""`serve` for half an hour at 1000 packets a second, with all that the page asks for."""

import asyncio
from pathlib import Path

from benchmarks.measure import heading, row, running
from benchmarks.watching import COLUMNS, first_pose, prepare, streaming, watch

MINUTES, MINUTES_PER_ROW = 30, 5


def run(scratch: Path) -> None:
    session, model = prepare(scratch, seed=43)
    heading("Minutes", *COLUMNS)
    with streaming(session) as stream, running("serve", model, "--router", stream.address, "--port", 0) as server:
        asyncio.run(first_pose(url := server.address()))
        for minute in range(0, MINUTES, MINUTES_PER_ROW):
            cells = asyncio.run(watch(server, url, stream, 60 * MINUTES_PER_ROW, viewers=1, with_page=True))
            row(f"{minute} to {minute + MINUTES_PER_ROW}", *cells)
