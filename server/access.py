"""Who may watch. Poses reveal who is at home."""

import hmac
import secrets
import socket
from collections.abc import Collection
from pathlib import Path

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from adapose.errors import AdaposeError
from adapose.outputs import replace_text
from adapose.settings import secrets_file

LOOPBACK_NAMES = {"localhost", "127.0.0.1", "::1"}
RESPONSE_HEADERS = [
    ("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
]
_COOKIE, _COOKIE_AGE_S = "adapose_token", 365 * 86_400
_MIN_TOKEN_LENGTH = 16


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
        self._app, self._token = app, token
        machine = [socket.gethostname(), f"{socket.gethostname()}.local"] if token else []
        self._names = {name.lower() for name in [*LOOPBACK_NAMES, *machine, *names]}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app if scope["type"] == "lifespan" else self._handler_for(HTTPConnection(scope))
        await app(scope, receive, send)

    def _handler_for(self, request: HTTPConnection) -> ASGIApp:
        if reason := self._refusal(request):
            return WebSocketClose() if request.scope["type"] == "websocket" else PlainTextResponse(reason, 403)
        if self._token and request.scope["path"] == "/" and "token" in request.query_params:
            # The page's own requests then carry the token, and it leaves the address bar.
            response = RedirectResponse("./")
            response.set_cookie(_COOKIE, self._token, _COOKIE_AGE_S, httponly=True, samesite="lax")
            return response
        return self._app

    def _refusal(self, request: HTTPConnection) -> str | None:
        host, headers = request.headers.get("host", ""), request.headers
        name = (host if host.endswith("]") else host.rpartition(":")[0] or host).strip("[]").lower()
        if name not in self._names and name != request.scope["server"][0]:
            return "This server does not go by that name. Open the address that it printed, or give it --allow-host."
        is_embedded = headers.get("sec-fetch-mode", "navigate") != "navigate"
        is_foreign = is_embedded and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if is_foreign or headers.get("origin", f"http://{host}").partition("://")[2] != host:
            return "Pages from other sites may not use this server."
        bearer = headers.get("authorization", "").removeprefix("Bearer ")
        offered = request.query_params.get("token") or bearer or request.cookies.get(_COOKIE, "")
        if self._token and not hmac.compare_digest(offered.encode(), self._token.encode()):
            return "Open the address that `adapose serve` printed, with its token."
        return None
