"""`serve` at 1000 packets a second: its start, its streams and its routes."""

import asyncio
import time
from pathlib import Path

import httpx
import numpy as np

from benchmarks.measure import Command, heading, row, running
from benchmarks.watching import COLUMNS, Stream, first_pose, prepare, streaming, watch, websocket

SECONDS = 30
REQUESTS = 300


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
    with running("serve", model, "--replay", session, "--port", 0) as server:
        _time_routes(server.address())


async def _with_a_stalled_viewer(server: Command, url: str, stream: Stream) -> list[str]:
    stalled = await websocket(url, "poses")
    stalled.transport.pause_reading()
    cells = await watch(server, url, stream, SECONDS, 100, with_page=False)
    stalled.transport.abort()
    return cells


def _time_routes(url: str) -> None:
    routes = "/", "/api/pose", "/api/link", "/api/model", "/api/health", "/metrics", "/api/replay"
    paths = {f"`{route}`": [route] * REQUESTS for route in routes}
    frames = {"in order": np.arange(REQUESTS) / 31, "at random": np.random.default_rng(0).uniform(0, 60, REQUESTS)}
    paths |= {f"Video frames, {order}": [f"/api/replay/frame?time={each}" for each in s] for order, s in frames.items()}
    asyncio.run(first_pose(url))
    print()
    heading("Route, during a replay", "Median", "99th percentile")
    with httpx.Client(base_url=url) as client:
        for name, requests in paths.items():
            times_ms = []
            for path in requests:
                started_s = time.perf_counter()
                client.get(path).raise_for_status()
                times_ms.append(1000 * (time.perf_counter() - started_s))
            row(name, *(f"{ms:.1f} ms" for ms in np.percentile(times_ms, [50, 99])))
