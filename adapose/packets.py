"""Decoded CSI, whichever radio or file it came from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from adapose.arrays import Array, Floats, Ints

Source = Literal["live", "replay", "simulated"]

MAX_CHAINS, MAX_TONES = 8, 4096


class CsiShape(NamedTuple):
    rx: Annotated[int, Field(ge=1, le=MAX_CHAINS)]
    streams: Annotated[int, Field(ge=1, le=MAX_CHAINS)]
    tones: Annotated[int, Field(ge=1, le=MAX_TONES)]

    def __str__(self) -> str:
        return f"{self.rx}x{self.streams}x{self.tones}"

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*map(int, text.split("x")))


@dataclass(frozen=True)
class Packets:
    """Packets of one shape, oldest first."""

    time_ns: Ints
    """[packets], on the router's clock."""
    csi: Array
    """[packets, rx, streams, tones], unscaled: complex64, or float32 where only amplitudes are known."""
    rssi_db: Floats
    """[packets, rx] above the noise floor; NaN where unknown."""
    boot_id: int = 0
    """Names the clock. It changes when the router restarts."""

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        """Of one boot."""
        *arrays, boot_ids = zip(*((p.time_ns, p.csi, p.rssi_db, p.boot_id) for p in parts), strict=True)
        time_ns, csi, rssi_db = map(np.concatenate, arrays)
        return cls(time_ns, csi, rssi_db, boot_ids[0])

    def __len__(self) -> int:
        return len(self.time_ns)

    def __getitem__(self, rows: slice | Array) -> Self:
        return replace(self, time_ns=self.time_ns[rows], csi=self.csi[rows], rssi_db=self.rssi_db[rows])

    @property
    def shape(self) -> CsiShape:
        return CsiShape(*self.csi.shape[1:])

    @property
    def has_phase(self) -> bool:
        return np.iscomplexobj(self.csi)

    def shifted(self, delta_ns: int) -> Self:
        return replace(self, time_ns=self.time_ns + delta_ns)


def typical_rate_hz(time_ns: Ints) -> float:
    """Packets a second. The longest hundredth of the intervals are pauses, and say nothing of the rate."""
    intervals_ns = np.sort(np.diff(time_ns).clip(0))
    return float(1e9 / max(intervals_ns[: max(1, len(intervals_ns) * 99 // 100)].mean(), 1))


def usual_rate_hz(time_ns: Ints) -> float:
    """Packets a second during most of the time: the median over stretches of 3 s. A slow start does not lower it."""
    stretches = np.split(time_ns, np.flatnonzero(np.diff((time_ns - time_ns[0]) // 3_000_000_000)) + 1)
    rates_hz = [typical_rate_hz(stretch) for stretch in stretches if np.ptp(stretch) > 1_500_000_000]
    return float(np.median(rates_hz)) if rates_hz else typical_rate_hz(time_ns)
