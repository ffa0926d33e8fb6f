"""Measures one link: its packet rate, loss, drop-outs and RSSI. It works on decoded packets, so with any radio."""

import math
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from adapose.arrays import Array, Floats, Ints
from adapose.packets import CsiShape, Packets, Source

LinkState = Literal["flowing", "paused", "waiting", "silent", "late"]

WINDOW_NS = 5_000_000_000
"""Rate, loss and drop-outs are measured over this time. After a longer outage the meter starts again."""
LOSSES = "probes_missed", "lost_after_router"
"""The counters of packets that were sent and did not arrive."""

_RECENT_NS = 2_000_000_000  # for RSSI and CSI shape, which should follow a hand on the antenna
_SETTLED_NS = 500_000_000
_KEPT_COUNTS = 7  # one a second, and a little more than the window
_MIN_DROPOUT_NS = 128_000_000  # a model bridges shorter gaps
_MIN_DROPOUT_INTERVALS = 10  # random packet loss almost never leaves a gap of ten median intervals
_FROZEN_NS = 200_000_000  # noise alone changes real CSI from each packet to the next


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The last seconds of one link. `adapose.link.quality` judges it."""

    state: LinkState = "flowing"
    """`waiting` if the receiver does not answer; `silent` if it sends no packets; `late` if they arrive too old."""
    source: Source | None = None
    probe_rate_hz: int = 0
    """The rate that the transmitter is set to; 0 if unknown."""
    counted: Counter[str] = field(default_factory=Counter)
    """How much each of the receiver's counters rose in `counted_s`."""
    counted_s: int = 0
    is_settled: bool = False
    """Packets have been counted for long enough to judge `rate_hz` and `share_lost`. Never without counters."""
    rate_hz: float = 0.0
    share_lost: float = 0.0
    seconds: float = 0.0
    """The time over which `dropouts_s` were looked for."""
    dropouts_s: tuple[float, ...] = ()
    """The length of each stretch without packets."""
    shapes: Counter[CsiShape] = field(default_factory=Counter)
    rssi_db: list[float] = field(default_factory=list)
    """The median of each antenna, above the noise floor; NaN for one that reports none."""
    is_frozen: bool = False
    """The newest packets all have the same CSI."""

    @property
    def shape(self) -> CsiShape | None:
        """The commonest CSI shape."""
        return _commonest(self.shapes)


class _Count(NamedTuple):
    """The running totals at the time of one packet."""

    time_ns: int
    received: int
    counters: Counter[str]


class _Piece(NamedTuple):
    end_ns: int
    shape: CsiShape
    rssi_db: Floats


