"""`serve` at 1000 packets a second: its start, and its stream to one viewer and to many."""

import asyncio
from pathlib import Path

import httpx

from benchmarks.measure import Command, heading, row, running
from benchmarks.watching import COLUMNS, Stream, first_pose, prepare, streaming, watch, websocket

SECONDS = 30


def run(scratch: Path) -> None:
    session, model = prepare(scratch, seed=42)
    Command("train", session, "--network", "wpnet", "--updates", 1, "--out", scratch / "wpnet").wait()
    with streaming(session) as stream:
        with running("serve", model, "--router", stream.address, "--port", 0) as server:
            url = server.address()
            httpx.get(url).raise_for_status()
            page_s = server.elapsed_s
            asyncio.run(first_pose(url))
            print(f"The page is served after {page_s:.2f} s, and the first pose after {server.elapsed_s:.2f} s.\n")
            heading("Viewers", *COLUMNS)
            row("1", *asyncio.run(watch(server, url, stream, SECONDS, 1, with_page=False)))
            row("1, with the page's signal views", *asyncio.run(watch(server, url, stream, SECONDS, 1, with_page=True)))
            row("10", *asyncio.run(watch(server, url, stream, SECONDS, 10, with_page=False)))
            row("100, and one stalled", *asyncio.run(_with_a_stalled_viewer(server, url, stream)))
        with running("serve", scratch / "wpnet", "--router", stream.address, "--port", 0) as server:
            asyncio.run(first_pose(url := server.address()))
            row("1, of WPNet", *asyncio.run(watch(server, url, stream, SECONDS, 1, with_page=False)))


async def _with_a_stalled_viewer(server: Command, url: str, stream: Stream) -> list[str]:
    stalled = await websocket(url, "poses")
    stalled.transport.pause_reading()
    cells = await watch(server, url, stream, SECONDS, 100, with_page=False)
    stalled.transport.abort()
    return cells
