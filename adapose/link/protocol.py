"""The link's messages. Each is one ZeroMQ frame: a letter for its kind, then big-endian fields."""

import struct
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field

from adapose.atheros import Records
from adapose.packets import Source
from adapose.skeleton import JOINT_COUNT, ImageSize

VERSION = 1
DEFAULT_PORT = 5577
USERNAME = b"adapose"
MAX_MESSAGE_BYTES = 1 << 22

_POLL = struct.Struct(">cBIQq")
_CLOCK = struct.Struct(">cIqq")
_BATCH = struct.Struct(">cIQI")
_STAMP = np.dtype(">i8")
_MAX_TIME_NS = 1 << 61  # 73 years, and so the difference of two still fits 64 bits
_Time = Annotated[int, Field(gt=-_MAX_TIME_NS, lt=_MAX_TIME_NS)]
_Pixels = Annotated[float, Field(gt=-1e6, lt=1e6)]
_Pose = Annotated[list[tuple[_Pixels, _Pixels]], Field(min_length=JOINT_COUNT, max_length=JOINT_COUNT)]


class Poll(NamedTuple):
    """All that a client ever says: a clock probe, a sign of life, and where a new connection should start."""

    boot_id: int
    """The boot that `next_sequence` counts in, or 0 to start with the next record."""
    next_sequence: int
    host_ns: int
    version: int = VERSION

    def encode(self) -> bytes:
        return _POLL.pack(b"P", self.version, self.boot_id, self.next_sequence, self.host_ns)


class ClockReply(NamedTuple):
    boot_id: int
    host_ns: int
    """Copied from the poll."""
    router_ns: int

    def encode(self) -> bytes:
        return _CLOCK.pack(b"C", *self)


@dataclass(frozen=True)
class Batch:
    """Consecutively numbered records."""

    boot_id: int
    first_sequence: int
    records: Records

    @property
    def end_sequence(self) -> int:
        return self.first_sequence + len(self.records)

    def from_sequence(self, sequence: int) -> Self:
        skipped = max(0, sequence - self.first_sequence)
        if not skipped:
            return self
        return replace(self, first_sequence=self.first_sequence + skipped, records=self.records[skipped:])

    def encode(self) -> bytes:
        head = _BATCH.pack(b"R", self.boot_id, self.first_sequence, len(self.records))
        return head + self.records.time_ns.astype(_STAMP).tobytes() + self.records.entries().tobytes()

    @classmethod
    def decode(cls, message: bytes) -> Self:
        _, boot_id, first_sequence, count = _BATCH.unpack_from(message)
        time_ns = np.frombuffer(message, _STAMP, count, _BATCH.size).astype(np.int64)
        entries = np.frombuffer(message, np.uint8)[_BATCH.size + time_ns.nbytes :]
        records = Records.parse(entries)
        if len(records) != count or records.entry_bytes.sum() != len(entries):
            raise ValueError(f"a batch of {count} records holds {len(records)} whole ones")
        if count and not -_MAX_TIME_NS < time_ns.min() <= time_ns.max() < _MAX_TIME_NS:
            raise ValueError("a batch has a time that no clock shows")
        return cls(boot_id, first_sequence, replace(records, time_ns=time_ns))


class Status(BaseModel, frozen=True):
    """Unknown fields are ignored, so that a newer router may say more."""

    version: int = VERSION
    source: Source
    routers: str | None = None
    """Names the pair, so that sessions from different ones can be told apart."""
    is_full: bool = False
    """The router serves as many clients as it can, and this one gets no records."""
    counters: dict[str, int] = {}

    def encode(self) -> bytes:
        return b"S" + self.model_dump_json().encode()


class TruePoses(BaseModel, frozen=True):
    """What the person will do in the next second or so. Only a simulation knows."""

    image_size: ImageSize
    poses: dict[_Time, _Pose | None]
    """By the router's time; None while nobody is there."""

    def encode(self) -> bytes:
        return b"T" + self.model_dump_json().encode()


def decode(message: bytes) -> Poll | ClockReply | Batch | Status | TruePoses | None:
    """None for a kind that this version does not know. Raises ValueError for a malformed message."""
    try:
        match message[:1]:
            case b"P":
                _, version, boot_id, next_sequence, host_ns = _POLL.unpack(message)
                return Poll(boot_id, next_sequence, host_ns, version)
            case b"C":
                return ClockReply(*_CLOCK.unpack(message)[1:])
            case b"R":
                return Batch.decode(message)
            case b"S":
                return Status.model_validate_json(message[1:])
            case b"T":
                return TruePoses.model_validate_json(message[1:])
    except struct.error as error:
        raise ValueError(str(error)) from error
    return None
