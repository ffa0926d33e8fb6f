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


def grey_picture(number, size=(64, 48)):
    """Picture number n is plain grey of level 8n, modulo 256."""
    return np.full((*size[::-1], 3), number * 8 % 256, np.uint8)


def write_video(path, frames, rate_hz=30, size=(64, 48)):
    return write_pictures(path, ((number / rate_hz, grey_picture(number, size)) for number in range(frames)))


def write_pictures(path, timed_pictures, prepare=lambda container, stream: None):
    """An ordinary video of RGB pictures, each with its time in seconds."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=30, options={"preset": "ultrafast"})
        stream.codec_context.time_base = Fraction(1, 90_000)
        for number, (time_s, picture) in enumerate(timed_pictures):
            if not number:
                stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
                prepare(container, stream)
            frame = av.VideoFrame.from_ndarray(picture)
            frame.pts, frame.time_base = round(time_s * 90_000), Fraction(1, 90_000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path
