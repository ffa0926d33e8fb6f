"""When the radio sees someone move, whether or not the camera does.

Noise is new in every packet, whereas a body changes the channel smoothly. So the correlation between one moment's
amplitudes and the next's is near zero in a still room, at any signal strength, and needs no calibration.
"""

from collections.abc import Iterator

import numpy as np

from adapose.arrays import Floats, Ints
from adapose.frontend.bands import band_amplitudes
from adapose.session import Session

WINDOW_NS = 500_000_000
MIN_CORRELATION = 0.25
_MOMENT_NS = 8_000_000
_MIN_MOMENTS = 8


def csi_motion_ns(session: Session) -> list[tuple[int, int]]:
    """The start and end of each stretch with motion, in the session's time."""
    spans: list[tuple[int, int]] = []
    if not session.shapes or session.packet_count < _MIN_MOMENTS:
        return spans
    window_ns = max(WINDOW_NS, round(3e9 * _MIN_MOMENTS / session.packet_rate_hz))
    for time_ns, amplitudes in _windows(session, window_ns):
        if smoothness(time_ns, amplitudes) > MIN_CORRELATION:
            start_ns = int(time_ns[0]) // window_ns * window_ns
            spans.append((spans.pop()[0] if spans and spans[-1][1] >= start_ns else start_ns, start_ns + window_ns))
    return spans


def smoothness(time_ns: Ints, amplitudes: Floats) -> float:
    """The correlation of successive moments, averaged over channels. No two moments share a packet, or its noise."""
    _, starts, counts = np.unique(time_ns // _MOMENT_NS, return_index=True, return_counts=True)
    if len(starts) < _MIN_MOMENTS:
        return 0
    moments = np.add.reduceat(amplitudes, starts) / counts[:, None]
    changes = moments - moments.mean(axis=0)
    variance = np.square(changes).mean(axis=0) + 1e-10  # a channel that only rounding changes is still
    return float(((changes[1:] * changes[:-1]).mean(axis=0) / variance).mean())


def _windows(session: Session, window_ns: int) -> Iterator[tuple[Ints, Floats]]:
    """Whole windows, however the packets were batched. The last is judged on what it has."""
    held: list[tuple[Ints, Floats]] = []
    for packets in session.packets():
        held.append((session.session_time_ns(packets.boot_id, packets.time_ns), band_amplitudes(packets)))
        time_ns, amplitudes = map(np.concatenate, zip(*held, strict=True))
        cuts = np.flatnonzero(np.diff(time_ns // window_ns)) + 1
        *whole, last = zip(np.split(time_ns, cuts), np.split(amplitudes, cuts), strict=True)
        yield from whole
        held = [last]
    yield from held
