"""Where the server's packets come from: a router, or a session."""

from adapose.server.sources.base import PacketSource
from adapose.server.sources.replay import Replay
from adapose.server.sources.router import Router

__all__ = ["PacketSource", "Replay", "Router"]
