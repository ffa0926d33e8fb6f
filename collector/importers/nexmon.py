"""Broadcom chips, through nexmon_csi: a capture with one UDP packet for each antenna and stream."""

import math
import struct
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import numpy as np

from adapose.arrays import Array
from adapose.atheros.stamps import NO_WRAP_US
from adapose.collector.importers import broadcom
from adapose.collector.importers.job import Job
from adapose.collector.importers.pcap import Datagram, is_capture, read_datagrams
from adapose.collector.importers.readings import Reading, Unreadable, store

_SENDER = b"NEXMON"  # the firmware writes this where the Ethernet address goes
_MAGIC = b"\x11\x11"
# After the magic bytes: RSSI, frame control, sender, sequence number, core and stream, chanspec, chip.
_HEADER = struct.Struct("<2xbx6sHHHH")
_PACKETS_PER_BATCH = 256


class _Format(NamedTuple):
    """Packets that are equal in these are decoded together."""

    chip: int
    bins: int
    is_new_firmware: bool
    """It reports RSSI, and writes a status word over three bins. Older firmware has the magic bytes twice."""


class _Part(NamedTuple):
    """The CSI of one antenna (core) and stream."""

    time_us: int
    frame: tuple[bytes, int]
    """The sender and the sequence number."""
    place: tuple[int, int]
    """The core and the stream."""
    band: tuple[str, int]
    """The part of the channel that the frame filled, and the channel's number."""
    csi: Array
    rssi_dbm: float


def recognises(source: Path, start: bytes) -> bool:
    return is_capture(start)


def read(job: Job) -> None:
    store(job, "Nexmon", _parse, wrap_us=NO_WRAP_US)


def _parse(path: Path) -> Iterator[Reading | Unreadable]:
    """Gather the packets of each WiFi frame. A place that is filled already means that the next has begun."""
    parts: dict[tuple[int, int], _Part] = {}
    frame = None
    for part in _parts(path):
        if isinstance(part, Unreadable):
            yield part
            continue
        if parts and (part.place in parts or part.frame != frame):
            yield _joined(parts)
            parts = {}
        parts[part.place], frame = part, part.frame
    if parts:
        yield _joined(parts)


def _parts(path: Path) -> Iterator[_Part | Unreadable]:
    found = read_datagrams(path, _SENDER)
    ours = (each for each in found if isinstance(each, Unreadable) or each.payload.startswith(_MAGIC))
    for form, alike in groupby(ours, _format):
        if isinstance(form, Unreadable):
            yield from (form for _ in alike)
            continue
        datagrams = (each for each in alike if isinstance(each, Datagram))
        while batch := list(islice(datagrams, _PACKETS_PER_BATCH)):
            yield from _decoded(batch, form)


def _format(datagram: Datagram | Unreadable) -> _Format | Unreadable:
    if isinstance(datagram, Unreadable):
        return datagram
    payload = datagram.payload
    return _format_of_header(len(payload), chip_bytes=payload[16:18], has_rssi=payload[2:4] != _MAGIC)


@lru_cache
def _format_of_header(payload_bytes: int, chip_bytes: bytes, has_rssi: bool) -> _Format | Unreadable:
    bins = (payload_bytes - _HEADER.size) // 256 * 64  # some packets have a few bytes more
    if bins not in broadcom.SUBCARRIERS:
        return Unreadable("the packet's size is not that of 20, 40 or 80 MHz")
    chip = int.from_bytes(chip_bytes, "little")
    if chip not in broadcom.CHIPS:
        return Unreadable(f"the packet is from an unknown chip, number {chip:#06x}")
    return _Format(chip, bins, is_new_firmware=has_rssi)


def _decoded(batch: list[Datagram], form: _Format) -> Iterator[_Part]:
    words = b"".join(datagram.payload[_HEADER.size : _HEADER.size + 4 * form.bins] for datagram in batch)
    spectra = broadcom.unpack(np.frombuffer(words, "<u4").reshape(len(batch), -1), form.chip)
    csi = spectra.take(broadcom.subcarriers(form.bins, has_status_word=form.is_new_firmware), axis=1)
    for datagram, values, band in zip(batch, csi, broadcom.occupied_bands(spectra), strict=True):
        rssi_dbm, address, sequence, core_and_stream, chanspec, _ = _HEADER.unpack_from(datagram.payload)
        core_and_stream |= core_and_stream >> 8  # it is in either byte, by the chip
        place = core_and_stream & 7, core_and_stream >> 3 & 7
        rssi_dbm = rssi_dbm if form.is_new_firmware else math.nan
        yield _Part(datagram.time_us, (address, sequence), place, (band, chanspec & 0xFF), values, rssi_dbm)


def _joined(parts: dict[tuple[int, int], _Part]) -> Reading | Unreadable:
    cores, streams = _cores_and_streams(tuple(parts))
    first = parts[min(parts)]
    if len(parts) == 1:  # the usual case, which needs no copy
        bands, csi, rssi_dbm = [first.band], first.csi[None, None], [first.rssi_dbm]
    elif len(parts) == len(cores) * len(streams) and len({len(part.csi) for part in parts.values()}) == 1:
        bands = [part.band for part in parts.values()]
        csi = np.array([[parts[core, stream].csi for stream in streams] for core in cores])
        rssi_dbm = [parts[core, streams[0]].rssi_dbm for core in cores]
    else:
        return Unreadable("the packet of an antenna or a stream is missing")
    return Reading(first.time_us, first.frame[0].hex(":"), _kind(tuple(bands), cores, streams), csi, rssi_dbm)


@lru_cache
def _cores_and_streams(places: tuple[tuple[int, int], ...]) -> tuple[tuple[int, ...], ...]:
    return tuple(tuple(sorted(set(axis))) for axis in zip(*places, strict=True))


@lru_cache
def _kind(bands: tuple[tuple[str, int], ...], cores: tuple[int, ...], streams: tuple[int, ...]) -> str:
    band, channel = mode(bands)  # on a weak antenna, a narrow frame may not stand out from the noise
    return f"{band} on channel {channel}, cores {list(cores)}, streams {list(streams)}"
