"""Atheros CSI Tool logs."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from adapose.atheros.log import find_byte_order, open_log
from adapose.collector.importers.job import Job
from adapose.link.protocol import Batch
from adapose.progress import progress

_RECORDS_PER_PIECE = 1000

log = logging.getLogger(__name__)


def recognises(source: Path, start: bytes) -> bool:
    return find_byte_order(np.frombuffer(start, np.uint8)) is not None


def read(job: Job) -> None:
    opened = open_log(job.source)
    records = opened.timed_records()
    channel_mhz = records.of_shape(opened.commonest_shape()).channel_mhz
    if (is_elsewhere := records.header["channel_mhz"] != (channel_mhz or 0)).any():
        log.warning("Kept the records at %s MHz, and skipped %d on other channels.", channel_mhz, is_elsewhere.sum())
        records = records[~is_elsewhere]
        opened = replace(opened, records=records)
    if opened.leftover_bytes:
        log.warning("Skipped %d bytes of %s that were damaged or cut short.", opened.leftover_bytes, job.source)
    if without_csi := len(records) - records.shapes().total():
        log.warning("%d of its %d records have no usable CSI.", without_csi, len(records))
    with (
        job.session(jumps_ns=opened.jumps_ns, channel_mhz=channel_mhz) as writer,
        progress("Importing packets", len(records)) as advance,
    ):
        for number, piece in enumerate(opened.pieces(_RECORDS_PER_PIECE)):
            writer.add_batch(Batch(0, number * _RECORDS_PER_PIECE, piece))
            writer.sync(int(piece.time_ns[-1]))
            advance(len(piece))
