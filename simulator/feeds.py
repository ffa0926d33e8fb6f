"""What a stand-in router can send."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from adapose.atheros import Records, open_log
from adapose.packets import Source
from adapose.playback import looped
from adapose.session import find_session
from adapose.simulator.simulation import Simulation


class Feed(NamedTuple):
    records: Iterator[Records]
    """Endless, with rising times."""
    source: Source
    routers: str | None = None
    simulation: Simulation | None = None
    """It knows what a router cannot: the true poses."""


def simulated_feed(simulation: Simulation) -> Feed:
    return Feed(simulation.records(), "simulated", f"simulated {simulation.room.name}", simulation)


def replayed_feed(path: Path | str) -> Feed:
    """An Atheros log or a session, looped with continuing times."""
    if Path(path).is_dir():
        session = find_session(path)
        return Feed(looped(session.records), session.replay_source, session.info.routers)
    records = open_log(path).timed_records()
    return Feed(looped(lambda: [records]), "replay")
