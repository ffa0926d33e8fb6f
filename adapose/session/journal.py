"""MCAP files that can be read however they end."""

import logging
import mmap
import os
import re
import struct
from collections.abc import Iterator, Mapping
from io import BytesIO
from pathlib import Path

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Chunk, Message
from mcap.stream_reader import breakup_chunk
from mcap.writer import MCAP0_MAGIC, CompressionType, IndexType, Writer

from adapose.outputs import sync_folder

# MCAP's own reader follows lengths, so one bad length would lose the rest of the file. Our chunks can be found by their
# shape instead: with one uncompressed message, the two times are equal, and so are the two sizes.
_CHUNK_START = re.compile(rb"\x06.{8}(?P<body>.{8})(?P=body)(?P<size>.{4}\0{4}).{4}\0{4}(?P=size)", re.DOTALL)
_DATA_END = struct.pack("<BQ", Opcode.DATA_END, 4)  # how the record that follows the last chunk starts
_FIRST_CHUNK_WITHIN = 40  # bytes of magic and header
_MESSAGE_INDEX_BYTES = 31  # for a chunk's one message. It follows the chunk, where there is one; we do not need it
_DAMAGE = (McapError, ValueError, struct.error, OverflowError)

log = logging.getLogger(__name__)


class Journal:
    """Appends messages. Each is a chunk of its own, so it has a checksum and is never held back in a buffer."""

    def __init__(self, path: Path, encodings_by_topic: Mapping[str, str]) -> None:
        """Channels are numbered from 1 in the order given."""
        self._file = path.open("xb")
        sync_folder(path.parent)
        indexes = IndexType.CHUNK | IndexType.MESSAGE  # some readers find no message without the second
        self._writer = Writer(self._file, chunk_size=1, compression=CompressionType.NONE, index_types=indexes)
        self._writer.start(library="adapose")
        for topic, encoding in encodings_by_topic.items():
            self._writer.register_channel(topic, encoding, schema_id=0)

    def append(self, channel: int, time_ns: int, data: bytes) -> None:
        time_ns = max(0, time_ns)  # MCAP times are unsigned, and only other tools read them
        self._writer.add_message(int(channel), log_time=time_ns, data=data, publish_time=time_ns)

    def sync(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        with self._file:
            self._writer.finish()  # type: ignore[no-untyped-call]
            self.sync()


def read_journal(path: Path) -> Iterator[Message]:
    """Every whole message. Damage costs only what it touches, and is reported; a cut end is what a crash leaves."""
    if not path.stat().st_size:
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        position, expected, is_damaged = 0, _FIRST_CHUNK_WITHIN, False
        while found := _CHUNK_START.search(data, position):
            end = found.end() + int.from_bytes(found["size"], "little")
            try:
                contents = breakup_chunk(Chunk.read(ReadDataStream(BytesIO(data[found.start("body") : end]))), True)
            except _DAMAGE:
                position = found.end()
                continue
            is_damaged |= found.start() > expected
            position, expected = end, end + _MESSAGE_INDEX_BYTES
            yield from (message for message in contents if isinstance(message, Message))
        is_finished = data[-len(MCAP0_MAGIC) :] == MCAP0_MAGIC and len(data) > _FIRST_CHUNK_WITHIN
        if is_damaged or (is_finished and _DATA_END not in data[position : expected + len(_DATA_END)]):
            log.warning("Skipped a damaged part of %s.", path)
