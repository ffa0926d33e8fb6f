"""Reading the exchange .npz. Everything is checked here, so that no later stage has to."""

import logging
import struct
from pathlib import Path

import numpy as np

from adapose.arrays import Ints
from adapose.collector.importers.job import Job
from adapose.collector.importers.npz_arrays import Arrays, ContentError
from adapose.collector.importers.npz_labels import read_image_size, read_labels
from adapose.collector.importers.npz_packets import packet_times, rows_of_link, write_packets
from adapose.errors import AdaposeError
from adapose.npz import open_npz
from adapose.session.info import LABELS_FILE, Study

_ZIP_ENTRY = struct.Struct("<4s22xH2x")  # the signature, and the length of the name that follows

log = logging.getLogger(__name__)


def recognises(source: Path, start: bytes) -> bool:
    """A zip whose first member is an array. Its index is not needed, so a file that was cut is claimed too."""
    if len(start) < _ZIP_ENTRY.size:
        return False
    signature, name_bytes = _ZIP_ENTRY.unpack_from(start)
    return signature == b"PK\x03\x04" and start[_ZIP_ENTRY.size :][:name_bytes].endswith(b".npy")


def read(job: Job) -> None:
    try:
        with open_npz(job.source, streamed="csi") as file:
            _import(arrays := Arrays(file), job)
    except ContentError as error:
        raise AdaposeError(f"{job.source}: {error}") from error
    if arrays.unread:
        log.warning("These arrays of %s were not read: %s. See docs/formats.md.", job.source, arrays.unread)


def _import(arrays: Arrays, job: Job) -> None:
    has_frames = "frame_time" in arrays or "keypoints" in arrays
    if "csi" not in arrays and not has_frames:
        raise ContentError(f"it has {arrays.unread}, but neither `csi` nor `keypoints`. See docs/formats.md.")
    is_kept = rows_of_link(arrays, job.link)
    packet_ns = packet_times(arrays, is_kept) if "csi" in arrays else np.empty(0, np.int64)
    frame_ns = arrays.times_ns("frame_time", may_repeat=False) if has_frames else np.empty(0, np.int64)
    if "csi" in arrays and not len(packet_ns):
        raise ContentError("`csi_time` is empty, so it has no packets. Check the program that wrote it.")
    if not len(packet_ns) and not len(frame_ns):
        raise ContentError("`frame_time` is empty, and there is no `csi`. Check the program that wrote it.")
    if len(packet_ns) and len(frame_ns):
        _check_one_clock(packet_ns, frame_ns)
    size = read_image_size(arrays) if "image_size" in arrays or "keypoints" in arrays else None
    labels = read_labels(arrays, job.source.name, frame_ns, size) if size and "keypoints" in arrays else None

    said = (arrays.text("source") or "").lower()
    stored_study = {key: arrays.text(key) for key in Study.model_fields}
    with job.session(
        has_frames=has_frames,
        has_links=True,
        source="simulated" if "simulat" in said else "imported",
        has_nominal_times="nominal" in said,
        image_size=size,
        study=Study(**stored_study | job.study.model_dump(exclude_none=True)),
    ) as writer:
        writer.tick.frames_ns = frame_ns.tolist()
        if labels:
            labels.write(writer.folder / LABELS_FILE)
        if len(packet_ns):
            write_packets(arrays, is_kept, packet_ns, writer)


def _check_one_clock(packet_ns: Ints, frame_ns: Ints) -> None:
    # Frame numbers and milliseconds also start near zero, so a little overlap proves nothing.
    if ((frame_ns > packet_ns[0] - 10**8) & (frame_ns < packet_ns[-1] + 10**8)).mean() < 0.2:
        spans = [f"{time_ns[0] / 1e9:.1f} to {time_ns[-1] / 1e9:.1f}" for time_ns in (packet_ns, frame_ns)]
        raise ContentError(f"`csi_time` runs {spans[0]} and `frame_time` {spans[1]}. Give seconds on one clock.")
