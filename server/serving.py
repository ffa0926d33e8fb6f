"""`serve`: live poses in a browser, with the camera off."""

import secrets
import socket
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import uvicorn

from adapose.errors import AdaposeError
from adapose.link.address import RouterAddress
from adapose.model import Model
from adapose.server.access import is_loopback
from adapose.server.app import create_app
from adapose.server.sources import from_router, from_session
from adapose.server.tracker import Tracker
from adapose.session import Session

DEFAULT_PORT = 8000


def serve(
    model: Path | str,
    source: RouterAddress | Session,
    *,
    host: str = "127.0.0.1",
    port: int = DEFAULT_PORT,
    on_ready: Callable[[str], object] = print,
) -> None:
    """Serve until interrupted. `on_ready` gets the page's address, which off loopback includes a new token."""
    opened = Model(model)
    spec = opened.card.front_end
    if isinstance(source, Session):
        spec.check(str(source.path), source.shape, all(packets.has_phase for packets in islice(source.packets(), 1)))
        tracker = Tracker(opened, partial(from_session, source))
    else:
        tracker = Tracker(opened, partial(from_router, source, spec))
    token = None if is_loopback(host) else secrets.token_urlsafe(24)
    config = uvicorn.Config(
        create_app(opened.card, tracker, token),
        log_level="warning",
        ws="websockets-sansio",
        ws_per_message_deflate=False,
        ws_max_size=1024,
        timeout_graceful_shutdown=2,
    )
    with listen(host, port) as listener:
        name = {"0.0.0.0": socket.gethostname(), "::": socket.gethostname()}.get(
            host, f"[{host}]" if ":" in host else host
        )
        on_ready(f"http://{name}:{listener.getsockname()[1]}/" + (f"?token={token}" if token else ""))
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
