"""A few seconds of the stream, summed up."""

import time
from collections import Counter
from dataclasses import dataclass

import numpy as np

from adapose.atheros import Records
from adapose.clock import Probe, fit_clock
from adapose.errors import AdaposeError
from adapose.link.address import RouterAddress
from adapose.link.client import Event, LinkClient, Lost
from adapose.link.protocol import Batch, Status
from adapose.packets import Source

ANSWER_TIMEOUT_S = 4


@dataclass(frozen=True)
class Survey:
    source: Source
    seconds: float
    records: Records
    probe_rate_hz: int
    """What the transmitter says that it sends; 0 if it has never been heard."""
    counted: Counter[str]
    """How much each of the router's counters rose."""
    lost_after_router: int
    clock_error_ms: float

    @property
    def rate_hz(self) -> float:
        return len(self.records) / self.seconds

    @property
    def share_lost_before_router(self) -> float:
        return self.counted["probes_missed"] / max(1, self.counted["probes_missed"] + self.counted["records"])

    @property
    def set_aside(self) -> dict[str, int]:
        """Records that the router did not keep, by cause."""
        others = "records", "probes_missed", "probe_rate_hz", "clients"
        return {cause: count for cause, count in self.counted.items() if cause not in others}

    @property
    def jitter_ms(self) -> float:
        """The standard deviation of the time between packets."""
        return float(np.diff(self.records.time_ns).std() / 1e6) if len(self.records) > 2 else 0.0

    @property
    def rssi_db(self) -> list[float]:
        """The median of each antenna. One that the router does not report is far below zero."""
        medians: list[float] = np.median(self.records.header["chain_rssi_db"], axis=0).tolist() if self.rate_hz else []
        return medians


def survey(router: RouterAddress, seconds: float = 2.2) -> Survey:
    """Counters come once a second, so listen for a little over a whole number of them."""
    events: list[Event] = []
    with LinkClient(router, resume=False) as link:
        deadline_s = time.monotonic() + ANSWER_TIMEOUT_S
        while not ({Status, Probe} <= set(map(type, events))):
            if time.monotonic() > deadline_s:
                raise AdaposeError(f"No agent answers at {router}. Run `adapose router start`, or `router doctor`.")
            events += link.receive()
        start_s = time.monotonic()
        while time.monotonic() - start_s < seconds:
            events += link.receive()
        seconds = time.monotonic() - start_s

    statuses = [event for event in events if isinstance(event, Status)]
    probes = [event for event in events if isinstance(event, Probe)]
    return Survey(
        source=statuses[-1].source,
        seconds=seconds,
        records=Records.join([event.records for event in events if isinstance(event, Batch)]),
        probe_rate_hz=statuses[-1].counters.get("probe_rate_hz", 0),
        counted=Counter(statuses[-1].counters) - Counter(statuses[0].counters),
        lost_after_router=sum(event.records for event in events if isinstance(event, Lost)),
        clock_error_ms=fit_clock([probe for probe in probes if probe.boot_id == probes[-1].boot_id]).error_ns / 1e6,
    )
