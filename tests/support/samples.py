"""Made-up packets and videos."""

from fractions import Fraction

import av
import numpy as np

from adapose.atheros import Records
from adapose.packets import Packets
from adapose.playback import looped
from adapose.simulator.feeds import Feed


def random_packets(count, shape=(3, 1, 114), rate_hz=1000, seed=0):
    rng = np.random.default_rng(seed)
    csi = rng.integers(-512, 512, (count, *shape, 2)).astype(np.float32).view(np.complex64)[..., 0]
    rssi_db = rng.integers(20, 60, (count, shape[0])).astype(np.float32)
    return Packets(np.arange(count) * (10**9 // rate_hz), csi, rssi_db)


def feed_of(packets, source="replay"):
    return Feed(looped(lambda: [Records.encode(packets)]), source)


def joined(pieces):
    pieces = list(pieces)
    return Packets(
        *(np.concatenate([getattr(piece, name) for piece in pieces]) for name in ("time_ns", "csi", "rssi_db"))
    )


def write_video(path, frames, rate_hz=30, size=(64, 48)):
    """Frame number n is plain grey of level 8n, modulo 256."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=rate_hz)
        stream.codec_context.width, stream.codec_context.height = size
        for number in range(frames):
            frame = av.VideoFrame.from_ndarray(np.full((*size[::-1], 3), number * 8 % 256, np.uint8))
            frame.pts, frame.time_base = number, Fraction(1, rate_hz)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path
