"""The UDP packets in a pcap or pcapng file. dpkt reads the file, and this module finds the way on after damage."""

import mmap
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from adapose.collector.importers.readings import Unreadable, mapped

_PCAP_MAGIC = (0xA1B2C3D4, 0xA1B23C4D)  # for microseconds and for nanoseconds
_PCAPNG_MAGIC = b"\n\r\r\n"
_PCAP_RECORD_HEADER_BYTES, _PCAPNG_RECORD_HEADER_BYTES = 16, 28
_MAX_RECORD_BYTES = 1 << 19  # twice tcpdump's snapshot length
_IP_AND_UDP = struct.Struct(">9xB14xH2x")  # the protocol, and the UDP length
_UDP_PROTOCOL, _UDP_HEADER_BYTES = 17, 8


class Datagram(NamedTuple):
    time_us: int
    payload: bytes


class _CheckedFile:
    """A file whose `read` fails on a length that cannot be right. dpkt trusts every length that it finds."""

    def __init__(self, data: mmap.mmap) -> None:
        self._data = data
        self.seek = data.seek

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _MAX_RECORD_BYTES:
            raise ValueError("a record's length is damaged")
        content = self._data.read(size)
        if 0 < len(content) < size:
            raise ValueError("the file is cut short")
        return content


def is_capture(start: bytes) -> bool:
    """Whether a file's first bytes are those of pcap, in either byte order, or of pcapng."""
    numbers = int.from_bytes(start[:4], "little"), int.from_bytes(start[:4], "big")
    return start.startswith(_PCAPNG_MAGIC) or any(number in _PCAP_MAGIC for number in numbers)


def read_datagrams(path: Path, usual_sender: bytes) -> Iterator[Datagram | Unreadable]:
    """Yield each UDP packet over IPv4. After damage, go on at the next frame whose MAC address is `usual_sender`."""
    import dpkt  # in an extra

    damage = dpkt.Error, struct.error, ValueError, OverflowError
    with mapped(path) as data:
        try:
            reader = dpkt.pcap.UniversalReader(_CheckedFile(data))
        except damage:
            yield Unreadable("the file's header is damaged")
            return
        link_header_bytes = dpkt.pcap.dltoff.get(reader.datalink(), 0)  # its pcapng reader knows fewer link types
        sender_offset = _PCAPNG_RECORD_HEADER_BYTES if data[:4] == _PCAPNG_MAGIC else _PCAP_RECORD_HEADER_BYTES
        sender_offset += 12 if reader.datalink() == dpkt.pcap.DLT_LINUX_SLL2 else 6
        failed_start = None
        while True:
            last_start = start = data.tell()
            try:
                for time_s, frame in reader:
                    if not frame:
                        raise ValueError("a record is empty")
                    if found := _datagram(round(time_s * 1_000_000), frame[link_header_bytes:]):
                        yield found
                        last_start = start
                    start = data.tell()
                return
            except damage:
                if start != failed_start:
                    yield Unreadable()
                failed_start = start
            # A wrong length may have led past good records, so search from the last one that was understood.
            if (sender := data.find(usual_sender, last_start + sender_offset + 1)) < 0:
                return
            data.seek(sender - sender_offset)


def _datagram(time_us: int, ip_packet: bytes) -> Datagram | Unreadable | None:
    """None for other traffic."""
    if len(ip_packet) < _IP_AND_UDP.size or not ip_packet.startswith(b"\x45"):  # version 4, without options
        return None
    protocol, udp_bytes = _IP_AND_UDP.unpack_from(ip_packet)
    if protocol != _UDP_PROTOCOL:
        return None
    payload = ip_packet[_IP_AND_UDP.size :]
    if len(payload) < udp_bytes - _UDP_HEADER_BYTES:
        return Unreadable("the packet was captured only in part; run tcpdump with -s 0")
    return Datagram(time_us % (1 << 63), payload)
