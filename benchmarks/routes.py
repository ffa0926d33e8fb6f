"""The server's routes, while it replays a session."""

import asyncio
import json
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from websockets.sync.client import connect

from benchmarks.measure import running
from benchmarks.watching import first_pose

REQUESTS, JUMPS = 200, 40


def time_routes(model: Path, session: Path) -> dict[str, str]:
    with running("serve", model, "--replay", session, "--port", 0) as server:
        asyncio.run(first_pose(url := server.address()))
        cells = {"`serve --replay`, to the first pose": f"{server.elapsed_s:.1f} s"}
        with (
            httpx.Client(base_url=url) as client,
            connect(url.replace("http", "ws") + "ws/poses", max_queue=None) as poses,
        ):

            def get(path: str) -> None:
                client.get(path).raise_for_status()

            def jump(time_s: float) -> None:
                client.post("/api/replay", json={"time": time_s})
                while not -0.1 < json.loads(poses.recv())["time"] - time_s < 1:
                    pass

            def join(route: str) -> None:
                with connect(url.replace("http", "ws") + f"ws/{route}") as viewer:
                    viewer.recv()

            def frame(time_s: float) -> None:
                get(f"/api/replay/frame?time={time_s}")

            anywhere_s = np.random.default_rng(0).uniform(1, client.get("/api/replay").json()["end"] - 2, JUMPS)
            cells["A jump, to its pose on `/ws/poses`"] = _timed(jump, anywhere_s)
            cells["Joining a WebSocket, to its first message"] = _timed(join, ["poses", "status", "signal"] * 20)
            cells["`/`"] = _timed(get, ["/"] * REQUESTS)
            cells["`/api/pose`, `link`, `model`, `health`, `replay`"] = _timed(
                get, [f"/api/{name}" for name in ("pose", "link", "model", "health", "replay")] * REQUESTS
            )
            cells["`/metrics`"] = _timed(get, ["/metrics"] * REQUESTS)
            cells["Video frames, in order"] = _timed(frame, np.arange(REQUESTS) / 31)
            cells["Video frames, at random"] = _timed(frame, anywhere_s)
        return cells | {"Peak memory": f"{server.interrupt().peak_mb:.0f} MB"}


def _timed(call: Callable[[Any], None], arguments: Iterable[object]) -> str:
    times_ms = []
    for argument in arguments:
        started_s = time.perf_counter()
        call(argument)
        times_ms.append(1000 * (time.perf_counter() - started_s))
    return "{:.1f}, {:.1f} ms".format(*np.percentile(times_ms, [50, 99]))
