"""A session's pictures in batches, each decoded while the one before is being labelled."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import NamedTuple

import numpy as np

from adapose.arrays import Bytes
from adapose.session import Session
from adapose.session.video import read_frames

BATCH_NS = 128_000_000  # its pictures share one box, and a hand cannot leave the box's margin in this time


class Batch(NamedTuple):
    frames: list[int]
    pictures: list[Bytes]


def read_batches(session: Session, first_frame: int) -> Iterator[Batch]:
    batches = _decode(session, first_frame)
    with ThreadPoolExecutor(1) as decoder:
        coming = decoder.submit(next, batches, None)
        while batch := coming.result():
            coming = decoder.submit(next, batches, None)
            yield batch


def _decode(session: Session, first_frame: int) -> Iterator[Batch]:
    """Batches lie on a fixed grid in time, so they are the same wherever a run starts."""
    stamps_ns = session.frame_stamp_ns
    frames = read_frames(session.video_path, stamps_ns, first_frame)
    for _, group in groupby(frames, lambda frame: stamps_ns[frame[0]] // BATCH_NS):
        indexes, pictures = zip(*group, strict=True)
        yield Batch(list(indexes), [np.asarray(picture.to_ndarray(format="rgb24"), np.uint8) for picture in pictures])
