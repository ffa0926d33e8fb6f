"""Writing a session."""

import io
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

import numpy as np

from adapose.atheros import Records
from adapose.link.protocol import Batch
from adapose.outputs import new_folder
from adapose.packets import CsiShape, Packets
from adapose.session.info import INFO_FILE, PACKETS_FOLDER, TIMELINE_FILE, PacketChannel, SessionInfo, Tick
from adapose.session.journal import Journal

SEGMENT_NS = 60_000_000_000


class SessionWriter:
    """Collects packets, and whatever is added to `tick`, until `sync` puts them on disk."""

    def __init__(self, folder: Path, info: SessionInfo) -> None:
        """`folder` already has its session.json."""
        self.folder = folder
        self.tick = Tick()
        (folder / PACKETS_FOLDER).mkdir()
        self._timeline = Journal(folder / TIMELINE_FILE, {"/timeline": "json"})
        self._timeline.append(1, 0, Tick(info=info).model_dump_json().encode())
        self._segment: Journal | None = None
        self._segment_count = self._segment_end_ns = self._synced_ns = 0
        self._runs: list[list[Batch]] = []
        self._arrays: list[Packets] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with ExitStack() as closing:
            closing.callback(self._timeline.close)
            closing.callback(self._close_segment)
            self.sync(self._synced_ns)

    def add_batch(self, batch: Batch) -> None:
        last = self._runs[-1][-1] if self._runs else None
        if last is None or (last.boot_id, last.end_sequence) != (batch.boot_id, batch.first_sequence):
            self._runs.append([])
        self._runs[-1].append(batch)

    def add_packets(self, packets: Packets) -> None:
        self._arrays.append(packets)

    def sync(self, time_ns: int) -> None:
        tick, runs, arrays = self.tick, self._runs, self._arrays
        self.tick, self._runs, self._arrays, self._synced_ns = Tick(), [], [], time_ns
        shapes: Counter[CsiShape] = Counter()
        messages = []
        for run in runs:
            records = Records.join([batch.records for batch in run])
            shapes += records.shapes()
            messages.append((PacketChannel.RECORDS, Batch(run[0].boot_id, run[0].first_sequence, records).encode()))
        for packets in arrays:
            shapes[packets.shape] += len(packets)
            messages.append((PacketChannel.ARRAYS, _encode_arrays(packets)))
        tick.shapes = {str(shape): count for shape, count in shapes.items()}

        # The timeline goes first, so that no packet is ever on disk without the probes that place it in time.
        self._timeline.append(1, time_ns, tick.model_dump_json(exclude_defaults=True).encode())
        self._timeline.sync()
        if messages:
            segment = self._segment_for(time_ns)
            for channel, data in messages:
                segment.append(channel, time_ns, data)
            segment.sync()

    def _segment_for(self, time_ns: int) -> Journal:
        if self._segment is None or time_ns >= self._segment_end_ns:
            self._close_segment()
            topics: Mapping[str, str] = {"/records": "adapose-batch", "/arrays": "npz"}
            self._segment = Journal(self.folder / PACKETS_FOLDER / f"{self._segment_count:06}.mcap", topics)
            self._segment_count, self._segment_end_ns = self._segment_count + 1, time_ns + SEGMENT_NS
        return self._segment

    def _close_segment(self) -> None:
        segment, self._segment = self._segment, None
        if segment:
            segment.close()


@contextmanager
def new_session(path: Path, info: SessionInfo) -> Iterator[SessionWriter]:
    """Write a session that appears at `path` only once it is complete."""
    with new_folder(path) as folder:
        info.write(folder / INFO_FILE)
        with SessionWriter(folder, info) as writer:
            yield writer


def _encode_arrays(packets: Packets) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, time_ns=packets.time_ns, csi=packets.csi, rssi_db=packets.rssi_db)
    return buffer.getvalue()
