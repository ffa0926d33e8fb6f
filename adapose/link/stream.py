"""Turns a router's events into decoded packets, and measures them."""

import math
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace

from adapose.atheros import Records
from adapose.clock import Probe
from adapose.link.client import Event, Lost
from adapose.link.meter import LOSSES, LinkMeter, LinkState, Reading
from adapose.link.protocol import Batch, Status
from adapose.packets import Packets, Source

LATE_NS = 500_000_000
"""A packet that is older than this is a backlog, and a link without packets for this long is silent."""

_FORGET_NS = 2_000_000_000  # through a shorter silence the figures stay, since it may be one drop-out of many
_AT_ONCE_NS = 100_000_000
_GAUGES = "clients", "probe_rate_hz"  # the other counters only rise


class RouterStream:
    """What `serve`, `record` and `survey` know of a router. `host_ns` is always on the `LinkClient`'s clock."""

    def __init__(self, on_packets: Callable[[Packets], object] = lambda packets: None) -> None:
        """`on_packets` gets the decoded packets of the CSI shape that has lately been commonest."""
        self.source: Source | None = None
        """None until the router has said."""
        self.age_ns = 0
        """How old the newest packet was on arrival."""
        self.received = 0
        self._on_packets, self._meter, self._boot_id = on_packets, LinkMeter(), 0
        self._totals: Counter[str] = Counter()
        self._status: Status | None = None
        self._undecoded: list[Records] = []
        self._leads_ns = deque([0], maxlen=50)
        self._heard_ns = self._packets_ns = self._fresh_ns = self._start_counting_until_ns = -math.inf

    @property
    def lost(self) -> int:
        """Packets lost in the air or after the router, since the first event."""
        return sum(self._totals[name] for name in LOSSES)

    def router_ns(self, host_ns: int) -> int:
        """What the router's clock reads. No queue of records delays this reading, so none can hide its own age."""
        return host_ns + min(self._leads_ns)

    def note(self, event: Event, host_ns: int) -> None:
        self._heard_ns = host_ns
        match event:
            case Probe():
                lead_ns = event.router_ns - event.sent_ns
                if event.boot_id != self._boot_id:
                    self._boot_id, self._undecoded = event.boot_id, []
                    self._leads_ns = deque([lead_ns], self._leads_ns.maxlen)
                self._leads_ns.append(lead_ns)
            case Status():
                self.decode()  # the counters are as of the packets that came before them
                self._start_counting_until_ns = -math.inf if self._status else host_ns + _AT_ONCE_NS
                self._count(event)
            case Lost():
                self._totals["lost_after_router"] += event.records
            case Batch() if self.source and event.boot_id == self._boot_id:
                self._undecoded.append(event.records)
                if not self.received and host_ns <= self._start_counting_until_ns:
                    # The link was up when we connected, so the first counters hide no outage and can be used.
                    self.decode()
                    self._meter.count(self._totals)
                self.received += len(event.records)
                self._packets_ns = host_ns
                self.age_ns = max(0, self.router_ns(host_ns) - int(event.records.time_ns[-1]))
                if self.age_ns < LATE_NS:
                    self._fresh_ns = host_ns

    def decode(self) -> None:
        """Decode and measure the records noted so far. Doing so for each small batch would be slow."""
        if not self._undecoded:
            return
        records, self._undecoded = Records.join(self._undecoded), []
        shapes = records.shapes()
        self._totals["malformed"] += len(records) - shapes.total()
        by_shape = {shape: records.decode(shape, self._boot_id) for shape in shapes}
        for packets in by_shape.values():
            self._meter.add(packets)
        if self._meter.shape in by_shape:
            self._on_packets(by_shape[self._meter.shape])

    def read(self, host_ns: int) -> Reading:
        self.decode()
        reading = self._meter.read()
        if host_ns - self._packets_ns > _FORGET_NS:
            reading = Reading(counted=reading.counted, counted_s=reading.counted_s)
        probe_rate_hz = self._status.counters.get("probe_rate_hz", 0) if self._status else 0
        return replace(reading, state=self._state(host_ns), source=self.source, probe_rate_hz=probe_rate_hz)

    def _count(self, status: Status) -> None:
        if self._status:
            risen = Counter(status.counters) - Counter(self._status.counters)  # a restart lowers them: no rise
            self._totals.update({name: count for name, count in risen.items() if name not in _GAUGES})
        self._status, self.source = status, status.source
        self._meter.count(self._totals)

    def _state(self, host_ns: int) -> LinkState:
        since_ns = host_ns - LATE_NS
        if self._fresh_ns > since_ns:
            return "flowing"
        if self._packets_ns > since_ns:
            return "late"
        return "silent" if self._heard_ns > max(since_ns, self._packets_ns + LATE_NS / 2) else "waiting"
