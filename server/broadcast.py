"""Hands each message to every viewer. It lives on the event loop."""

import asyncio
from contextlib import suppress
from typing import Generic, TypeVar

from starlette.status import WS_1013_TRY_AGAIN_LATER
from starlette.websockets import WebSocket, WebSocketDisconnect

from adapose.server.messages import Message

MAX_VIEWERS = 250
MAX_WAITING = 16  # half a second of poses

Kind = TypeVar("Kind", bound=Message)


class Broadcast(Generic[Kind]):
    def __init__(self, latest: Kind) -> None:
        self.latest, self.dropped = latest, 0
        self._viewers: set[asyncio.Queue[str]] = set()

    @property
    def viewer_count(self) -> int:
        return len(self._viewers)

    def publish(self, message: Kind) -> None:
        self.latest, text = message, message.model_dump_json() if self._viewers else ""
        for waiting in self._viewers:
            if waiting.full():  # a slow viewer loses its oldest, and delays nobody
                waiting.get_nowait()
                self.dropped += 1
            waiting.put_nowait(text)

    async def serve(self, viewer: WebSocket) -> None:
        """The latest message and all that follow, until the viewer leaves."""
        await viewer.accept()
        if self.viewer_count >= MAX_VIEWERS:
            return await viewer.close(WS_1013_TRY_AGAIN_LATER, f"There are {MAX_VIEWERS} viewers already.")
        waiting: asyncio.Queue[str] = asyncio.Queue(MAX_WAITING)
        waiting.put_nowait(self.latest.model_dump_json())
        self._viewers.add(waiting)
        sending = asyncio.create_task(_send(viewer, waiting))
        try:
            while (await viewer.receive())["type"] != "websocket.disconnect":
                pass
        finally:
            self._viewers.remove(waiting)
            sending.cancel()


async def _send(viewer: WebSocket, waiting: asyncio.Queue[str]) -> None:
    # Starlette raises RuntimeError for a send after the close that a shutdown starts.
    with suppress(WebSocketDisconnect, RuntimeError):
        while True:
            await viewer.send_text(await waiting.get())
