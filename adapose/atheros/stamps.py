"""A radio's 32-bit microsecond stamps. They wrap every 71.6 minutes, and jump when the link is made again."""

import logging
from typing import NamedTuple

import numpy as np

from adapose.arrays import Array, Ints

RADIO_WRAP_US = 1 << 32
_OUT_OF_ORDER_US = 20_000
_BREAK_US = 1_000_000  # stands in for the unknown time across a jump

log = logging.getLogger(__name__)


class Unwrapped(NamedTuple):
    time_ns: Ints
    """From zero, never falling."""
    jumps_ns: list[int]
    """Where the clock went back. Times on the two sides of one cannot be compared."""


def unwrap_microseconds(stamps_us: Array) -> Unwrapped:
    stamps = stamps_us.astype(np.int64)
    steps = _signed(np.diff(stamps, prepend=stamps[0]))
    # A stamp that leaves two neighbours which agree is damaged, and goes half-way between them.
    across = _signed(steps[:-1] + steps[1:])
    is_damaged = (np.minimum(steps[:-1], steps[1:]) < -_OUT_OF_ORDER_US) & (across >= 0)
    rows = np.flatnonzero(is_damaged & (across < np.minimum(abs(steps[:-1]), abs(steps[1:]))))
    if len(rows):
        log.warning("Placed %d packets with damaged timestamps between their neighbours.", len(rows))
        steps[rows], steps[rows + 1] = across[rows] // 2, across[rows] - across[rows] // 2
    is_jump = steps < -_OUT_OF_ORDER_US
    steps[is_jump] = _BREAK_US
    time_ns = np.maximum.accumulate(steps.cumsum()) * 1000
    return Unwrapped(time_ns, time_ns[is_jump].tolist())


def _signed(steps_us: Ints) -> Ints:
    """Modulo the wrap."""
    return steps_us.astype(np.int32).astype(np.int64)
