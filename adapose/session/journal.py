"""MCAP files that can be read however they end."""

import logging
import os
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from mcap.exceptions import McapError
from mcap.records import Chunk, Message
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.writer import CompressionType, IndexType, Writer

_MAX_RECORD_BYTES = 1 << 28  # so that a damaged length cannot exhaust memory
_DAMAGE = (McapError, ValueError, struct.error, OverflowError)

log = logging.getLogger(__name__)


class Journal:
    """Appends messages. Each is a chunk of its own, so it has a checksum and is never held back in a buffer."""

    def __init__(self, path: Path, encodings_by_topic: Mapping[str, str]) -> None:
        """Channels are numbered from 1 in the order given."""
        self._file = path.open("xb")
        self._writer = Writer(self._file, chunk_size=1, compression=CompressionType.NONE, index_types=IndexType.CHUNK)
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
    """Every whole message. A cut end is what a crash leaves, and is not reported; a failed checksum is."""
    with path.open("rb") as file, suppress(*_DAMAGE):
        for record in StreamReader(file, emit_chunks=True, record_size_limit=_MAX_RECORD_BYTES).records:
            if not isinstance(record, Chunk):
                continue
            try:
                contents = breakup_chunk(record, validate_crc=True)
            except _DAMAGE:
                if file.peek(1):
                    log.warning("Skipped a damaged part of %s.", path)
                continue
            yield from (message for message in contents if isinstance(message, Message))
