"""Broadcom chips, through nexmon_csi: a pcap with one UDP packet for each antenna and stream."""

import math
import mmap
import struct
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from adapose.collector.importers.job import Job
from adapose.collector.importers.readings import Reading, store
from adapose.errors import AdaposeError

# Each signature gives the byte order, and the parts of a microsecond that a stamp counts.
_PCAP = {b"\xd4\xc3\xb2\xa1": ("<", 1), b"\xa1\xb2\xc3\xd4": (">", 1), b"\x4d\x3c\xb2\xa1": ("<", 1000)}
_PCAPNG = b"\n\r\r\n"
_FILE_HEADER_BYTES, _NETWORK_HEADERS_BYTES, _CSI_HEADER_BYTES = 24, 42, 18
_CHIPS = {
    0x0001: "4339",
    0x0065: "43455c0",
    0xA6DC: "43455c0",
    0x0003: "4358",
    0xDEAD: "4358",
    0x006A: "4366c0",
    0xE834: "4366c0",
}
# By the size of the FFT. The chip fills the guard and centre bins with numbers that would swamp the rest.
_TONES = {64: np.r_[-28:0, 1:29], 128: np.r_[-58:-1, 2:59], 256: np.r_[-122:-1, 2:123]}


def recognises(source: Path, start: bytes) -> bool:
    return start[:4] in (*_PCAP, _PCAPNG)


def read(job: Job) -> None:
    store(job, "Nexmon", _parse)


def _parse(data: mmap.mmap) -> Iterator[Reading | None]:
    """Gathers the packets of one WiFi frame. A place that is filled already means that the next has begun."""
    parts: dict[tuple[int, int], Reading] = {}
    frame_id = b""
    for time_us, payload in _payloads(data):
        bins = (len(payload) - _CSI_HEADER_BYTES) // 4 & ~63  # some have a few bytes more
        if payload[:2] != b"\x11\x11" or bins not in _TONES:
            yield None
            continue
        reader = _reader(int.from_bytes(payload[16:18], "little"), bins)
        if reader is None or not reader.pmsg(payload):
            yield None
            continue
        place = int(reader.core[0]), int(reader.spatial[0])
        if parts and (place in parts or payload[4:12] != frame_id):
            yield _joined(parts)
            parts = {}
        rssi_dbm = math.nan if payload[2:4] == b"\x11\x11" else float(reader.rssi[0])  # older firmware has none
        parts[place] = Reading(time_us, payload[4:10].hex(":"), reader.csi[0][_TONES[bins]], [rssi_dbm])
        frame_id = payload[4:12]
    if parts:
        yield _joined(parts)


def _payloads(data: mmap.mmap) -> Iterator[tuple[int, bytes]]:
    if data[:4] == _PCAPNG:
        raise AdaposeError("This is a pcapng file. Convert it first: editcap -F pcap IN OUT.pcap")
    order, parts_per_us = _PCAP[data[:4]]
    header, position = struct.Struct(f"{order}IIII"), _FILE_HEADER_BYTES
    while position + header.size <= len(data):
        seconds, fraction, stored_bytes, sent_bytes = header.unpack_from(data, position)
        start, position = position + header.size, position + header.size + stored_bytes
        if not stored_bytes <= sent_bytes < 1 << 16:
            # nexmon_csi writes its name where the sender's address goes, which marks the next packet.
            found = data.find(b"NEXMON", start + 7)
            position = found - 6 - header.size if found >= 0 else len(data)
            yield 0, b""
        else:
            yield seconds * 1_000_000 + fraction // parts_per_us, data[start + _NETWORK_HEADERS_BYTES : position]


@cache
def _reader(chip_id: int, bins: int) -> Any:  # noqa: ANN401 (csiread has no types)
    import csiread  # in an extra

    return csiread.NexmonPull46(None, _CHIPS[chip_id], bins * 20 // 64, if_report=False) if chip_id in _CHIPS else None


def _joined(parts: dict[tuple[int, int], Reading]) -> Reading | None:
    cores, streams = (sorted(set(axis)) for axis in zip(*parts, strict=True))
    if len(parts) != len(cores) * len(streams) or len({part.csi.shape for part in parts.values()}) > 1:
        return None
    csi = np.array([[parts[core, stream].csi for stream in streams] for core in cores])
    return parts[cores[0], streams[0]]._replace(
        csi=csi, rssi_dbm=[parts[core, streams[0]].rssi_dbm[0] for core in cores]
    )
