"""The windower and a feature set, joined."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pydantic import Field, field_validator

from adapose.arrays import Floats, Ints
from adapose.documents import Frozen
from adapose.errors import AdaposeError
from adapose.frontend.amplitudes import Amplitudes
from adapose.frontend.features import FeatureSet
from adapose.frontend.motion import MotionFeatures
from adapose.frontend.windower import STEP_NS, Windower, longest_bridged_ns
from adapose.packets import CsiShape, Packets

FEATURE_SETS: dict[str, type[FeatureSet]] = {"motion": MotionFeatures, "amplitudes": Amplitudes}
MIN_RATE_SHARE = 0.6
_BLOCK_PACKETS = 128  # keeps the temporaries in the processor's cache


class FrontEndSpec(Frozen):
    features: str
    shape: CsiShape
    uses_phase: bool
    packet_rate_hz: float = Field(gt=0, le=1e9)
    """The noise in the features depends on it. So a faster stream is thinned."""
    context_steps: int = Field(ge=1, le=1000)
    """How many steps the network looks at for one pose, the newest included."""

    @field_validator("features")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in FEATURE_SETS:
            raise ValueError(f"this adapose has no feature set {name!r}")
        return name

    @property
    def max_gap_ns(self) -> int:
        return longest_bridged_ns(self.packet_rate_hz)

    def rate_problem(self, sender: str, rate_hz: float) -> str | None:
        least_hz = MIN_RATE_SHARE * min(self.packet_rate_hz, FEATURE_SETS[self.features].ample_rate_hz)
        if rate_hz >= least_hz:
            return None
        return (
            f"{sender} has under {least_hz:.0f} packets a second, which spoils this model's poses. Raise the rate, "
            "or adapt the model to a recording at this one."
        )

    def feature_set(self) -> FeatureSet:
        return FEATURE_SETS[self.features](self.shape)

    def check(self, sender: str, shape: CsiShape, has_phase: bool = True) -> None:
        if shape != self.shape:
            raise AdaposeError(
                f"{sender} has {shape} CSI (antennas x streams x tones); this model needs {self.shape}. Set the link "
                "up as it was for training (56 tones is 20 MHz, 114 is 40 MHz), or train a model on this shape."
            )
        if self.uses_phase and not has_phase:
            raise AdaposeError(f"{sender} has amplitudes only; this model needs phase. Train a model on amplitudes.")


class Steps(NamedTuple):
    time_ns: Ints
    """[steps], the end of each window on the router's clock."""
    features: Floats
    """[steps, features]. A step that had too few packets is all NaN."""


class FrontEnd:
    """Turns packets into consecutive steps.

    Missed steps come out as NaN, but never more than the network can remember. So the first steps of a stream, or of a
    restarted router, are `context_steps - 1` such rows, and a gap of any length costs the same.
    """

    def __init__(self, spec: FrontEndSpec) -> None:
        self._spec, self._feature_set = spec, spec.feature_set()
        self.feature_count = sum(self._feature_set.groups.values())
        self._restart(boot_id=None)

    def _restart(self, boot_id: int | None) -> None:
        self._boot_id, self._next_step, self._last_slot = boot_id, -np.inf, -np.inf
        self._waiting: list[Packets] = []
        self._open_step = -np.inf
        window = self._feature_set.window_steps, self._feature_set.bins_per_step
        self._windower = Windower(*window, self._spec.max_gap_ns)

    def push(self, packets: Packets) -> Steps:
        times, features = [np.empty(0, np.int64)], [np.empty((0, self.feature_count), np.float32)]
        if len(packets := self._admit(packets)) and len(packets := self._until_a_step_ends(packets)):
            blocks = (packets[first : first + _BLOCK_PACKETS] for first in range(0, len(packets), _BLOCK_PACKETS))
            values = np.concatenate([self._feature_set.per_packet(block) for block in blocks])
            for first_step, windows in self._windower.push(packets.time_ns, values):
                missed = int(min(first_step - self._next_step, self._spec.context_steps - 1))
                self._next_step = first_step + len(windows)
                times.append(np.arange(first_step - missed, first_step + len(windows)) * STEP_NS)
                features.append(np.full((missed, self.feature_count), np.nan, np.float32))
                features.append(self._feature_set.per_step(windows))
        return Steps(np.concatenate(times), np.concatenate(features))

    def is_behind(self, time_ns: int) -> bool:
        """Whether the step that ended before this time still waits for a packet, because thinning took the last."""
        return self._open_step == time_ns // STEP_NS - 1

    def _until_a_step_ends(self, packets: Packets) -> Packets:
        """Holds packets back while they can complete nothing. A live stream's batches are tiny, and each has a cost."""
        self._waiting.append(packets)
        if (step := packets.time_ns.max() // STEP_NS) == self._open_step:
            return packets[:0]
        waiting, self._waiting, self._open_step = self._waiting, [], step
        return Packets.join(waiting)

    def _admit(self, packets: Packets) -> Packets:
        """The packets as the model learned them: at most one in each interval of its rate, with or without phase."""
        if not len(packets):
            return packets
        self._spec.check("The stream", packets.shape, packets.has_phase)
        if packets.boot_id != self._boot_id:
            self._restart(packets.boot_id)
        slots = packets.time_ns // round(1e9 / self._spec.packet_rate_hz)
        packets, self._last_slot = packets[np.diff(slots, prepend=self._last_slot) != 0], slots[-1]
        return packets if self._spec.uses_phase else replace(packets, csi=np.abs(packets.csi))
