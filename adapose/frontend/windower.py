"""Cuts unevenly timed values into evenly sampled windows, on a fixed grid in the router's time."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from adapose.arrays import Floats, Ints

STEP_NS = 32_000_000


def longest_bridged_ns(packet_rate_hz: float) -> int:
    """The longest gap that a window may span: four steps, or four packets of a slow stream."""
    return max(4 * STEP_NS, round(4e9 / packet_rate_hz))


class Windower:
    """Step `k` is the window that ends at `k * STEP_NS`. The first packet at or after that time completes it.

    A window that touches a gap longer than `max_gap_ns` is never made. The result depends on the packets alone, and not
    on how they are split between calls, which is why live and offline poses agree.
    """

    def __init__(self, window_steps: int, bins_per_step: int, max_gap_ns: int) -> None:
        self._window_steps, self._bins_per_step, self._max_gap_ns = window_steps, bins_per_step, max_gap_ns
        self._time_ns: Ints = np.empty(0, np.int64)
        self._values: Floats = np.empty((0, 0))
        self._bins: list[Floats] = []
        self._next_step = self._binned_until_ns = 0

    def push(self, time_ns: Ints, values: Floats) -> Iterator[tuple[int, Floats]]:
        """Take [packets, channels]. Yield each run of completed steps: its first step and [steps, channels, bins]."""
        time_ns = np.maximum.accumulate(np.concatenate([self._time_ns[-1:], time_ns]))[-len(time_ns) :]
        breaks = np.flatnonzero(np.diff(time_ns) > self._max_gap_ns) + 1
        for start, end in pairwise([0, *breaks, len(time_ns)]):
            self._extend(time_ns[start:end], values[start:end])
            last_step = int(self._time_ns[-1]) // STEP_NS
            if last_step >= self._next_step:
                yield self._next_step, self._cut(last_step)

    def _extend(self, time_ns: Ints, values: Floats) -> None:
        if len(self._time_ns) and time_ns[0] - self._time_ns[-1] <= self._max_gap_ns:
            self._time_ns = np.concatenate([self._time_ns, time_ns])
            self._values = np.concatenate([self._values, values])
        else:
            self._time_ns, self._values, self._bins = time_ns, values, []
            self._binned_until_ns = (int(time_ns[0]) // STEP_NS + 1) * STEP_NS
            self._next_step = self._binned_until_ns // STEP_NS + self._window_steps

    def _cut(self, last_step: int) -> Floats:
        start_ns, bin_ns = self._binned_until_ns, STEP_NS // self._bins_per_step
        edges = np.arange((last_step * STEP_NS - start_ns) // bin_ns + 1.0)
        bins = np.concatenate([*self._bins, bin_means((self._time_ns - start_ns) / bin_ns, self._values, edges)])

        window_bins = self._window_steps * self._bins_per_step
        self._bins = [bins[len(bins) - window_bins + self._bins_per_step :]]
        self._next_step, self._binned_until_ns = last_step + 1, last_step * STEP_NS
        keep = int(self._time_ns.searchsorted(self._binned_until_ns)) - 1
        self._time_ns, self._values = self._time_ns[keep:], self._values[keep:]
        return sliding_window_view(bins, window_bins, axis=0)[:: self._bins_per_step]


def bin_means(time: Floats, values: Floats, edges: Floats) -> Floats:
    """The mean, between edges one unit apart, of straight lines drawn from each value to the next.

    This averages where packets are dense and interpolates where they are sparse, so one rule serves every rate.
    """
    wide = values.astype(np.float64)
    spans = np.diff(time)[:, None]
    area = np.zeros_like(wide)
    np.cumsum((wide[:-1] + wide[1:]) * (spans / 2), axis=0, out=area[1:])
    before = time.searchsorted(edges) - 1
    elapsed = (edges - time[before])[:, None]
    slope = (wide[before + 1] - wide[before]) / spans[before]
    means: Floats = np.diff(area[before] + elapsed * (wide[before] + slope * elapsed / 2), axis=0)
    return means
