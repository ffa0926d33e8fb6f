"""A few seconds of the stream, summed up."""

import time
from dataclasses import dataclass

import numpy as np

from adapose.atheros import Records
from adapose.clock import Probe, fit_clock
from adapose.errors import AdaposeError
from adapose.link.address import RouterAddress
from adapose.link.client import Event, LinkClient
from adapose.link.meter import LOSSES, Reading
from adapose.link.protocol import Batch, Status
from adapose.link.stream import RouterStream

ANSWER_TIMEOUT_S = 4


@dataclass(frozen=True, kw_only=True)
class Survey(Reading):
    """The meter's reading at the end of a survey, with the raw records and the clock's error."""

    records: Records
    clock_error_ms: float

    @property
    def lost_after_router(self) -> int:
        return self.counted["lost_after_router"]

    @property
    def share_lost_before_router(self) -> float:
        return self.share_lost * self.counted["probes_missed"] / max(1, sum(self.counted[name] for name in LOSSES))

    @property
    def set_aside(self) -> dict[str, int]:
        """Records that the router did not keep, by cause."""
        return {cause: count for cause, count in self.counted.items() if cause not in ("records", *LOSSES)}

    @property
    def jitter_ms(self) -> float:
        """The standard deviation of the time between packets."""
        return float(np.diff(self.records.time_ns).std() / 1e6) if len(self.records) > 2 else 0.0


def survey(router: RouterAddress, seconds: float = 2.2) -> Survey:
    """Listen to a router and measure its link. Counters come once a second, so give a little over a whole number."""
    events: list[Event] = []
    stream = RouterStream()
    with LinkClient(router, resume=False) as link:

        def listen() -> None:
            for event in link.receive():
                stream.note(event, time.monotonic_ns())
                events.append(event)

        deadline_s = time.monotonic() + ANSWER_TIMEOUT_S
        while not ({Status, Probe} <= set(map(type, events))):
            if time.monotonic() > deadline_s:
                raise AdaposeError(f"No agent answers at {router}. Run `adapose router start`, or `router doctor`.")
            listen()
        end_s = time.monotonic() + seconds
        while time.monotonic() < end_s:
            listen()
        reading = stream.read(time.monotonic_ns())
        # Packets that began only just now would pass unjudged.
        while reading.state == "flowing" and not reading.is_settled and time.monotonic() < end_s + seconds:
            listen()
            reading = stream.read(time.monotonic_ns())

    probes = [event for event in events if isinstance(event, Probe)]
    return Survey(
        **vars(reading),
        records=Records.join([event.records for event in events if isinstance(event, Batch)]),
        clock_error_ms=fit_clock([probe for probe in probes if probe.boot_id == probes[-1].boot_id]).error_ns / 1e6,
    )