class LinkMeter:
    """Give it every packet of one link, and once a second the receiver's counters if there are any."""

    _newest_ns: int
    _time_ns: Ints

    def __init__(self) -> None:
        self._counts: deque[_Count] = deque(maxlen=_KEPT_COUNTS)
        self._received = 0
        self._restart(boot_id=None, time_ns=0)

    @property
    def shape(self) -> CsiShape | None:
        """The CSI shape that has lately been commonest."""
        return _commonest(self._shapes)

    def add(self, packets: Packets) -> None:
        """Measure one or more packets."""
        first_ns, last_ns = int(packets.time_ns.min()), int(packets.time_ns.max())
        if packets.boot_id != self._boot_id or abs(first_ns - self._newest_ns) > WINDOW_NS:
            self._restart(packets.boot_id, first_ns)
        self._received += len(packets)
        self._newest_ns = max(self._newest_ns, last_ns)
        self._time_ns = np.concatenate([self._time_ns[self._time_ns > self._oldest_kept_ns], packets.time_ns])

        self._recent.append(_Piece(last_ns, packets.shape, packets.rssi_db))
        self._shapes[packets.shape] += len(packets)
        while self._recent[0].end_ns < last_ns - _RECENT_NS:
            old = self._recent.popleft()
            self._shapes[old.shape] -= len(old.rssi_db)
        self._note_changes(packets)

    def count(self, counters: Counter[str]) -> None:
        """Note the running totals of the receiver's counters, as of the newest packet."""
        self._counts.append(_Count(self._newest_ns, self._received, counters.copy()))

    def read(self) -> Reading:
        """The figures up to the newest packet. Whether packets still arrive is for the caller to add."""
        counts = [count for count in self._counts if count.time_ns > self._oldest_kept_ns]
        counted = counts[-1].counters - counts[0].counters if counts else Counter()
        counted_s = max(0, len(counts) - 1)
        if not self._recent:
            return Reading(counted=counted, counted_s=counted_s)
        time_ns = np.sort(self._time_ns)
        window_ns = time_ns[max(0, int(time_ns.searchsorted(self._newest_ns - WINDOW_NS)) - 1) :]
        is_settled = counted_s > 0 and counts[-1].time_ns - counts[0].time_ns >= _SETTLED_NS
        if is_settled:
            rate_hz, share_lost = _rate_and_loss(time_ns, counts[0], counts[-1])
        else:
            rate_hz, share_lost = (len(window_ns) - 1) * 1e9 / max(1, int(np.ptp(window_ns))), 0.0
        shape = self.shape
        return Reading(
            counted=counted,
            counted_s=counted_s,
            is_settled=is_settled,
            rate_hz=rate_hz,
            share_lost=share_lost,
            seconds=min(WINDOW_NS, int(np.ptp(window_ns))) / 1e9,
            dropouts_s=_dropouts_s(window_ns),
            shapes=+self._shapes,
            rssi_db=_median_levels(np.concatenate([piece.rssi_db for piece in self._recent if piece.shape == shape])),
            is_frozen=self._same_csi_until_ns - self._same_csi_from_ns >= _FROZEN_NS,
        )

    @property
    def _oldest_kept_ns(self) -> int:
        return self._newest_ns - 2 * WINDOW_NS

    def _restart(self, boot_id: int | None, time_ns: int) -> None:
        self._boot_id = boot_id
        self._counts.clear()  # what an outage lost says nothing about the link that has come back
        self._newest_ns = self._same_csi_from_ns = self._same_csi_until_ns = time_ns
        self._time_ns = np.empty(0, np.int64)
        self._recent: deque[_Piece] = deque()
        self._shapes: Counter[CsiShape] = Counter()
        self._last_csi: Array = np.empty(0)

    def _note_changes(self, packets: Packets) -> None:
        """Follow the run of identical CSI that ends with the newest packet."""
        newest, first = packets.csi[-1], len(packets) - 1
        while first and np.array_equal(packets.csi[first - 1], newest):
            first -= 1
        if first or not np.array_equal(self._last_csi, newest):
            self._same_csi_from_ns = int(packets.time_ns[first])
        self._last_csi, self._same_csi_until_ns = newest.copy(), int(packets.time_ns[-1])


def _rate_and_loss(time_ns: Ints, first: _Count, last: _Count) -> tuple[float, float]:
    """Both over the same window, which ends at the last count, so that they agree.

    The receiver counts a gap's packets all at once, when the gap ends. Loss taken from the counters alone would jump as
    gaps enter and leave the window. So the counters give only the rate of sending, which is steady.
    """
    span_ns = last.time_ns - first.time_ns
    window_ns = min(WINDOW_NS, span_ns)
    missed = sum(last.counters[name] - first.counters[name] for name in LOSSES)
    sent = (last.received - first.received + missed) * window_ns / span_ns
    received = int(np.count_nonzero((time_ns > last.time_ns - window_ns) & (time_ns <= last.time_ns)))
    lost = min(max(sent - received, 0), missed)
    return received * 1e9 / window_ns, lost / max(1, lost + received)


def _dropouts_s(time_ns: Ints) -> tuple[float, ...]:
    intervals_ns = np.diff(time_ns)
    if not len(intervals_ns):
        return ()
    longest_usual_ns = max(_MIN_DROPOUT_NS, _MIN_DROPOUT_INTERVALS * float(np.median(intervals_ns)))
    return tuple((intervals_ns[intervals_ns > longest_usual_ns] / 1e9).tolist())


def _median_levels(rssi_db: Floats) -> list[float]:
    """Of the packets that have a level: Atheros radios give none for most frames of an aggregate."""
    known = [levels[~np.isnan(levels)] for levels in rssi_db.T]
    return [float(np.median(levels)) if len(levels) else math.nan for levels in known]


def _commonest(shapes: Counter[CsiShape]) -> CsiShape | None:
    return max(shapes, key=shapes.__getitem__, default=None)
