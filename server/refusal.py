"""The answer to a request that is refused: a small page for a browser, and plain text for a program."""

import hashlib
from base64 import b64encode
from html import escape
from typing import NamedTuple

from starlette.responses import HTMLResponse, PlainTextResponse, Response

from adapose.text import html_with_code

# The page carries its own style, since a browser that is refused gets no other file either.
_STYLE = (
    ":root { color-scheme: light dark; font: 1rem/1.5 system-ui, sans-serif; }"
    "body { max-width: 32rem; margin: 12vh auto; padding: 0 1rem; }"
    "h1 { font-size: 1.5rem; line-height: 1.2; }"
    "form { display: flex; gap: 0.5rem; }"
    "input, button { padding: 0.5rem 0.8rem; font: inherit; }"
    "input { flex: 1; min-width: 0; }"
)
STYLE_SOURCE = f"'sha256-{b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()}'"
"""What the Content-Security-Policy needs to allow that style."""

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>adapose: {cause}</title>
<style>{style}</style>
<h1>{cause}</h1>
<p>{fix}</p>
{form}
</html>
"""
_TOKEN_FORM = (
    '<label for="token">Or paste the token:</label>'
    '<form><input id="token" name="token" autocomplete="off" autocapitalize="none" required>'
    "<button>Open</button></form>"
)


class Refusal(NamedTuple):
    cause: str
    fix: str
    """`Backticks` mark a command."""
    asks_for_token: bool = False

    def response(self, accept: str) -> Response:
        """In the form that a request's Accept header asks for."""
        if "text/html" not in accept:
            return PlainTextResponse(f"{self.cause}. {self.fix}", 403)
        fix = html_with_code(self.fix)
        form = _TOKEN_FORM if self.asks_for_token else ""
        return HTMLResponse(_PAGE.format(cause=escape(self.cause), fix=fix, style=_STYLE, form=form), 403)
