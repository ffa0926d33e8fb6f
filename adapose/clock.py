"""Router time to host time, fitted from clock probes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from adapose.arrays import Floats, Ints

MAX_DRIFT = 500e-6
PROBES_PER_LINE = 600  # a minute: short enough to follow a crystal that warms up


class Probe(NamedTuple):
    """The router read `router_ns` at some moment between the host's `sent_ns` and `received_ns`."""

    boot_id: int
    sent_ns: int
    router_ns: int
    received_ns: int


@dataclass(frozen=True)
class Clock:
    """Host minus router time, as a line through knots."""

    knots_ns: Floats
    offsets_ns: Floats
    error_ns: float
    """Half the fastest round trip. No probe can tell which way was the slower, so this bounds the error."""

    def to_host(self, router_ns: Ints) -> Ints:
        host_ns: Ints = router_ns + np.rint(np.interp(router_ns, self.knots_ns, self.offsets_ns)).astype(np.int64)
        return host_ns


SAME_CLOCK = Clock(np.zeros(1), np.zeros(1), 0.0)


def fit_clock(probes: Sequence[Probe]) -> Clock:
    """Fit the probes of one boot, oldest first."""
    table = np.array(probes, dtype=np.int64)
    pieces = np.array_split(table, max(1, len(table) // PROBES_PER_LINE))
    knots, offsets, errors = [], [], []
    for piece in pieces:
        _, sent, router, received = piece.T
        centre = router.mean()
        offset, drift, error = _widest_corridor(router - centre, sent - router, received - router)
        # Neighbouring lines are joined at their centres; the outer two also reach the ends.
        ends = [router[0]] * (piece is pieces[0]) + [centre] + [router[-1]] * (piece is pieces[-1])
        knots += ends
        offsets += [offset + drift * (end - centre) for end in ends]
        errors.append(error)
    return Clock(np.array(knots, dtype=float), np.array(offsets), max(errors))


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
