"""What the importers of other radios share.

They find each record themselves and give csiread one at a time. Its file readers hold everything in memory, and stop or
overrun a buffer at the first damaged record.
"""

import logging
import mmap
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from adapose.arrays import Array
from adapose.atheros.stamps import unwrap_microseconds
from adapose.collector.importers.job import Job
from adapose.errors import AdaposeError
from adapose.packets import Packets
from adapose.progress import progress

NOISE_FLOOR_DBM = -92  # assumed, to give RSSI as the Atheros radio does
_PACKETS_PER_PIECE = 1000

log = logging.getLogger(__name__)


class Reading(NamedTuple):
    time_us: int
    sender: str
    csi: Array
    """[rx, streams, tones], by rising frequency."""
    rssi_dbm: list[float]


def store(job: Job, radio: str, parse: Callable[[mmap.mmap], Iterator[Reading | None]]) -> None:
    """`parse` yields None for each damaged record. It runs twice: to find the commonest sender, and then to store."""
    with job.source.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        with progress(f"Reading {radio} packets", None):
            seen = [reading and (reading.sender, reading.time_us) for reading in parse(data)]
        senders = Counter(entry[0] for entry in seen if entry)
        if not senders:
            raise AdaposeError(
                f"{job.source} looks like {radio} data, but no record holds CSI. Give the file as its tool wrote it."
            )
        ((sender, count),) = senders.most_common(1)
        if damaged := seen.count(None):
            log.warning("Skipped %d damaged records.", damaged)
        if others := senders.total() - count:
            log.warning("Kept the %d packets from %s, and skipped %d from other senders.", count, sender, others)

        time_ns, jumps_ns = unwrap_microseconds(np.array([entry[1] for entry in seen if entry and entry[0] == sender]))
        kept = enumerate(reading for reading in parse(data) if reading and reading.sender == sender)
        with (
            job.session(jumps_ns=jumps_ns, origin=f"{radio} file {job.source.name}") as writer,
            progress("Importing", count) as advance,
        ):
            for _, piece in groupby(kept, key=lambda item: item[0] // _PACKETS_PER_PIECE):
                for _, alike in groupby(sorted(piece, key=_shape), key=_shape):
                    rows, readings = zip(*alike, strict=True)
                    csi = np.array([reading.csi for reading in readings], np.complex64)
                    rssi_db = np.array([reading.rssi_dbm for reading in readings], np.float32) - NOISE_FLOOR_DBM
                    writer.add_packets(Packets(time_ns[list(rows)], csi, rssi_db))
                    advance(len(rows))
                writer.sync(int(time_ns[rows[-1]]))


def _shape(item: tuple[int, Reading]) -> tuple[int, ...]:
    return tuple(item[1].csi.shape)
