"""The rate and strength of the last packets."""

import math
from collections import deque

import numpy as np

from adapose.packets import Packets
from adapose.server.messages import LinkStatus

_WINDOW_NS = 2_000_000_000


class Meter:
    def __init__(self) -> None:
        self._recent: deque[Packets] = deque()

    def add(self, packets: Packets) -> None:
        if self._recent and (self._recent[-1].boot_id, self._recent[-1].shape) != (packets.boot_id, packets.shape):
            self._recent.clear()
        self._recent.append(packets)
        while self._recent[0] is not packets and self._recent[0].time_ns[-1] < packets.time_ns[0] - _WINDOW_NS:
            self._recent.popleft()

    def measured(self, status: LinkStatus) -> LinkStatus:
        """Adds its figures to the status of a link whose packets are arriving."""
        time_ns = np.concatenate([packets.time_ns for packets in self._recent])
        rssi_db = np.concatenate([packets.rssi_db for packets in self._recent]).mean(axis=0).tolist()
        figures = {
            "csi_shape": self._recent[-1].shape,
            "packet_rate_hz": round((len(time_ns) - 1) * 1e9 / max(1, int(np.ptp(time_ns))), 1),
            "rssi_db": [None if math.isnan(level) else round(level, 1) for level in rssi_db],
        }
        return status.model_copy(update=figures)
