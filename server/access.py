"""Who may watch. Poses reveal who is at home."""

import hmac
import secrets
import socket
from collections.abc import Collection
from pathlib import Path

from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from adapose.errors import AdaposeError
from adapose.outputs import replace_text
from adapose.server.refusal import STYLE_SOURCE, Refusal
from adapose.settings import secrets_file

LOOPBACK_NAMES = {"localhost", "127.0.0.1", "::1"}
RESPONSE_HEADERS = [
    ("Content-Security-Policy", f"default-src 'self'; style-src 'self' {STYLE_SOURCE}; frame-ancestors 'none'"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
]
_COOKIE, _COOKIE_AGE_S = "adapose_token", 365 * 86_400
_MIN_TOKEN_LENGTH = 16

_UNKNOWN_NAME = Refusal(
    "This server does not go by that name", "Open the address that it printed, or give it `--allow-host NAME`."
)
_OTHER_SITE = Refusal("Pages from other sites may not use this server", "Open the address that it printed.")
_OPEN_WITH_TOKEN = "Open the whole address that `adapose serve` printed, with its token."
_NO_TOKEN = Refusal("This server needs its token", _OPEN_WITH_TOKEN, asks_for_token=True)
_WRONG_TOKEN = Refusal("The token is wrong, or has been replaced", _OPEN_WITH_TOKEN, asks_for_token=True)


def token_file() -> Path:
    return secrets_file().with_name("server_token")


def stored_token() -> str:
    """Made on first use and kept, so that a restart locks no viewer out."""
    if not token_file().exists():
        replace_text(token_file(), secrets.token_urlsafe(24) + "\n", mode=0o600)
    token = token_file().read_text(encoding="utf-8-sig", errors="replace").strip()
    if len(token) < _MIN_TOKEN_LENGTH or not token.isascii():
        raise AdaposeError(f"{token_file()} does not hold a good token. Delete it, and a new one is made.")
    return token


class Guard:
    """Keeps out other web sites, which a browser would let reach loopback; and, given a token, everybody without it."""

    def __init__(self, app: ASGIApp, token: str | None, names: Collection[str]) -> None:
        """`names` are what browsers may call this server: NAME, NAME:PORT or a whole address."""
        self._app, self._token = app, token
        hosts = {_without_scheme_and_path(name.lower()) for name in names}
        # A proxy may pass the Host header on without its port, which the Origin header still has.
        self._hosts_with_port = {host for host in hosts if host.strip("[]") != _without_port(host)}
        machine = [socket.gethostname(), f"{socket.gethostname()}.local"] if token else []
        self._names = {*LOOPBACK_NAMES, *map(str.lower, machine), *map(_without_port, hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app if scope["type"] == "lifespan" else self._handler_for(HTTPConnection(scope))
        await app(scope, receive, send)

    def _handler_for(self, request: HTTPConnection) -> ASGIApp:
        if refusal := self._refusal(request):
            is_websocket = request.scope["type"] == "websocket"
            return WebSocketClose() if is_websocket else refusal.response(request.headers.get("accept", ""))
        if self._token and request.scope["path"] == "/" and "token" in request.query_params:
            # The page's own requests then carry the token, and it leaves the address bar.
            response = RedirectResponse("./")
            response.set_cookie(_COOKIE, self._token, _COOKIE_AGE_S, httponly=True, samesite="lax")
            return response
        return self._app

    def _refusal(self, request: HTTPConnection) -> Refusal | None:
        host, headers = request.headers.get("host", "").lower(), request.headers
        if _without_port(host) not in {*self._names, request.scope["server"][0]}:
            return _UNKNOWN_NAME
        is_embedded = headers.get("sec-fetch-mode", "navigate") != "navigate"
        is_foreign = is_embedded and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        origin = headers.get("origin", f"http://{host}").partition("://")[2].lower()
        if is_foreign or origin not in {host, *self._hosts_with_port}:
            return _OTHER_SITE
        if not self._token:
            return None
        offered = _offered_tokens(request)
        if any(hmac.compare_digest(token.encode(), self._token.encode()) for token in offered):
            return None
        return _WRONG_TOKEN if offered else _NO_TOKEN


def _offered_tokens(request: HTTPConnection) -> list[str]:
    scheme, _, credentials = request.headers.get("authorization", "").rpartition(" ")
    bearer = credentials if scheme.strip().lower() in ("bearer", "") else None
    tokens = request.query_params.get("token"), bearer, request.cookies.get(_COOKIE)
    return [token.strip() for token in tokens if token]


def _without_scheme_and_path(address: str) -> str:
    return address.split("://")[-1].partition("/")[0]


def _without_port(host: str) -> str:
    """The name in NAME, NAME:PORT, [IPv6]:PORT or a bare IPv6 address."""
    if host.startswith("["):
        return host[1:].partition("]")[0]
    return host.partition(":")[0] if host.count(":") == 1 else host
