"""What the importers of other radios share: choosing the packets that belong together, and storing them."""

import logging
import mmap
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adapose.arrays import Array, Bools, Ints
from adapose.atheros.stamps import RADIO_WRAP_US, unwrap_microseconds
from adapose.collector.importers.job import Job
from adapose.errors import AdaposeError
from adapose.packets import CsiShape, Packets
from adapose.progress import progress

NOISE_FLOOR_DBM = -92  # assumed, to give RSSI as the Atheros radio does
_PACKETS_PER_PIECE = 1000
_MAX_KINDS_NAMED = 5

log = logging.getLogger(__name__)


class Reading(NamedTuple):
    time_us: int
    sender: str
    kind: str
    """What was measured, in words: the channel, width or antennas. Packets of two kinds cannot be compared."""
    csi: Array
    """[rx, streams, tones], by rising frequency."""
    rssi_dbm: list[float]


class Unreadable(NamedTuple):
    """Stands for a record that gives no CSI."""

    cause: str = "the record is damaged or cut short"


class _Series(NamedTuple):
    """Readings that are equal in all of these measure the same thing."""

    sender: str
    kind: str
    shape: tuple[int, ...]
    has_phase: bool


def mapped(path: Path) -> mmap.mmap:
    """The file's bytes, without reading them into memory."""
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def store(
    job: Job, radio: str, parse: Callable[[Path], Iterator[Reading | Unreadable]], wrap_us: int = RADIO_WRAP_US
) -> None:
    """Make the session. `parse` runs twice, so that the CSI is never all in memory: to choose, and then to store."""
    with progress(f"Reading {radio} packets", None):
        main, is_kept, stamps_us = _choose(parse(job.source), job.source, radio)
    if not main.has_phase:
        log.warning("%s holds amplitudes only, without phase. They are imported as such.", job.source)
    time_ns, jumps_ns = unwrap_microseconds(stamps_us[is_kept], wrap_us)
    if len(time_ns) > 1 and not time_ns[-1]:
        log.warning(
            "Every record in %s has the same timestamp, so it cannot be trained on. If you know the packets' times, "
            "export the session as .npz, put them in `csi_time`, and import that.",
            job.source,
        )
    readings = (found for found in parse(job.source) if isinstance(found, Reading))
    # A file that is still being captured has grown since the first pass.
    kept = enumerate(reading for reading, is_wanted in zip(readings, is_kept, strict=False) if is_wanted)
    with (
        job.session(jumps_ns=jumps_ns, origin=f"{radio} file {job.source.name} ({main.kind})") as writer,
        progress("Importing", len(time_ns)) as advance,
    ):
        while piece := list(islice(kept, _PACKETS_PER_PIECE)):
            by_shape = defaultdict(list)
            for row, reading in piece:
                by_shape[reading.csi.shape].append((row, reading))
            for alike in by_shape.values():
                writer.add_packets(_as_packets(alike, time_ns))
            writer.sync(int(time_ns[piece[-1][0]]))
            advance(len(piece))


def _choose(records: Iterator[Reading | Unreadable], source: Path, radio: str) -> tuple[_Series, Bools, Ints]:
    """The series to use; and for each reading, whether to keep it, and its timestamp."""
    numbers: dict[_Series, int] = {}
    series_numbers, stamps_us, causes = array("i"), array("q"), Counter[str]()
    for found in records:
        if isinstance(found, Unreadable):
            causes[found.cause] += 1
        else:
            series = _Series(found.sender, found.kind, found.csi.shape, has_phase=found.csi.dtype.kind == "c")
            series_numbers.append(numbers.setdefault(series, len(numbers)))
            stamps_us.append(found.time_us)
    cause = causes.most_common(1)[0][0] if causes else f"it has no {radio} packets"
    if not numbers:
        raise AdaposeError(
            f"No CSI can be read from {source}: {cause}. Give a capture as its tool wrote it; docs/importing.md lists "
            "the formats."
        )
    if causes:
        log.warning("Skipped %d damaged records. The commonest cause: %s.", causes.total(), cause)
    counts = Counter(dict(zip(numbers, np.bincount(series_numbers).tolist(), strict=True)))
    kept = _series_to_keep(counts)
    return kept[0], np.isin(series_numbers, [numbers[series] for series in kept]), np.asarray(stamps_us)


def _series_to_keep(counts: Counter[_Series]) -> list[_Series]:
    """The commonest, and the same sender's commonest of each other shape. A session tells only shapes apart."""
    main, main_count = counts.most_common(1)[0]
    kept: dict[tuple[int, ...], _Series] = {}
    other_kinds, from_other_senders = [], 0
    for series, count in counts.most_common():
        if series.sender != main.sender:
            from_other_senders += count
            continue
        kept.setdefault(series.shape, series)
        if series != main:
            other_kinds.append(f"{count} of {_in_words(series)}")
    if from_other_senders:
        log.warning("Kept the packets from %s, and skipped %d from other senders.", main.sender, from_other_senders)
    if other_kinds:
        others = "; ".join(other_kinds[:_MAX_KINDS_NAMED])
        log.warning("Using the %d packets of %s. Not used: %s.", main_count, _in_words(main), others)
    return list(kept.values())


def _in_words(series: _Series) -> str:
    return f"{CsiShape(*series.shape)} {'CSI' if series.has_phase else 'amplitudes'} ({series.kind})"


def _as_packets(numbered: list[tuple[int, Reading]], time_ns: Ints) -> Packets:
    rows, readings = zip(*numbered, strict=True)
    dtype = np.complex64 if np.iscomplexobj(readings[0].csi) else np.float32
    csi = np.array([reading.csi for reading in readings], dtype)
    rssi_db = np.array([reading.rssi_dbm for reading in readings], np.float32) - NOISE_FLOOR_DBM
    return Packets(time_ns[list(rows)], csi, rssi_db)
