"""Log files. They have no header: either byte order occurs, with or without a leading marker byte."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from adapose.arrays import Bytes
from adapose.atheros.records import HEADER, MAX_ENTRY_BYTES, ByteOrder, Records
from adapose.atheros.stamps import unwrap_microseconds
from adapose.errors import AdaposeError
from adapose.packets import CsiShape, Packets

_BYTE_ORDERS: tuple[ByteOrder, ...] = ("<", ">")
_SNIFF_BYTES = 1 << 15
_WINDOW_BYTES = 1 << 26
_SPLIT_BUFFER_BYTES = 1924
_MAX_STATED_ANTENNAS = 4


@dataclass(frozen=True)
class Log:
    path: Path
    records: Records
    byte_order: ByteOrder
    leading_bytes: int
    leftover_bytes: int
    """Bytes in no whole record: damage, or an end that was cut off."""
    jumps_ns: list[int]

    def commonest_shape(self) -> CsiShape:
        shapes = self.records.shapes()
        if not shapes:
            header = self.records.header
            if ((header["payload_bytes"] == _SPLIT_BUFFER_BYTES) & (header["streams"] == 0)).mean() > 0.2:
                cause = "The sender used three streams at 40 MHz, which the driver cannot deliver. Use one or two."
            else:
                cause = "Most likely the sender did not run the CSI firmware, which both ends need."
            raise AdaposeError(f"{self.path} has {len(self.records)} records, but none holds CSI. {cause}")
        return shapes.most_common(1)[0][0]

    def timed_records(self) -> Records:
        """The records, if they hold CSI and their stamps can place them in time."""
        self.commonest_shape()
        if len(self.records) > 1 and not self.records.time_ns[-1]:
            raise AdaposeError(
                f"Every record in {self.path} has the same timestamp, so the packet times are unknown. Decode it with "
                "adapose.atheros.read_log, add times, and import that as an .npz."
            )
        return self.records

    def pieces(self, count: int) -> Iterator[Records]:
        """`count` records at a time. A mapping keeps all that was read through it in memory, so each has its own."""
        for first in range(0, len(self.records), count):
            yield replace(self.records[first : first + count], data=_mapped(self.path))


def open_log(path: Path | str) -> Log:
    """Index a log without decoding it. Its times start at zero."""
    path = Path(path)
    if not path.stat().st_size:
        raise AdaposeError(f"{path} is empty. Record it again.")
    data = _mapped(path)
    if not (byte_order := find_byte_order(data)):
        raise AdaposeError(f"{path} is not an Atheros CSI Tool log. Give a file that its recvCSI program wrote.")
    records = _indexed(path, data, byte_order)
    leading_bytes = int(records.starts[0] == 1)
    leftover_bytes = len(data) - leading_bytes - int(records.entry_bytes.sum())
    time_ns, jumps_ns = unwrap_microseconds(records.header["radio_time_us"])
    return Log(path, replace(records, time_ns=time_ns), byte_order, leading_bytes, leftover_bytes, jumps_ns)


def read_log(path: Path | str) -> Packets:
    """A log's packets of the commonest shape. `open_log` gives the rest.

    >>> read_log("capture.dat").csi.shape  # packets, rx, streams, tones
    (401, 3, 2, 56)
    """
    log = open_log(path)
    return log.records.decode(log.commonest_shape())


def find_byte_order(data: Bytes) -> ByteOrder | None:
    """The one in which whole entries make up the log's start. The marker byte alone would be ambiguous."""
    start = data[:_SNIFF_BYTES]
    understood = {order: _convincing_bytes(Records.parse(start, order)) for order in _BYTE_ORDERS}
    best = max(understood, key=understood.__getitem__)
    return best if understood[best] * 4 > len(start) else None


def _convincing_bytes(records: Records) -> int:
    """The bytes of entries that follow one another, and have possible antenna counts.

    An entry's lengths alone prove little: they agree by chance once in every 65,536 places of any file.
    """
    ends = records.starts + records.entry_bytes
    is_in_place = (records.starts <= 1) | np.isin(records.starts, ends)
    is_possible = np.maximum(records.header["rx"], records.header["streams"]) <= _MAX_STATED_ANTENNAS
    return int(records.entry_bytes[is_in_place & is_possible].sum())


def _mapped(path: Path) -> Bytes:
    return np.asarray(np.memmap(path, np.uint8, "r"))


def _indexed(path: Path, data: Bytes, byte_order: ByteOrder) -> Records:
    """A window at a time, so that a long log is never all in memory."""
    columns, offset = [], 0
    while offset < len(data):
        # The overlap holds the end of any entry that starts inside the window.
        window = (_mapped(path) if offset else data)[offset : offset + _WINDOW_BYTES + MAX_ENTRY_BYTES]
        part = Records.parse(window, byte_order)
        part = part[: int(part.starts.searchsorted(_WINDOW_BYTES))]
        columns.append((part.time_ns, part.header, part.starts + offset))
        offset += int((part.starts + part.entry_bytes).max(initial=_WINDOW_BYTES))
    times_ns, headers, starts = zip(*columns, strict=True)
    header = np.concatenate([each.view(f"V{HEADER.itemsize}") for each in headers]).view(HEADER)  # keeps its byte order
    return Records(np.concatenate(times_ns), header, data, np.concatenate(starts))
