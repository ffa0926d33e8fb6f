"""`read_log` beside csiread, on the same logs."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import csiread
import numpy as np

from adapose.atheros import Records, read_log
from adapose.packets import Packets
from benchmarks.measure import heading, row


def run(scratch: Path) -> None:
    heading("Log", "read_log", "csiread", "Ratio")
    for count, shape in (400, (3, 2, 56)), (40_000, (3, 2, 56)), (40_000, (3, 1, 114)):
        path = scratch / "log.dat"
        parts = np.random.default_rng(count).integers(-512, 512, (count, *shape, 2)).astype(np.float32)
        packets = Packets(np.arange(count) * 1_000_000, parts.view(np.complex64)[..., 0], np.full((count, 3), 40.0))
        path.write_bytes(Records.encode(packets).entries().tobytes())
        rounds = [(_seconds(partial(read_log, path)), _seconds(partial(_csiread, path, *shape))) for _ in range(9)]
        ours, theirs = np.median(rounds, axis=0)
        row(
            f"{count} records of {packets.shape}",
            f"{ours * 1e3:.2f} ms",
            f"{theirs * 1e3:.2f} ms",
            f"{theirs / ours:.1f}",
        )


def _csiread(path: Path, rx: int, streams: int, tones: int) -> None:
    csiread.Atheros(str(path), rx, streams, tones=tones, if_report=False).read(endian="big")


def _seconds(work: Callable[[], object]) -> float:
    start_s = time.perf_counter()
    work()
    return time.perf_counter() - start_s
