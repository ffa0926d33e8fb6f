"""Where the server's packets come from. A router and a replay look the same from outside."""

import time
from collections.abc import Generator
from typing import NamedTuple

from adapose.frontend import FrontEndSpec
from adapose.link.address import RouterAddress
from adapose.link.client import LinkClient
from adapose.link.protocol import Batch, Status
from adapose.packets import Packets, Source
from adapose.playback import Playback, looped
from adapose.session import Session

_REPLAY_TICK_S = 0.004
_WRONG_SHAPE_PATIENCE_S = 2.0  # a few odd records are normal; nothing else for this long is a wrong set-up


class Arrival(NamedTuple):
    source: Source | None
    """None until the router has said."""
    packets: list[Packets]


Arrivals = Generator[Arrival, None, None]
"""Endless. It yields at least ten times a second, with or without packets."""


def from_router(router: RouterAddress, spec: FrontEndSpec) -> Arrivals:
    source, right_shape_at_s = None, None
    with LinkClient(router, resume=False) as link:
        while True:
            arrived = []
            for event in link.receive():
                if isinstance(event, Status):
                    source = event.source
                elif isinstance(event, Batch) and source:
                    packets = event.records.decode(spec.shape, event.boot_id)
                    if len(packets) or right_shape_at_s is None:
                        right_shape_at_s = time.monotonic()
                    if len(packets):
                        arrived.append(packets)
                    elif time.monotonic() - right_shape_at_s > _WRONG_SHAPE_PATIENCE_S:
                        for shape in event.records.shapes():
                            spec.check(f"The router at {router}", shape)
            yield Arrival(source, arrived)


def from_session(session: Session) -> Arrivals:
    playback = Playback(looped(session.packets))
    while True:
        time.sleep(_REPLAY_TICK_S)
        yield Arrival(session.replay_source, [playback.take_due()])
