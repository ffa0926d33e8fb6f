"""One long session, made of a simulated minute played again and again."""

import sys
from dataclasses import replace
from pathlib import Path

import av
import numpy as np

from adapose.link.protocol import Batch
from adapose.session import Session, new_session
from adapose.session.info import LABELS_FILE, VIDEO_FILE

_MINUTE_NS = 60_000_000_000


def lengthened(minute: Session, out: Path, minutes: int) -> Session:
    pieces, labels, sequence = list(minute.records()), minute.labels(), 0
    assert labels
    with new_session(out, minute.info) as writer:
        for shift_ns in range(0, minutes * _MINUTE_NS, _MINUTE_NS):
            writer.tick.frames_ns = (minute.frame_stamp_ns + shift_ns).tolist()
            for records in pieces:
                writer.add_batch(Batch(0, sequence, records.shifted(shift_ns)))
                writer.sync(int(records.time_ns[-1]) + shift_ns)
                sequence += len(records)
        arrays = {name: np.concatenate([array] * minutes) for name, array in vars(labels).items() if name != "info"}
        arrays["time_ns"] += np.arange(minutes).repeat(len(labels.time_ns)) * _MINUTE_NS
        replace(labels, **arrays).write(writer.folder / LABELS_FILE)
        _repeat_video(minute.video_path, writer.folder / VIDEO_FILE, minutes)
    return Session(out)


def _repeat_video(source: Path, out: Path, minutes: int) -> None:
    with av.open(out, "w") as long:
        for number in range(minutes):
            with av.open(source) as short:
                stream = long.streams[0] if number else long.add_stream_from_template(short.streams[0])
                for packet in short.demux(video=0):
                    if packet.pts is not None:
                        packet.pts = packet.dts = packet.pts + number * 60_000
                        packet.stream = stream
                        long.mux(packet)


if __name__ == "__main__":
    lengthened(Session(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
