"""Who may watch. Poses reveal who is at home."""

import hmac

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_LOOPBACK_NAMES = {"localhost", "127.0.0.1", "::1"}
_COOKIE = "adapose_token"


def is_loopback(host: str) -> bool:
    return host in _LOOPBACK_NAMES


class Guard:
    """Keeps out other web sites, which a browser would let reach loopback; and, given a token, everybody without it."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app if scope["type"] == "lifespan" else self._handler_for(HTTPConnection(scope))
        await app(scope, receive, send)

    def _handler_for(self, request: HTTPConnection) -> ASGIApp:
        if reason := self._refusal(request):
            return WebSocketClose() if request.scope["type"] == "websocket" else PlainTextResponse(reason, 403)
        if self._token and request.scope["path"] == "/" and "token" in request.query_params:
            # The page's own requests then carry the token, and it leaves the address bar.
            response = RedirectResponse("/")
            response.set_cookie(_COOKIE, self._token, httponly=True, samesite="lax")
            return response
        return self._app

    def _refusal(self, request: HTTPConnection) -> str | None:
        host = request.headers.get("host", "")
        if request.headers.get("origin", f"http://{host}").partition("://")[2] != host:
            return "Pages from other sites may not use this server."
        if self._token is None:
            return None if is_loopback(request.url.hostname or "") else "Open this server as localhost."
        offered = request.query_params.get("token") or request.cookies.get(_COOKIE, "")
        if not hmac.compare_digest(offered.encode(), self._token.encode()):
            return "Open the address that `adapose serve` printed, with its token."
        return None
