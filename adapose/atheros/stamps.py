"""A radio's 32-bit microsecond stamps. They wrap every 71.6 minutes, and jump when the link is made again."""

import logging
from typing import NamedTuple

import numpy as np

from adapose.arrays import Array, Ints

RADIO_WRAP_US = 1 << 32
NO_WRAP_US = 1 << 62
"""For a computer's 64-bit times, which no capture wraps."""
_LONGEST_PAUSE_US = 86_400_000_000  # after a longer step, the clock was set or the stamp is damaged
_OUT_OF_ORDER_US = 20_000
_LONGEST_STRAY_RUN = 100
_BREAK_US = 1_000_000  # stands in for the unknown time across a jump

log = logging.getLogger(__name__)


class Unwrapped(NamedTuple):
    time_ns: Ints
    """From zero, never falling."""
    jumps_ns: list[int]
    """Where the clock went back, or was set. Times on the two sides of one cannot be compared."""


def unwrap_microseconds(stamps_us: Array, wrap_us: int = RADIO_WRAP_US) -> Unwrapped:
    """Turn stamps into times. Damaged or stale stamps are spread evenly between their good neighbours."""
    stamps = stamps_us.astype(np.int64)
    steps = _signed(np.diff(stamps, prepend=stamps[0]), wrap_us)
    placed = last_good = 0
    for row in np.flatnonzero(steps < -_OUT_OF_ORDER_US).tolist():
        if row > last_good and (neighbours := _around_stray_run(stamps, row, last_good, wrap_us)):
            before, last_good = neighbours
            span_us = int(_signed(stamps[last_good] - stamps[before], wrap_us))
            steps[before + 1 : last_good + 1] = np.diff(np.linspace(0, span_us, last_good - before + 1, dtype=np.int64))
            placed += last_good - before - 1
    if placed:
        log.warning("Placed %d packets with damaged or stale timestamps between their neighbours.", placed)
    is_jump = (steps < -_OUT_OF_ORDER_US) | (steps > _LONGEST_PAUSE_US)
    steps[is_jump] = _BREAK_US
    time_ns = np.maximum.accumulate(steps.cumsum()) * 1000
    return Unwrapped(time_ns, time_ns[is_jump].tolist())


def _around_stray_run(stamps: Ints, row: int, earliest: int, wrap_us: int) -> tuple[int, int] | None:
    """The rows on both sides of the stray stamps that make the clock fall at `row`; None if it really went back.

    Either the stamps from `row` on are too early, or those just before it are too late. In both cases the clock leaps
    away and then leaps back, which a clock that was set back does not do. The shorter run is the likelier.
    """
    fall_us = -_signed(stamps[row] - stamps[row - 1], wrap_us)
    runs = []
    has_caught_up = _signed(stamps[row : row + _LONGEST_STRAY_RUN + 1] - stamps[row - 1], wrap_us) >= 0
    after = row + int(has_caught_up.argmax())
    if after > row and (stamps[after] - stamps[after - 1]) % wrap_us > fall_us / 2:
        runs.append((row - 1, after))
    leads_us = _signed(stamps[row] - stamps[max(earliest, row - _LONGEST_STRAY_RUN - 1) : row][::-1], wrap_us)
    back = int((leads_us >= 0).argmax())
    before = row - 1 - back
    if 0 <= leads_us[back] < fall_us and (stamps[before + 1] - stamps[before]) % wrap_us > fall_us / 2:
        runs.append((before, row))
    return min(runs, key=lambda run: run[1] - run[0], default=None)


def _signed(steps_us: Ints, wrap_us: int) -> Ints:
    """Modulo the wrap."""
    return (steps_us + wrap_us // 2) % wrap_us - wrap_us // 2
