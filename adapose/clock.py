"""Router time to host time, fitted from clock probes."""

import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from adapose.arrays import Bools, Floats, Ints

MAX_DRIFT = 500e-6
NO_BOUND = 1 << 62
PROBES_PER_LINE = 600  # a minute: short enough to follow a crystal that warms up
_MAX_ROUND_TRIP_NS = 500_000_000
_MIN_STEP_NS = 1_000_000


def steady_ns() -> int:
    """A clock that nobody can set and that, unlike `time.monotonic`, goes on while the computer sleeps."""
    if sys.platform == "win32":
        return time.perf_counter_ns()
    return time.clock_gettime_ns(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class Probe(NamedTuple):
    """The router read `router_ns` at some moment between the host's `sent_ns` and `received_ns`."""

    boot_id: int
    sent_ns: int
    router_ns: int
    received_ns: int
    record_lag_ns: int = NO_BOUND
    """The least that a record's arrival lay after its stamp, just before. An answer queues behind records, which makes
    the way back slower than the way there; among so many records, one usually gets through at once."""


@dataclass(frozen=True)
class Clock:
    """Host minus router time, as a line through knots."""

    knots_ns: Floats
    offsets_ns: Floats
    error_ns: float
    """Half the fastest round trip. No probe can tell which way was the slower, so this bounds the error."""
    drift: float = 0.0
    steps_ns: tuple[tuple[int, int], ...] = ()
    """Stretches of router time somewhere in which the host's clock jumped, as it does on waking from sleep."""

    def to_host(self, router_ns: Ints) -> Ints:
        host_ns: Ints = router_ns + np.rint(np.interp(router_ns, self.knots_ns, self.offsets_ns)).astype(np.int64)
        return host_ns

    def is_known(self, router_ns: Ints) -> Bools:
        return np.asarray(np.searchsorted(np.ravel(self.steps_ns), router_ns) % 2 == 0)


SAME_CLOCK = Clock(np.zeros(1), np.zeros(1), 0.0)


def fit_clock(probes: Sequence[Probe]) -> Clock:
    """Fit the probes of one boot, oldest first."""
    runs = _between_steps(np.array(probes, dtype=np.int64))
    knots: list[float] = []
    offsets, errors, drifts = [], [], []
    for run in runs:
        pieces = np.array_split(run, max(1, len(run) // PROBES_PER_LINE))
        for piece in pieces:
            router, lower, upper = _bounds(piece)
            centre = router.mean()
            offset, drift, error = _widest_corridor(router - centre, lower, upper)
            # Neighbouring lines are joined at their centres; the outer two also reach the ends.
            ends = [router[0]] * (piece is pieces[0]) + [centre] + [router[-1]] * (piece is pieces[-1])
            if not knots:  # records from the ring can be older than the first probe
                ends.insert(0, 2 * router[0] - centre)
            knots += ends
            offsets += [offset + drift * (end - centre) for end in ends]
            errors.append(error)
            drifts.append(drift)
    steps = tuple((int(before[-1, 2]), int(after[0, 2])) for before, after in pairwise(runs))
    return Clock(np.array(knots, dtype=float), np.array(offsets), max(errors), float(np.median(drifts)), steps)


def _bounds(table: Ints) -> tuple[Ints, Ints, Ints]:
    """Each probe's router time, and the least and the most that the host's clock can have been ahead of it."""
    _, sent, router, received, record_lag = table.T
    return router, sent - router, np.minimum(received - router, record_lag)


def _between_steps(table: Ints) -> list[Ints]:
    """Split where the bounds of two probes in a row are farther apart than drift explains."""
    is_quick = table[:, 3] - table[:, 1] < _MAX_ROUND_TRIP_NS  # a slow one could agree with both sides of a step
    table = table[is_quick] if is_quick.any() else table
    router, lower, upper = _bounds(table)
    apart_ns = np.maximum(lower[1:] - upper[:-1], lower[:-1] - upper[1:])
    return np.split(table, np.flatnonzero(apart_ns > _MIN_STEP_NS + MAX_DRIFT * np.diff(router)) + 1)


def _widest_corridor(time: Floats, lower: Ints, upper: Ints) -> tuple[float, float, float]:
    """The line that stays farthest inside every probe's bounds: its offset, slope and distance from them.

    Delay is only ever added, so the tightest bound on each side carries the information and an average would not.
    The corridor's width is concave in the slope, so bisection finds the best.
    """
    slowest, fastest = -MAX_DRIFT, MAX_DRIFT
    for _ in range(24):
        drift = (slowest + fastest) / 2
        floor, ceiling = lower - drift * time, upper - drift * time
        if time[floor.argmax()] > time[ceiling.argmin()]:
            slowest = drift
        else:
            fastest = drift
    return float(floor.max() + ceiling.min()) / 2, drift, abs(float(ceiling.min() - floor.max())) / 2
