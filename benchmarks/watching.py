"""A stand-in router that notes when each frame's last packet leaves, and viewers that note when its pose arrives."""

import asyncio
import json
import multiprocessing
import time
from collections.abc import Iterator, MutableSequence
from contextlib import AsyncExitStack, contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from websockets.asyncio.client import ClientConnection, connect

from adapose.frontend import STEP_NS
from adapose.link.protocol import Batch, ClockReply, Status, TruePoses
from adapose.simulator.feeds import replayed_feed
from adapose.simulator.standin import StandInRouter
from benchmarks.measure import Command

COLUMNS = "Poses a second", "Latency: median", "99th percentile", "Share of a core", "Memory"
_REMEMBERED_STEPS = 1024


class Stream(NamedTuple):
    address: str
    sent_ns: MutableSequence[int]
    """By step, in a ring."""


class _TimedRouter(StandInRouter):
    sent_ns: MutableSequence[int]
    _step = 0

    def _send(self, identity: bytes, message: Batch | ClockReply | Status | TruePoses) -> bool:
        if isinstance(message, Batch):
            before, self._step = self._step, int(message.records.time_ns[-1]) // STEP_NS
            for step in range(before + 1, self._step + 1):
                self.sent_ns[step % _REMEMBERED_STEPS] = time.monotonic_ns()
        return super()._send(identity, message)


def _route(session: Path, sent_ns: MutableSequence[int], pipe: Connection) -> None:
    router = _TimedRouter(replayed_feed(session), port=0)
    router.sent_ns = sent_ns
    pipe.send(str(router.address))
    router.run()


def prepare(scratch: Path, seed: int) -> tuple[Path, Path]:
    """A minute at 1000 packets a second, and a model of it."""
    options = "--seed", seed, "--rate", 1000, "--seconds", 60
    Command("simulate", "room", "--out", scratch / "room", *options).wait()
    Command("train", scratch / "room", "--out", scratch / "model").wait()
    return scratch / "room/person-000", scratch / "model"


@contextmanager
def streaming(session: Path) -> Iterator[Stream]:
    context = multiprocessing.get_context("spawn")
    sent_ns, (ours, theirs) = context.RawArray("q", _REMEMBERED_STEPS), context.Pipe()
    process = context.Process(target=_route, args=(session, sent_ns, theirs), daemon=True)
    process.start()
    try:
        yield Stream(ours.recv(), sent_ns)
    finally:
        process.kill()


def websocket(url: str, route: str) -> connect:
    return connect(url.replace("http", "ws") + f"ws/{route}")


async def first_pose(url: str) -> None:
    async with websocket(url, "poses") as viewer:
        while json.loads(await viewer.recv())["state"] not in ("tracking", "empty"):
            pass


async def watch(server: Command, url: str, stream: Stream, seconds: float, viewers: int, with_page: bool) -> list[str]:
    """The cells of `COLUMNS`. The rate is that of the viewer who got fewest."""
    arrivals: list[list[int]] = [[] for _ in range(viewers)]

    async def read(viewer: ClientConnection, latencies_ns: list[int] | None) -> None:
        await viewer.recv()  # from before it joined
        async for text in viewer:
            if latencies_ns is not None and (pose := json.loads(text))["state"] in ("tracking", "empty"):
                step = round(pose["time"] * 1e9 / STEP_NS)
                latencies_ns.append(time.monotonic_ns() - stream.sent_ns[step % _REMEMBERED_STEPS])

    process, readers = psutil.Process(server.process.pid), []
    async with AsyncExitStack() as stack:
        for route, latencies_ns in [("poses", each) for each in arrivals] + [
            ("status", None),
            ("signal", None),
        ] * with_page:
            viewer = await stack.enter_async_context(websocket(url, route))
            readers.append(asyncio.create_task(read(viewer, latencies_ns)))
        for each in arrivals:
            each.clear()
        process.cpu_percent()
        await asyncio.sleep(seconds)
        median_ms, p99_ms = np.percentile(np.concatenate(arrivals), [50, 99]) / 1e6
        return [
            f"{min(map(len, arrivals)) / seconds:.1f}",
            f"{median_ms:.1f} ms",
            f"{p99_ms:.1f} ms",
            f"{process.cpu_percent():.1f}%",
            f"{process.memory_info().rss / 1e6:.1f} MB",
        ]
