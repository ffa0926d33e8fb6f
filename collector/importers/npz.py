"""Reading the exchange .npz. Everything is checked here, so that no later stage has to."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.lib import format as npy
from numpy.lib.npyio import NpzFile

from adapose.arrays import Array, Ints, all_known, any_known
from adapose.collector.importers.job import Job
from adapose.errors import AdaposeError
from adapose.npz import MAX_ARRAY_BYTES, open_npz
from adapose.packets import MAX_CHAINS, MAX_TONES, Packets, typical_rate_hz
from adapose.progress import progress
from adapose.session import Labels, LabelsInfo, SessionWriter
from adapose.session.info import LABELS_FILE
from adapose.skeleton import JOINT_COUNT, ImageSize

MIN_PACKET_RATE_HZ, MAX_PACKET_RATE_HZ = 2, 50_000
_MAX_TIME_S = 9e9  # nanoseconds must fit 64 bits
_PACKETS_PER_PIECE, _SAMPLES_PER_PIECE = 1000, 1 << 20

log = logging.getLogger(__name__)


class _ContentError(Exception):
    """What is wrong inside the file, and the fix."""


def recognises(source: Path, start: bytes) -> bool:
    return start.startswith(b"PK\x03\x04") or (source.suffix.lower() == ".npz" and source.is_file())


def read(job: Job, link: int | None = None) -> None:
    try:
        with open_npz(job.source, streamed="csi") as file:
            _import(file, job, link)
    except _ContentError as error:
        raise AdaposeError(f"{job.source}: {error}") from error


def _import(file: NpzFile, job: Job, link: int | None) -> None:
    has_frames = "frame_time" in file or "keypoints" in file
    if "csi" not in file and not has_frames:
        raise _ContentError(f"it has {sorted(file)}, but neither `csi` nor `keypoints`. See docs/formats.md.")
    is_kept = _rows_of_link(file, link)
    packet_ns = _packet_times(file, is_kept) if "csi" in file else np.empty(0, np.int64)
    frame_ns = _times(file, "frame_time", may_repeat=False) if has_frames else np.empty(0, np.int64)
    if len(packet_ns) and len(frame_ns):
        _check_one_clock(packet_ns, frame_ns)
    size = _image_size(file) if "image_size" in file or "keypoints" in file else None
    labels = _labels(file, job.source.name, frame_ns, size) if size and "keypoints" in file else None

    said = str(file.get("source", "")).lower()
    source, is_nominal = "simulated" if "simulat" in said else "imported", "nominal" in said
    with job.session(has_frames=has_frames, source=source, has_nominal_times=is_nominal, image_size=size) as writer:
        writer.tick.frames_ns = frame_ns.tolist()
        if labels:
            labels.write(writer.folder / LABELS_FILE)
        if len(packet_ns):
            _write_packets(file, is_kept, packet_ns, writer)


def _array(file: NpzFile, key: str, shape: tuple[int | None, ...], axes: str) -> Array:
    if key not in file:
        raise _ContentError(f"`{key}` is missing. Add it, as {axes}.")
    array: Array = file[key]
    fits = array.ndim == len(shape) and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True))
    if not fits or array.dtype.kind not in "biuf":
        raise _ContentError(f"`{key}` is {array.dtype} of shape {list(array.shape)}. It must be numbers, as {axes}.")
    return array


def _rows_of_link(file: NpzFile, link: int | None) -> Array:
    """Which packets belong to the link that was asked for. A file without `link` has only link 0."""
    packets = len(_array(file, "csi_time", (None,), "one time in seconds for each row")) if "csi" in file else 0
    links = _array(file, "link", (packets,), f"[{packets} packets]") if "link" in file else np.zeros(packets, np.int8)
    found = np.unique(links).tolist()
    if link is None and len(found) > 1:
        raise _ContentError(f"it holds the links {found}, and a session has one. Choose one with --link.")
    if link is not None and link not in found:
        raise _ContentError(f"it has no link {link}. Give --link one of {found}, or leave it out.")
    return np.ones(packets, bool) if link is None else np.equal(links, link)


def _times(file: NpzFile, key: str, *, may_repeat: bool, rows: Array | slice = slice(None)) -> Ints:
    time_s = _array(file, key, (None,), "one time in seconds for each row")[rows].astype(np.float64)
    if not (abs(time_s) < _MAX_TIME_S).all():
        raise _ContentError(f"`{key}` has a value that is not a time in seconds. Convert it, and drop NaN rows.")
    time_ns: Ints = np.rint(time_s * 1e9).astype(np.int64)
    backwards = np.flatnonzero(np.diff(time_ns) < (0 if may_repeat else 1))
    if len(backwards):
        row = backwards[0] + 1
        raise _ContentError(f"`{key}` goes from {time_s[row - 1]} to {time_s[row]} at row {row}. Times must rise.")
    return time_ns


def _packet_times(file: NpzFile, is_kept: Array) -> Ints:
    time_ns = _times(file, "csi_time", may_repeat=True, rows=is_kept)
    if len(time_ns) > 1:
        rate_hz = typical_rate_hz(time_ns)
        if not MIN_PACKET_RATE_HZ <= rate_hz <= MAX_PACKET_RATE_HZ:
            raise _ContentError(f"`csi_time` gives {rate_hz:.3g} packets a second. It must be seconds, in float64.")
    return time_ns


def _check_one_clock(packet_ns: Ints, frame_ns: Ints) -> None:
    # Frame numbers and milliseconds also start near zero, so a little overlap proves nothing.
    if ((frame_ns > packet_ns[0] - 10**8) & (frame_ns < packet_ns[-1] + 10**8)).mean() < 0.2:
        spans = [f"{time_ns[0] / 1e9:.1f} to {time_ns[-1] / 1e9:.1f}" for time_ns in (packet_ns, frame_ns)]
        raise _ContentError(f"`csi_time` runs {spans[0]} and `frame_time` {spans[1]}. Give seconds on one clock.")


def _image_size(file: NpzFile) -> ImageSize:
    size = _array(file, "image_size", (2,), "[width, height]")
    if not ((size >= 1) & (size <= 65_535)).all():
        raise _ContentError(f"`image_size` is {size.tolist()}. Give the width and height in pixels.")
    return ImageSize(*map(int, size))


def _labels(file: NpzFile, name: str, frame_ns: Ints, size: ImageSize) -> Labels:
    frames = len(frame_ns)
    keypoints = _array(file, "keypoints", (frames, JOINT_COUNT, 2), f"[{frames} frames, 17, 2]").astype(np.float32)
    scores = np.ones((frames, JOINT_COUNT))
    if "scores" in file:
        scores = np.nan_to_num(_array(file, "scores", scores.shape, f"[{frames} frames, 17]"))
    keypoints[~np.isfinite(keypoints).all(axis=-1)] = np.nan
    # This is how COCO and OpenPose write a joint that was not found.
    is_missing = (keypoints == 0).all(axis=-1) | ((scores <= 0) & np.isfinite(keypoints[..., 0]))
    if is_missing.any():
        log.warning("Took %d joints at (0, 0) or with a score of 0 as unlabelled.", is_missing.sum())
        keypoints[is_missing] = np.nan
    is_labelled = any_known(keypoints)
    if is_labelled.any():
        _check_in_picture(keypoints[np.isfinite(keypoints[..., 0])], size)

    labels = Labels.unknown(LabelsInfo(made_by=f"file {name}"), frame_ns)
    labels.set_person(is_labelled, keypoints[is_labelled], scores[is_labelled])
    if "present" in file:
        labels.set_empty(_array(file, "present", (frames,), f"[{frames} frames]") == 0)
    return labels


def _check_in_picture(points: Array, size: ImageSize) -> None:
    if np.percentile(abs(points), 99) <= 2 < min(size):
        raise _ContentError("`keypoints` look like shares of the picture. Multiply them by `image_size`.")
    outside, outside_if_swapped = ((points > limits).any(axis=1).mean() for limits in (size, size[::-1]))
    if outside > 0.1 and not outside_if_swapped:
        raise _ContentError(
            f"`keypoints` fit {ImageSize(*size[::-1])} but not {size}. Give width then height, x then y."
        )


def _write_packets(file: NpzFile, is_kept: Array, time_ns: Ints, writer: SessionWriter) -> None:
    rssi_db, first, dropped = None, 0, 0
    with progress("Importing packets", len(time_ns)) as advance:
        for csi in _csi_pieces(file, is_kept):
            if rssi_db is None:
                rssi_db = _rssi(file, len(is_kept), csi.shape[1])[is_kept]
            rows = slice(first, first + len(csi))
            is_finite = all_known(csi)
            if not np.iscomplexobj(csi) and (csi[is_finite] < 0).any():
                raise _ContentError(
                    "`csi` is real and has negative values. Give amplitudes, not decibels, or complex CSI."
                )
            if is_finite.any():
                writer.add_packets(Packets(time_ns[rows], csi, rssi_db[rows])[is_finite])
            writer.sync(int(time_ns[rows][-1]))
            first, dropped = rows.stop, dropped + int((~is_finite).sum())
            advance(len(csi))
    if dropped == len(time_ns):
        raise _ContentError("every packet of `csi` has a NaN or an infinity. Put zero for a tone with no value.")
    if dropped:
        log.warning("Skipped %d packets with values that are not finite.", dropped)


def _rssi(file: NpzFile, packets: int, rx: int) -> Array:
    if "rssi" not in file:
        return np.full((packets, rx), np.nan, np.float32)
    rssi_db = _array(file, "rssi", (packets, rx), f"[{packets} packets, {rx} antennas]").astype(np.float32)
    return np.where(np.isfinite(rssi_db), rssi_db, np.nan)


def _csi_pieces(file: NpzFile, is_kept: Array) -> Iterator[Array]:
    """An hour of CSI is 10 GB, so it is read from the archive a piece at a time."""
    assert file.zip, "the file is open"
    packets = len(is_kept)
    with file.zip.open("csi.npy") as stream:
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        stored_shape, is_fortran_order, dtype = read_header(stream)
        shape = (*stored_shape[:2], 1, stored_shape[2]) if len(stored_shape) == 3 else stored_shape
        fits = len(shape) == 4 and shape[0] == packets and min(shape) > 0 and max(shape[1:3]) <= MAX_CHAINS
        if not fits or not max(shape[1:3]) < shape[3] <= MAX_TONES or dtype.kind not in "iufc":
            raise _ContentError(
                f"`csi` is {dtype} of shape {list(stored_shape)}. It must be numbers, as [{packets} packets, antennas, "
                f"streams, tones] with up to {MAX_CHAINS} antennas and streams; the streams axis is optional."
            )
        if is_fortran_order and math.prod(shape) * dtype.itemsize > MAX_ARRAY_BYTES:
            raise _ContentError("`csi` is large and in Fortran order. Save numpy.ascontiguousarray(csi).")
        whole = file["csi"] if is_fortran_order else None  # its packets are not stored one after another
        per_piece = min(_PACKETS_PER_PIECE, _SAMPLES_PER_PIECE // math.prod(shape[1:]))
        for first in range(0, packets, per_piece):
            count = min(per_piece, packets - first)
            if whole is None:
                piece = np.frombuffer(stream.read(count * math.prod(shape[1:]) * dtype.itemsize), dtype)
            else:
                piece = whole[first : first + count]
            piece = piece.reshape(count, *shape[1:])[is_kept[first : first + count]]
            if len(piece):
                yield piece.astype(np.complex64 if dtype.kind == "c" else np.float32, order="C")
