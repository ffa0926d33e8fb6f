"""What every feature set provides."""

from typing import ClassVar, Protocol

from adapose.arrays import Floats
from adapose.packets import CsiShape, Packets


class FeatureSet(Protocol):
    can_use_phase: ClassVar[bool]
    ample_rate_hz: ClassVar[float]
    """More packets a second than this add little."""
    window_steps: int
    bins_per_step: int
    groups: dict[str, int]
    """The parts of a step's vector, in order, with their sizes."""

    def __init__(self, shape: CsiShape) -> None: ...

    def per_packet(self, packets: Packets) -> Floats:
        """Finite values [packets, channels], for the windower to resample."""

    def per_step(self, windows: Floats) -> Floats:
        """[steps, channels, bins] to [steps, features]; NaN for a feature that was not measured."""
