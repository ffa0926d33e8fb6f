"""Recognising a recording by its content, so that no score is taken on data that a model has learned from.

Noise makes every packet unique. A few packets a second, the landmarks, are therefore enough to find the same recording
in a copy that was cut, joined to others, thinned, rescaled, moved in time or reduced to amplitudes.
"""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from adapose.arrays import Array, Bools, Ints
from adapose.packets import Packets

_LANDMARK_INTERVAL_NS = 250_000_000
_REACH_NS = 5_000_000_000  # a thinned copy keeps few landmarks, so each stands for the seconds around it
_BREAK_NS, _MARGIN_NS = 1_000_000_000, 100_000_000
# Models store these hashes. Changing any of the following makes their recordings look new.
_HASHED_AMPLITUDES, _AMPLITUDE_LEVELS = 60, 1021
_HASH_FACTORS = np.frombuffer(hashlib.shake_128(b"adapose").digest(8 * _HASHED_AMPLITUDES), "<u8")


class Landmarks(NamedTuple):
    """The packet with the lowest hash in each quarter of a second. Two copies mostly choose the same ones."""

    hashes: Array
    time_ns: Ints
    reach_ms: Ints
    """[landmarks, 2]: how far the recording goes on without a break, before and after each, up to five seconds."""

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        none = np.empty(0, np.uint64), np.empty(0, np.int64), np.empty((0, 2), np.int16)
        return cls(*map(np.concatenate, zip(none, *parts, strict=True)))

    def only(self, are_kept: Bools) -> Self:
        return type(self)(*(values[are_kept] for values in self))

    def shared_with(self, others: Self, at_ns: Ints) -> Bools:
        """For each time of this recording, whether `others` recorded the same moment."""
        if not len(self.hashes) or not len(others.hashes):
            return np.zeros(len(at_ns), bool)
        order = self.hashes.argsort()
        ours = order[self.hashes.searchsorted(others.hashes, sorter=order).clip(max=len(order) - 1)]
        is_match = self.hashes[ours] == others.hashes
        time_ns, reach_ns = self.time_ns[ours[is_match]], others.reach_ms[is_match].astype(np.int64) * 1_000_000
        starts_ns, ends_ns = np.sort(time_ns - reach_ns[:, 0]), np.sort(time_ns + reach_ns[:, 1])
        return np.asarray(starts_ns.searchsorted(at_ns, "right") > ends_ns.searchsorted(at_ns))


class LandmarkFinder:
    """Takes a recording's packets a piece at a time, so that finding its landmarks needs no pass of its own."""

    def __init__(self) -> None:
        self._hashes: list[Array] = [np.empty(0, np.uint64)]
        self._time_ns: list[Ints] = [np.empty(0, np.int64)]
        self._starts_ns: list[int] = []
        self._ends_ns: list[int] = []

    def add(self, time_ns: Ints, packets: Packets) -> None:
        """`time_ns` are the packets' times on the session's clock."""
        for run_ns in np.split(time_ns, np.flatnonzero(np.diff(time_ns) > _BREAK_NS) + 1):
            if self._ends_ns and run_ns[0] - self._ends_ns[-1] <= _BREAK_NS:
                self._ends_ns[-1] = int(run_ns[-1])
            else:
                self._starts_ns.append(int(run_ns[0]))
                self._ends_ns.append(int(run_ns[-1]))
        hashes, is_unique = _hashes(packets)
        hashes, time_ns = _lowest_in_each_interval(hashes[is_unique], time_ns[is_unique])
        self._hashes.append(hashes)
        self._time_ns.append(time_ns)

    def landmarks(self) -> Landmarks:
        hashes, time_ns = _lowest_in_each_interval(np.concatenate(self._hashes), np.concatenate(self._time_ns))
        starts_ns, ends_ns = np.array(self._starts_ns, np.int64), np.array(self._ends_ns, np.int64)
        runs = (starts_ns.searchsorted(time_ns, "right") - 1).clip(0)
        reach_ns = np.column_stack([time_ns - starts_ns[runs], ends_ns[runs] - time_ns]) + _MARGIN_NS
        return Landmarks(hashes, time_ns, (reach_ns.clip(0, _REACH_NS) // 1_000_000).astype(np.int16))


def _hashes(packets: Packets) -> tuple[Array, Bools]:
    """Each packet's hash, and whether it can identify a recording. A blank or repeated packet cannot."""
    antennas, _, subcarriers = packets.shape
    chosen = np.linspace(0, subcarriers - 1, min(subcarriers, _HASHED_AMPLITUDES // antennas), dtype=int)
    amplitudes = abs(packets.csi[:, :, 0, chosen]).reshape(len(packets), -1)
    peaks = np.maximum(amplitudes.max(axis=1, keepdims=True), np.finfo(np.float32).tiny)
    levels = (amplitudes / peaks * _AMPLITUDE_LEVELS + 0.3).astype(np.uint64)  # 0.3: no simple ratio lies on an edge
    hashes = levels @ _HASH_FACTORS[: levels.shape[1]]
    is_repeated = np.r_[False, hashes[1:] == hashes[:-1]]
    return hashes, (levels.min(axis=1) < levels.max(axis=1)) & ~is_repeated & ~np.roll(is_repeated, -1)


def _lowest_in_each_interval(hashes: Array, time_ns: Ints) -> tuple[Array, Ints]:
    intervals = time_ns // _LANDMARK_INTERVAL_NS
    order = np.lexsort([hashes, intervals])
    lowest = order[np.unique(intervals[order], return_index=True)[1]]
    return hashes[lowest], time_ns[lowest]
