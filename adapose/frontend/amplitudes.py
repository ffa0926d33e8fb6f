"""The paper's input: every tone's amplitude at 32 instants of the last 32 ms."""

from typing import ClassVar

import numpy as np

from adapose.arrays import Floats
from adapose.frontend.bands import band_amplitudes
from adapose.packets import CsiShape, Packets


class Amplitudes:
    """[chains, tones, instants], flattened. The automatic gain is divided out, so any radio's units will do."""

    can_use_phase: ClassVar[bool] = False
    ample_rate_hz: ClassVar[float] = 1000
    window_steps = 1
    bins_per_step = 32

    def __init__(self, shape: CsiShape) -> None:
        self.groups = {"amplitudes": shape.rx * shape.streams * shape.tones * self.bins_per_step}

    def per_packet(self, packets: Packets) -> Floats:
        return band_amplitudes(packets, bands=packets.shape.tones)

    def per_step(self, windows: Floats) -> Floats:
        return windows.astype(np.float32, order="C").reshape(len(windows), -1)
