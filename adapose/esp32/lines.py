"""Parsing the CSI_DATA lines of Espressif's esp-csi examples, the esp-radar console and ESP32-CSI-Tool.

A board prints its header only once, and savers may write the wrong one. So the number of columns tells the firmware.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from adapose.arrays import Array
from adapose.atheros.stamps import RADIO_WRAP_US
from adapose.esp32.subcarriers import Layout, classic_layout, radar_layout, wifi6_layout


class Packet(NamedTuple):
    time_us: int
    """On the board's clock, which wraps at 2**32."""
    sender: str
    """Its MAC address, in lower case."""
    channel: int
    field: str
    """The training field that `csi` is from, such as "HT40"."""
    csi: Array
    """[subcarriers], by rising frequency: complex64, or float32 where the firmware printed amplitudes."""
    rssi_dbm: int


class LineError(Exception):
    """A line of CSI that cannot be read. The message says why."""


class _Columns(NamedTuple):
    """Column numbers, from 0. RSSI follows the address, and the "first word invalid" flag follows the length."""

    firmware: Literal["classic", "wifi6", "radar", "csi-tool"]
    mac: int
    channel: int
    time: int
    length: int

    @property
    def bandwidth(self) -> int:
        return self.mac + 5


# By the number of columns before the list.
_COLUMNS = {
    14: _Columns("wifi6", mac=2, channel=8, time=9, length=12),
    24: _Columns("classic", mac=2, channel=16, time=18, length=22),
    25: _Columns("csi-tool", mac=2, channel=16, time=18, length=24),
    27: _Columns("radar", mac=5, channel=19, time=21, length=25),
    29: _Columns("radar", mac=5, channel=19, time=21, length=27),
}
_START = re.compile(r"CSI_DATA[^,;\t]{0,20}(?=[,;\t])")
_MAC = re.compile(r"[0-9a-f]{2}(?::[0-9a-f]{2}){5}")
_NUMBERS = re.compile(r"(?: *-?\d{1,20}(?:[.,]\d+)?(?:[eE][-+]\d+)? *\n)+", re.ASCII)
_LEGACY_VALUES = 128
_MAX_AMPLITUDE = 181  # of two signed bytes


def parse_lines(lines: Iterable[str]) -> Iterator[Packet | LineError]:
    """Yield the packet in each line of CSI, or the reason why it cannot be read. Other output is passed over.

    Each line is answered before the next is asked for, so `lines` can be a live stream.

    >>> with open("capture.csv") as file:
    ...     packets = [found for found in parse_lines(file) if isinstance(found, Packet)]
    """
    previous = None
    for line in lines:
        if "local_timestamp" in line:  # a header, which can have a column named CSI_DATA
            continue
        # A serial monitor may put a time in front, and a lost line break joins two records.
        for record in _START.split(line)[1:]:
            try:
                packet = _parse_record(record)
            except LineError as error:
                yield error
                continue
            identity = packet.time_us, packet.csi.tobytes()
            if identity != previous:  # boards report some packets twice
                yield packet
            previous = identity


def _parse_record(record: str) -> Packet:
    """`record` starts at the delimiter after CSI_DATA. Users' columns after the list are ignored."""
    head, _, rest = record.partition("[")
    listed, closing_bracket, _ = rest.partition("]")
    if not closing_bracket:
        raise LineError("the line has no whole list of numbers in square brackets")
    try:
        fields = next(csv.reader([head], delimiter=record[0], skipinitialspace=True))[:-1]
        fields = [field.removesuffix(".0") for field in fields]  # as pandas saves a column that has a gap
        if not (columns := _COLUMNS.get(len(fields))):
            raise LineError(f"the line has {len(fields) + 1} columns, which no known firmware prints")
        sender = fields[columns.mac].strip().lower()
        if not _MAC.fullmatch(sender) or not _NUMBERS.fullmatch("\n".join([*fields[columns.mac + 1 :], ""])):
            raise LineError("a column does not hold the address or number that belongs there")
        numbers = np.array(listed.replace(record[0], " ").replace(",", " ").split(), np.int16)
        values = _bin_values(numbers, int(fields[columns.length]), columns)
        if not (layout := _layout(values, fields, columns)):
            raise LineError(f"the order of the subcarriers in a list of {len(numbers)} numbers is not known")
        time_us = int(fields[columns.time]) % RADIO_WRAP_US  # it is printed as a signed number
        channel, rssi_dbm = int(fields[columns.channel]), int(fields[columns.mac + 1])
    except (csv.Error, ValueError, OverflowError) as error:
        raise LineError("a value is not a whole number") from error
    return Packet(time_us, sender, channel, layout.name, values[layout.bins], rssi_dbm)


def _bin_values(numbers: Array, length: int, columns: _Columns) -> Array:
    """One value for each bin. The numbers are pairs, with the imaginary part first."""
    counts = [length]
    if columns.firmware == "csi-tool":
        # It can be built to print only the legacy field, or one number for each bin. The length column stays the same.
        counts.append(_LEGACY_VALUES)
        if 2 * len(numbers) in counts and len(numbers):
            if abs(numbers).max() <= np.pi:
                raise LineError("the firmware printed phases alone; build ESP32-CSI-Tool with CSI_RAW")
            if numbers.min() >= 0 and numbers.max() <= _MAX_AMPLITUDE:
                return numbers.astype(np.float32)
        numbers = numbers.astype(np.int8)  # early versions print the signed bytes as 0 to 255
    if len(numbers) not in counts or len(numbers) % 2:
        raise LineError("the list is not as long as the length column says")
    return numbers.reshape(-1, 2)[:, ::-1].astype(np.float32, order="C").view(np.complex64).ravel()


def _layout(values: Array, fields: list[str], columns: _Columns) -> Layout | None:
    if columns.firmware == "wifi6":
        return wifi6_layout(values, is_first_word_invalid=bool(int(fields[columns.length + 1])))
    is_40_mhz = bool(int(fields[columns.bandwidth]))
    if columns.firmware == "radar":
        return radar_layout(len(values), is_40_mhz=is_40_mhz)
    has_secondary_channel = bool(int(fields[columns.channel + 1]))
    return classic_layout(len(values), is_40_mhz=is_40_mhz, has_secondary_channel=has_secondary_channel)
