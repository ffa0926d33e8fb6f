"""Hands each pose to every viewer. It lives on the event loop."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from adapose.server.tracker import PoseMessage

_MAX_WAITING = 16  # half a second


class Broadcast:
    def __init__(self) -> None:
        self.latest = PoseMessage(time=0, source=None, state="stale")
        self._viewers: set[asyncio.Queue[str]] = set()

    def publish(self, message: PoseMessage) -> None:
        self.latest, text = message, message.model_dump_json()
        for waiting in self._viewers:
            if waiting.full():  # a slow viewer loses its oldest poses, and delays nobody
                waiting.get_nowait()
            waiting.put_nowait(text)

    @contextmanager
    def subscribe(self) -> Iterator[asyncio.Queue[str]]:
        waiting: asyncio.Queue[str] = asyncio.Queue(_MAX_WAITING)
        waiting.put_nowait(self.latest.model_dump_json())
        self._viewers.add(waiting)
        try:
            yield waiting
        finally:
            self._viewers.remove(waiting)
