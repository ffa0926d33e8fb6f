"""The Intel 5300, through the Linux 802.11n CSI Tool.

csiread decodes one record at a time. Its file reader holds everything in memory, and stops at the first damaged record.
"""

import math
import mmap
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from adapose.collector.importers.job import Job
from adapose.collector.importers.readings import Reading, Unreadable, mapped, store

# Its length, the code 0xBB, 8 bytes, the two antenna counts, 5 bytes, the antennas' order and the CSI's length.
_RECORD = re.compile(rb"(..)\xbb.{8}([\x01-\x03])([\x01-\x03]).{5}(.)(..)", re.DOTALL)
_HEADER_BYTES = 21
_MIN_RUN_RECORDS = 3
_RSSI_REFERENCE_DB = 44
_RATE_FLAG_40_MHZ = 0x800


def recognises(source: Path, start: bytes) -> bool:
    """A log starts with a record. If its start is damaged, several whole records must follow one another."""
    if start[2:3] in (b"\xbb", b"\xc1"):
        return any(_records(start))
    is_archive = start.startswith(b"PK\x03\x04") or start[257:262] == b"ustar"  # these may hold logs unchanged
    runs = (len(list(run)) for is_whole, run in groupby(_records(start), bool) if is_whole)
    return not is_archive and max(runs, default=0) >= _MIN_RUN_RECORDS


def read(job: Job) -> None:
    store(job, "Intel 5300", _parse)


def _records(data: bytes | mmap.mmap) -> Iterator[tuple[bytes, list[int], int] | None]:
    """Each record of CSI, with its antennas and its stream count. Records of other codes may lie between them."""
    position = 0
    while position < len(data):
        end = position + 2 + int.from_bytes(data[position : position + 2], "big")
        if (found := _RECORD.match(data, position)) and (antennas := _antennas(found)) and end <= len(data):
            yield data[position + 2 : end], antennas, found[3][0]
        elif data[position + 2 : position + 3] != b"\xc1":
            yield None
            whole = (found.start() for found in _RECORD.finditer(data, position + 1) if _antennas(found))
            end = next(whole, len(data))
        position = end


def _antennas(found: re.Match[bytes]) -> list[int]:
    """Empty if the header contradicts itself."""
    rx, csi_bytes = found[2][0], int.from_bytes(found[5], "little")
    antennas = sorted({found[4][0] >> 2 * chain & 3 for chain in range(rx)} - {3})
    is_whole = csi_bytes == 60 * rx * found[3][0] + 12 == int.from_bytes(found[1], "big") - _HEADER_BYTES
    return antennas if is_whole and len(antennas) == rx else []


def _parse(path: Path) -> Iterator[Reading | Unreadable]:
    import csiread  # in an extra

    reader = csiread.Intel(None, nrxnum=3, ntxnum=3, if_report=False)
    with mapped(path) as data:
        for found in _records(data):
            if found is None:
                yield Unreadable()
                continue
            record, antennas, streams = found
            reader.pmsg(record)
            levels = [(reader.rssi_a, reader.rssi_b, reader.rssi_c)[antenna][0] or math.nan for antenna in antennas]
            rssi_dbm = [level - _RSSI_REFERENCE_DB - reader.agc[0] for level in levels]
            # The card reports 30 subcarriers at either width, and may listen on other antennas for each packet.
            width_mhz = 40 if int(reader.rate[0]) & _RATE_FLAG_40_MHZ else 20
            kind = f"{width_mhz} MHz, antennas {''.join(['ABC'[antenna] for antenna in antennas])}"
            csi = reader.csi[0][:, antennas, :streams].transpose(1, 2, 0)
            yield Reading(int(reader.timestamp_low[0]), "", kind, csi, rssi_dbm)
