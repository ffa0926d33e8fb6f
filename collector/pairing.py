"""Which packets belong to a frame: those of the 32 ms that end at its time."""

from collections.abc import Iterator

import numpy as np

from adapose.arrays import Bools, Floats, Ints
from adapose.frontend.windower import STEP_NS, bin_means
from adapose.session import Session

INSTANTS = 32


def is_paired(frames_ns: Ints, packets_ns: Ints, reach_ns: int = STEP_NS) -> Bools:
    """Whether each frame has packets on both sides, with no more than `reach_ns` between it and either."""
    padded = np.concatenate([[-np.inf], packets_ns, [np.inf]])
    following = padded.searchsorted(frames_ns)
    return np.asarray(np.maximum(padded[following] - frames_ns, frames_ns - padded[following - 1]) <= reach_ns)


def paired_amplitudes(session: Session) -> Iterator[tuple[int, Floats]]:
    """The paper's input for each frame that has its packets: the frame's index, and [rx x streams, tones, 32]."""
    session.require_alignment()
    frames_ns, times_ns, values = session.frame_time_ns, np.empty(0, np.int64), None
    for packets in session.packets():
        done_ns = times_ns[-1] if len(times_ns) else -np.inf
        amplitudes = abs(packets.csi).reshape(len(packets), -1)
        times_ns = np.concatenate([times_ns, session.session_time_ns(packets.boot_id, packets.time_ns)])
        values = amplitudes if values is None else np.concatenate([values, amplitudes])
        for frame in range(*frames_ns.searchsorted([max(done_ns, times_ns[0] + STEP_NS), times_ns[-1]], side="right")):
            first, last = times_ns.searchsorted([frames_ns[frame] - STEP_NS, frames_ns[frame]])
            around = slice(first - 1, last + 1)
            if np.diff(times_ns[around]).max() <= STEP_NS:
                instants = (times_ns[around] - frames_ns[frame] + STEP_NS) * (INSTANTS / STEP_NS)
                means = bin_means(instants, values[around], np.arange(INSTANTS + 1.0))
                yield frame, means.T.reshape(-1, packets.shape.tones, INSTANTS).astype(np.float32)
        keep = max(0, int(times_ns.searchsorted(times_ns[-1] - STEP_NS)) - 1)
        times_ns, values = times_ns[keep:], values[keep:]
