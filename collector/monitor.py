"""The figures that are shown while recording."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from adapose.arrays import Array, Ints
from adapose.clock import Probe, fit_clock
from adapose.collector.pairing import is_paired
from adapose.link.client import Event
from adapose.link.protocol import Batch
from adapose.link.quality import Tally

_WINDOW_NS = 2_000_000_000
_JUDGE_AFTER_NS = 500_000_000  # by then a frame's packets have come, if the cable is in


@dataclass(frozen=True)
class LiveStatus:
    seconds: float
    packet_rate_hz: float
    share_lost: float
    rssi_db: list[float]
    frame_rate_hz: float | None
    """None without a camera."""
    paired_frames: int
    judged_frames: int
    clock_error_ms: float
    free_bytes: int

    def __str__(self) -> str:
        parts = [
            f"{int(self.seconds // 60)}:{int(self.seconds % 60):02}",
            f"{self.packet_rate_hz:.0f} packets/s",
            f"{self.share_lost:.1%} lost",
            f"RSSI {'/'.join(f'{level:.0f}' for level in self.rssi_db) or '-'} dB",
        ]
        if self.frame_rate_hz is not None:
            parts += [f"{self.frame_rate_hz:.1f} frames/s", f"{self.paired_frames} of {self.judged_frames} paired"]
        return "  ".join([*parts, f"clock ±{self.clock_error_ms:.1f} ms", f"{self.free_bytes / 1e9:.1f} GB free"])


class Monitor:
    """Keeps only the last seconds, so its memory is flat."""

    def __init__(self, start_ns: int, has_camera: bool) -> None:
        self._start_ns, self._has_camera = start_ns, has_camera
        self._probes: deque[Probe] = deque(maxlen=100)
        self._batches: deque[tuple[int, Ints]] = deque()
        self._frames_ns: deque[int] = deque()
        self._rssi_db: Array = np.empty(0)
        self._tally = Tally()
        self._paired = self._judged = 0
        self._judged_until_ns = start_ns

    def note_event(self, event: Event, now_ns: int) -> None:
        self._tally.note(event)
        match event:
            case Probe():
                if self._probes and self._probes[-1].boot_id != event.boot_id:
                    self._probes.clear()
                self._probes.append(event)
            case Batch():
                self._batches.append((now_ns, event.records.time_ns))
                self._rssi_db = event.records.header["chain_rssi_db"][-1][: event.records.header["rx"][-1]]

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
        return LiveStatus(
            seconds=(now_ns - self._start_ns) / 1e9,
            packet_rate_hz=int((packets_ns > now_ns - window_s * 1e9).sum()) / window_s,
            share_lost=self._tally.lost / max(1, self._tally.lost + self._tally.received),
            rssi_db=self._rssi_db.tolist() if len(packets_ns) else [],
            frame_rate_hz=len(frames_ns) / window_s if self._has_camera else None,
            paired_frames=self._paired,
            judged_frames=self._judged,
            clock_error_ms=clock.error_ns / 1e6,
            free_bytes=free_bytes,
        )
