"""`serve`: live poses in a browser, with the camera off."""

import asyncio
import gc
import socket
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from urllib.parse import quote

import uvicorn
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from adapose.arguments import Texts, as_list
from adapose.errors import AdaposeError
from adapose.link.address import RouterAddress
from adapose.server.access import LOOPBACK_NAMES, RESPONSE_HEADERS, Guard, stored_token
from adapose.server.app import create_app
from adapose.server.pipeline import Pipeline
from adapose.server.sources import Replay, Router
from adapose.session import Session

DEFAULT_PORT = 8000
STALLED_S = 10.0
"""A viewer whose connection takes nothing for this long is dropped."""
_SEND_BUFFER_BYTES = 8192


def serve(
    model: Path | str | None,
    source: RouterAddress | Session,
    *,
    against: Path | str | None = None,
    host: str = "127.0.0.1",
    port: int = DEFAULT_PORT,
    allow_hosts: Texts = (),
    share_video: bool = False,
    on_ready: Callable[[str], object] = print,
) -> None:
    """Serve until interrupted. Without a model the page shows the signal alone.

    `on_ready` gets the page's address. Where other machines can reach the server, that includes its token, and a
    replay's video is shown only with `share_video`.
    """
    if against and not model:
        raise AdaposeError("--against needs a model to compare with. Give one: adapose serve MODEL --against OTHER")
    allow_hosts = as_list(allow_hosts)
    token = None if host in LOOPBACK_NAMES and not allow_hosts else stored_token()
    shares_video = share_video or not token
    packets = (
        Replay(source, shares_video=shares_video, has_model=bool(model))
        if isinstance(source, Session)
        else Router(source)
    )
    pipeline = Pipeline(packets, [Path(path) for path in (model, against) if path])
    if isinstance(source, Session):
        has_phase = all(piece.has_phase for piece in islice(source.packets(), 1))
        for served in pipeline.models:
            served.tracker.card.front_end.check(str(source.path), source.shape, has_phase)
    config = uvicorn.Config(
        Guard(create_app(pipeline), token, [host, *allow_hosts]),
        log_level="warning",
        headers=RESPONSE_HEADERS,
        proxy_headers=False,
        ws=_UnbufferedWebSocket,
        ws_per_message_deflate=False,
        ws_ping_interval=5,  # finds a viewer that has stopped reading before its buffers fill
        ws_max_size=1024,
        timeout_graceful_shutdown=2,
    )
    gc.freeze()  # or each full collection would walk every imported module, and hold up a pose
    with listen(host, port) as listener:
        name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        on_ready(f"http://{name}:{listener.getsockname()[1]}/" + (f"?token={quote(token)}" if token else ""))
        uvicorn.Server(config).run([listener])


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise AdaposeError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it: each pose leaves at once
    return listener


class _UnbufferedWebSocket(WebSocketsSansIOProtocol):
    """The usual buffers would hold minutes of poses for a slow viewer, where none could be dropped any more."""

    _stalled: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.transport.set_write_buffer_limits(0)
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)

    def pause_writing(self) -> None:
        super().pause_writing()
        # An orderly close would wait for the buffer to empty, and so for ever.
        self._stalled = self.loop.call_later(STALLED_S, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._stalled:
            self._stalled.cancel()
