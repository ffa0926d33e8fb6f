"""Which router to talk to."""

import re
from dataclasses import dataclass, field

from adapose.errors import AdaposeError
from adapose.link.protocol import DEFAULT_PORT
from adapose.settings import SETTINGS_FILE, load_secrets, load_settings

_HOST = r"[A-Za-z0-9][A-Za-z0-9_-]{0,62}(?:\.[A-Za-z0-9_-]{1,63})*"


@dataclass(frozen=True)
class RouterAddress:
    host: str
    port: int = DEFAULT_PORT
    token: str = field(default="", repr=False)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def find_router(text: str | None = None) -> RouterAddress:
    """The router at HOST[:PORT], or else the one in the settings, with its token if one is stored."""
    text = text or load_settings().router
    if not text:
        raise AdaposeError(
            f"No router is set. Run `adapose router setup` to put one in {SETTINGS_FILE}, or pass --router HOST. "
            "Without hardware, `adapose simulate router` runs a stand-in."
        )
    match = re.fullmatch(rf"({_HOST})(?::([0-9]{{1,5}}))?", text.strip())
    if not match or not 0 < (port := int(match[2] or DEFAULT_PORT)) < 65536:
        raise AdaposeError(f"{text!r} is not a router address. Write HOST or HOST:PORT, with a name or IPv4 address.")
    return RouterAddress(match[1], port, load_secrets().link_tokens.get(match[1], ""))


def parse_host(text: str) -> str:
    if not re.fullmatch(_HOST, text.strip()):
        raise AdaposeError(f"{text!r} is not a router address. Write a name or an IPv4 address, without a port.")
    return text.strip()
