"""The figures that are shown while recording."""

import logging
import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from adapose.arrays import Ints
from adapose.clock import Probe, fit_clock
from adapose.collector.pairing import is_paired
from adapose.link.client import Event
from adapose.link.protocol import Batch
from adapose.link.quality import Fault, describe_levels, find_faults
from adapose.link.stream import RouterStream

_WINDOW_NS = 2_000_000_000
_JUDGE_AFTER_NS = 500_000_000  # by then a frame's packets have come, if the cable is in
_WARN_AGAIN_AFTER_NS = 10_000_000_000  # of a link without that fault

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LiveStatus:
    seconds: float
    packet_rate_hz: float
    share_lost: float
    """Of the last five seconds."""
    rssi_db: list[float]
    """NaN for an antenna that reports none."""
    frame_rate_hz: float | None
    """None without a camera."""
    paired_frames: int
    judged_frames: int
    clock_error_ms: float
    free_bytes: int
    link_fault: Fault | None = None

    def __str__(self) -> str:
        parts = [
            f"{int(self.seconds // 60)}:{int(self.seconds % 60):02}",
            f"{self.packet_rate_hz:.0f} packets/s",
            f"{self.share_lost:.1%} lost",
            f"RSSI {describe_levels(self.rssi_db, '/') or '-'} dB",
        ]
        if self.frame_rate_hz is not None:
            parts += [f"{self.frame_rate_hz:.1f} frames/s", f"{self.paired_frames} of {self.judged_frames} paired"]
        return "  ".join([*parts, f"clock ±{self.clock_error_ms:.1f} ms", f"{self.free_bytes / 1e9:.1f} GB free"])


class Monitor:
    """Measures a recording as it goes, and warns when the link goes bad. It keeps only the last seconds."""

    def __init__(self, start_ns: int, has_camera: bool) -> None:
        self._start_ns, self._has_camera = start_ns, has_camera
        self._probes: deque[Probe] = deque(maxlen=100)
        self._batches: deque[tuple[int, Ints]] = deque()
        self._frames_ns: deque[int] = deque()
        self._stream = RouterStream()
        self._last_fault: Fault | None = None
        self._fault_seen_ns: dict[str, int] = {}
        self._paired = self._judged = 0
        self._judged_until_ns = start_ns

    def note_event(self, event: Event, now_ns: int) -> None:
        self._stream.note(event, now_ns)
        match event:
            case Probe():
                if self._probes and self._probes[-1].boot_id != event.boot_id:
                    self._probes.clear()
                self._probes.append(event)
            case Batch():
                self._batches.append((now_ns, event.records.time_ns))

    def note_frame(self, time_ns: int) -> None:
        self._frames_ns.append(time_ns)

    def status(self, now_ns: int, free_bytes: int) -> LiveStatus:
        while self._batches and self._batches[0][0] < now_ns - _WINDOW_NS:
            self._batches.popleft()
        while self._frames_ns and self._frames_ns[0] < now_ns - _WINDOW_NS:
            self._frames_ns.popleft()
        clock, frames_ns = fit_clock(self._probes), np.array(self._frames_ns, np.int64)
        packets_ns = clock.to_host(np.concatenate([np.empty(0, np.int64), *(times for _, times in self._batches)]))
        due = frames_ns[(frames_ns > self._judged_until_ns) & (frames_ns <= now_ns - _JUDGE_AFTER_NS)]
        self._judged_until_ns = now_ns - _JUDGE_AFTER_NS
        self._judged += len(due)
        self._paired += int(is_paired(due, np.sort(packets_ns)).sum())
        window_s = min(_WINDOW_NS, now_ns - self._start_ns) / 1e9
        link = self._stream.read(now_ns)
        fault = self._lasting(next(iter(find_faults(link)), None))
        if fault:
            self._warn_if_new(fault, now_ns)
        return LiveStatus(
            seconds=(now_ns - self._start_ns) / 1e9,
            packet_rate_hz=link.rate_hz,
            share_lost=link.share_lost,
            rssi_db=link.rssi_db,
            frame_rate_hz=len(frames_ns) / window_s if self._has_camera else None,
            paired_frames=self._paired,
            judged_frames=self._judged,
            clock_error_ms=clock.error_ns / 1e6,
            free_bytes=free_bytes,
            link_fault=fault,
        )

    def _lasting(self, fault: Fault | None) -> Fault | None:
        """The fault, if the status before had one too. A pause of this computer looks like one for a moment."""
        before, self._last_fault = self._last_fault, fault
        return fault if before else None

    def _warn_if_new(self, fault: Fault, now_ns: int) -> None:
        if now_ns - self._fault_seen_ns.get(fault.cure, -math.inf) > _WARN_AGAIN_AFTER_NS:
            log.warning("At %.1f s: %s Recording goes on.", now_ns / 1e9, fault)
        self._fault_seen_ns[fault.cure] = now_ns
