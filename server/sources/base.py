"""What a router and a replay have in common."""

import math
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adapose.arrays import Floats, Ints
from adapose.frontend.resampling import resample
from adapose.link.meter import Reading
from adapose.link.quality import Fault, weak_below_db
from adapose.packets import Packets, Source
from adapose.server.messages import LinkStatus

MAX_FRAME_DISTANCE_NS = 500_000_000
"""A frame that is farther than this from a moment does not show it."""


class Truth(NamedTuple):
    time_ns: Ints
    shares: Floats
    """[times, 17, 2] of the picture's width and height; NaN where unknown."""

    def at(self, time_ns: int, image_size: tuple[int, int]) -> list[tuple[float, float] | None] | None:
        (shares,) = resample(self.time_ns, self.shares, np.array([time_ns]))
        joints = [None if math.isnan(x) else (round(x, 2), round(y, 2)) for x, y in (shares * image_size).tolist()]
        return joints if any(joints) else None


class PacketSource(ABC):
    kind: Source | None = None
    """None until the router has said."""
    truth: Truth | None = None
    shown_offset_ns = 0
    """Takes a packet's time to the one that the API shows, which `truth` is on too."""
    position_ns = 0
    """How far the stream has been dealt with, in the time that the API shows."""

    @property
    def is_playing(self) -> bool:
        return True

    @abstractmethod
    def receive(self, *, at_once: bool) -> Packets | None:
        """Waits a tenth of a second at most: for the packets that end a step, or `at_once` for any."""

    @abstractmethod
    def now_ns(self) -> int:
        """What the packets' clock reads."""

    @abstractmethod
    def status(self) -> LinkStatus:
        """To be asked four times a second, by the thread that receives."""

    @abstractmethod
    def reset(self) -> None:
        """Lets go of whatever is open. The next `receive` starts afresh."""

    @abstractmethod
    def adapt_command(self, model: Path) -> str:
        """The command that adapts a model to the room that these packets are from."""


def describe_link(
    reading: Reading, faults: list[Fault], *, share_lost: float | None = None, latency_ms: float | None = None
) -> LinkStatus:
    """A reading and its faults, as the API gives them."""
    fault = next(iter(faults), None)
    return LinkStatus(
        state=reading.state,
        source=reading.source,
        is_good=not fault if fault or reading.is_settled else None,
        failed_check=fault and fault.check,
        problem=str(fault) if fault and fault.is_fatal else None,
        advice=str(fault) if fault and not fault.is_fatal else None,
        csi_shape=reading.shape,
        packet_rate_hz=round(reading.rate_hz, 1),
        probe_rate_hz=reading.probe_rate_hz or None,
        share_lost=share_lost,
        rssi_db=[None if math.isnan(level) else round(level, 1) for level in reading.rssi_db],
        weak_below_db=round(weak_below_db(reading.rssi_db), 1),
        latency_ms=latency_ms,
    )
