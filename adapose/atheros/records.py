"""Records as the driver gives them: a header, the CSI block and the 802.11 frame."""

import math
import struct
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from adapose.arrays import Array, Bytes, Ints
from adapose.atheros import bits
from adapose.atheros.stamps import RADIO_WRAP_US
from adapose.errors import AdaposeError
from adapose.packets import CsiShape, Packets

ByteOrder = Literal["<", ">"]

# A log entry's length, then the record's own 25 bytes. Routers are big-endian, and so are the link and sessions.
HEADER = np.dtype(
    [
        ("length", ">u2"),
        ("radio_time_us", ">u8"),
        ("csi_bytes", ">u2"),
        ("channel_mhz", ">u2"),
        ("phy_error", "u1"),
        ("noise", "u1"),
        ("rate", "u1"),
        ("is_40_mhz", "u1"),
        ("tones", "u1"),
        ("rx", "u1"),
        ("streams", "u1"),
        ("rssi_db", "i1"),
        ("chain_rssi_db", "i1", 3),
        ("payload_bytes", ">u2"),
    ]
)
_LENGTH_BYTES = 2
_RECORD_HEADER_BYTES = HEADER.itemsize - _LENGTH_BYTES
_MAX_RECORD_BYTES = 20_480  # the driver's own buffer
MAX_ENTRY_BYTES = _LENGTH_BYTES + _MAX_RECORD_BYTES
_RUN = 32
_SEARCH_BYTES = 1 << 14
_MAX_CHAINS = 3
_NO_RSSI = -128
_MCS_0 = 0x80


def find_entries(data: Bytes, byte_order: ByteOrder) -> Ints:
    """Where each whole entry starts. One whose three lengths disagree is damaged, and the search goes on past it."""
    read_lengths = struct.Struct(f"{byte_order}H8xH13xH").unpack_from
    view, size, header_bytes = data.data, len(data), HEADER.itemsize
    starts: list[int] = []
    position = repeats = last_length = 0
    while position + header_bytes <= size:
        length, csi_bytes, payload_bytes = read_lengths(view, position)
        end = position + _LENGTH_BYTES + length
        if length == _RECORD_HEADER_BYTES + csi_bytes + payload_bytes and length <= _MAX_RECORD_BYTES and end <= size:
            starts.append(position)
            repeats, last_length = repeats + 1 if length == last_length else 0, length
            if repeats >= _RUN:  # most logs are one long run of equal entries, which can be checked in bulk
                stride = end - position
                count = _count_equal(data[position:][: stride * repeats * _RUN], stride, byte_order)
                end, repeats = position + count * stride, repeats + count
                starts += range(position + stride, end, stride)
            position = end
        else:
            position += 1 + _bytes_to_next_candidate(data[position + 1 :][:_SEARCH_BYTES], byte_order)
    return np.array(starts, np.int64)


def _count_equal(data: Bytes, stride: int, byte_order: ByteOrder) -> int:
    headers = np.ndarray(len(data) // stride, HEADER.newbyteorder(byte_order), data, strides=stride)
    is_equal = headers["length"] == headers["length"][0]
    is_equal &= headers["csi_bytes"].astype(np.int32) + headers["payload_bytes"] == stride - HEADER.itemsize
    return len(headers) if is_equal.all() else int(is_equal.argmin())


def _bytes_to_next_candidate(data: Bytes, byte_order: ByteOrder) -> int:
    offsets = max(0, len(data) - HEADER.itemsize + 1)
    headers = np.ndarray(offsets, HEADER.newbyteorder(byte_order), data, strides=1)
    agrees = headers["length"] == headers["csi_bytes"] + headers["payload_bytes"] + _RECORD_HEADER_BYTES
    return int(agrees.argmax()) if agrees.any() else offsets


@dataclass(frozen=True)
class Records:
    """Raw records of any mix of shapes, oldest first. Slices share their bytes."""

    time_ns: Ints
    header: Array
    """[records] of `HEADER`."""
    data: Bytes
    starts: Ints
    """Where each entry begins in `data`."""

    @classmethod
    def parse(cls, data: Bytes, byte_order: ByteOrder = ">") -> Self:
        """Read log entries, timed by the radio's own stamps."""
        starts = find_entries(data, byte_order)
        at_each_byte = np.ndarray(max(0, len(data) - HEADER.itemsize + 1), f"V{HEADER.itemsize}", data, strides=1)
        header = at_each_byte[starts].view(HEADER.newbyteorder(byte_order)).astype(HEADER, copy=False)
        return cls(header["radio_time_us"].astype(np.int64) * 1000, header, data, starts)

    @classmethod
    def encode(cls, packets: Packets, channel_mhz: int = 0) -> Self:
        """The records that a router would have made of these packets, without frames."""
        shape = packets.shape
        if max(shape.rx, shape.streams) > _MAX_CHAINS or shape.tones > 255 or not bits.is_packable(packets.csi):
            raise AdaposeError(
                f"This {shape} CSI does not fit Atheros records, which hold up to 3x3x255 complex 10-bit integers. "
                "Export it as .npz, or watch it with `adapose serve --replay`."
            )
        blocks = bits.pack(packets.csi)
        header = np.zeros(len(packets), HEADER)
        header["length"], header["csi_bytes"] = _RECORD_HEADER_BYTES + blocks.shape[1], blocks.shape[1]
        header["radio_time_us"] = packets.time_ns // 1000 % RADIO_WRAP_US
        header["channel_mhz"], header["is_40_mhz"] = channel_mhz, shape.tones > 56
        header["rate"] = _MCS_0 + 8 * (shape.streams - 1)
        header["rx"], header["streams"], header["tones"] = shape
        header["chain_rssi_db"] = _NO_RSSI
        header["chain_rssi_db"][:, : shape.rx] = _rssi_field(packets.rssi_db)
        header["rssi_db"] = _rssi_field(10 * np.log10((10 ** (packets.rssi_db / 10)).sum(axis=1)))
        entries = np.hstack([header[:, None].view(np.uint8), blocks])
        return cls(packets.time_ns, header, entries.ravel(), np.arange(len(packets)) * entries.shape[1])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        joined = cls.parse(np.frombuffer(b"".join(part.entries().data for part in parts), np.uint8))
        return replace(joined, time_ns=np.concatenate([part.time_ns for part in parts])) if parts else joined

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: slice | Array) -> Self:
        return replace(self, time_ns=self.time_ns[rows], header=self.header[rows], starts=self.starts[rows])

    @property
    def entry_bytes(self) -> Ints:
        sizes: Ints = self.header["length"].astype(np.int64) + _LENGTH_BYTES
        return sizes

    def shifted(self, delta_ns: int) -> Self:
        """The same records as if they had come later, by the router's clock and the radio's."""
        if not delta_ns:
            return self
        header = self.header.copy()
        header["radio_time_us"] = (header["radio_time_us"].astype(np.int64) + delta_ns // 1000) % RADIO_WRAP_US
        return replace(self, time_ns=self.time_ns + delta_ns, header=header)

    def entries(self) -> Bytes:
        """The records as a standard big-endian log."""
        sizes, view = self.entry_bytes, self.data.data
        spans = zip(self.starts.tolist(), sizes.tolist(), strict=True)
        log = np.frombuffer(bytearray().join([view[start : start + size] for start, size in spans]), np.uint8)
        log[(sizes.cumsum() - sizes)[:, None] + np.arange(HEADER.itemsize)] = self.header[:, None].view(np.uint8)
        return log

    def shapes(self) -> Counter[CsiShape]:
        """How many records hold usable CSI of each shape."""
        codes, counts = (values.tolist() for values in np.unique(self._shape_codes(), return_counts=True))
        return Counter({CsiShape(*code.to_bytes(3)): count for code, count in zip(codes, counts, strict=True) if code})

    @property
    def channel_mhz(self) -> int | None:
        """The commonest."""
        return int(np.bincount(self.header["channel_mhz"], minlength=1).argmax()) or None

    def of_shape(self, shape: CsiShape) -> Self:
        matches = self._shape_codes() == shape.rx << 16 | shape.streams << 8 | shape.tones
        return self if matches.all() else self[matches]

    def decode(self, shape: CsiShape, boot_id: int = 0) -> Packets:
        """The packets of one shape. Other records are left out."""
        kept = self.of_shape(shape)
        rssi = kept.header["chain_rssi_db"][:, : shape.rx]
        csi = bits.unpack(self.data, kept.starts + HEADER.itemsize, shape)
        return Packets(kept.time_ns, csi, np.where(rssi == _NO_RSSI, np.float32(math.nan), rssi), boot_id)

    def _shape_codes(self) -> Ints:
        """Each record's shape as one number; 0 where it has no usable CSI."""
        rx, streams, tones = (self.header[axis].astype(np.int64) for axis in CsiShape._fields)
        samples = rx * streams * tones
        usable = (samples > 0) & (np.maximum(rx, streams) <= _MAX_CHAINS)
        usable &= self.header["csi_bytes"] >= bits.block_bytes(samples)
        codes: Ints = (rx << 16 | streams << 8 | tones) * usable
        return codes


def _rssi_field(rssi_db: Array) -> Array:
    field: Array = np.nan_to_num(np.rint(rssi_db).clip(_NO_RSSI + 1, 127), nan=_NO_RSSI)
    return field
