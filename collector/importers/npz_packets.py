"""The CSI half of an exchange .npz."""

import logging
import math
from collections.abc import Iterator

import numpy as np
from numpy.lib import format as npy

from adapose.arrays import Array, Bools, Floats, Ints, all_known
from adapose.collector.importers.decibels import looks_like_decibels
from adapose.collector.importers.npz_arrays import TIME_AXES, Arrays, ContentError
from adapose.collector.importers.readings import NOISE_FLOOR_DBM
from adapose.npz import MAX_ARRAY_BYTES
from adapose.packets import MAX_CHAINS, MAX_TONES, Packets, typical_rate_hz
from adapose.progress import progress
from adapose.session import SessionWriter

MIN_PACKET_RATE_HZ, MAX_PACKET_RATE_HZ = 2, 50_000
_PACKETS_PER_PIECE, _SAMPLES_PER_PIECE = 1000, 1 << 20
_NO_RSSI = -128  # how radios report an antenna that measured nothing
_STRONGEST_DBM = -5  # and no signal that is decoded lies this far under the noise

log = logging.getLogger(__name__)


def rows_of_link(arrays: Arrays, link: int | None) -> Bools:
    """Which packets belong to the link that was asked for. A file without `link` has only link 0."""
    packets = len(arrays.numbers("csi_time", (None,), TIME_AXES)) if "csi" in arrays else 0
    links = np.zeros(packets, np.int8)
    if packets and "link" in arrays:
        links = arrays.numbers("link", (packets,), f"[{packets} packets]")
    found = np.unique(links)
    named = np.array2string(found, separator=", ", threshold=10)
    if link is None and len(found) > 1:
        raise ContentError(f"it holds the links {named}, and a session has one. Choose one with --link.")
    if link is not None and link not in found.tolist():
        raise ContentError(f"it has no link {link}. Give --link one of {named}, or leave it out.")
    return np.ones(packets, bool) if link is None else np.equal(links, link)


def packet_times(arrays: Arrays, is_kept: Bools) -> Ints:
    time_ns = arrays.times_ns("csi_time", may_repeat=True, rows=is_kept)
    if len(time_ns) > 1:
        rate_hz = typical_rate_hz(time_ns)
        if not MIN_PACKET_RATE_HZ <= rate_hz <= MAX_PACKET_RATE_HZ:
            raise ContentError(f"`csi_time` gives {rate_hz:.3g} packets a second. It must be seconds, in float64.")
    return time_ns


def write_packets(arrays: Arrays, is_kept: Bools, time_ns: Ints, writer: SessionWriter) -> None:
    """Store the kept rows of `csi` and `rssi`. `time_ns` has one time for each of them."""
    rssi_db, first, dropped = None, 0, 0
    with progress("Importing packets", len(time_ns)) as advance:
        for csi in _csi_pieces(arrays, is_kept):
            if rssi_db is None:
                rssi_db = _rssi_db(arrays, is_kept, csi.shape[1])
            rows = slice(first, first + len(csi))
            is_finite = all_known(csi)
            if not np.iscomplexobj(csi):
                _check_amplitudes(csi[is_finite], is_first_piece=not first)
            if is_finite.any():
                writer.add_packets(Packets(time_ns[rows], csi, rssi_db[rows])[is_finite])
            writer.sync(int(time_ns[rows][-1]))
            first, dropped = rows.stop, dropped + int((~is_finite).sum())
            advance(len(csi))
    if dropped == len(time_ns):
        raise ContentError("every packet of `csi` has a NaN or an infinity. Put zero for a subcarrier with no value.")
    if dropped:
        log.warning("Skipped %d packets with values that are not finite.", dropped)


def _check_amplitudes(csi: Floats, *, is_first_piece: bool) -> None:
    if (csi < 0).any():
        raise ContentError("`csi` is real and has negative values. Give amplitudes, not decibels, or complex CSI.")
    if is_first_piece and looks_like_decibels(csi):
        raise ContentError("`csi` seems to be in decibels. Give amplitudes, 10 ** (csi / 20), or complex CSI.")


def _rssi_db(arrays: Arrays, is_kept: Bools, rx: int) -> Floats:
    """In dB above the noise floor, whether the file has that or dBm."""
    if "rssi" not in arrays:
        return np.full((is_kept.sum(), rx), np.nan, np.float32)
    stored = arrays.numbers("rssi", (len(is_kept), rx), f"[{len(is_kept)} packets, {rx} antennas]")
    rssi: Floats = stored[is_kept].astype(np.float32, copy=False)
    rssi[(rssi >= 128) & (rssi < 256)] -= 256  # no level is that high: it is a signed byte that was read as unsigned
    rssi[~np.isfinite(rssi) | (rssi <= _NO_RSSI)] = np.nan
    if np.count_nonzero(rssi < _STRONGEST_DBM) > np.count_nonzero(rssi > 0):
        log.warning("`rssi` is in dBm. It is stored as dB above a noise floor of %d dBm.", NOISE_FLOOR_DBM)
        rssi[rssi >= 0] = np.nan  # also a way to say that there is no value
        rssi -= NOISE_FLOOR_DBM
    return rssi


def _csi_pieces(arrays: Arrays, is_kept: Bools) -> Iterator[Array]:
    """An hour of CSI is 10 GB, so it is read from the archive a piece at a time."""
    packets = len(is_kept)
    with arrays.open("csi") as stream:
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        stored_shape, is_fortran_order, dtype = read_header(stream)
        shape = (*stored_shape[:2], 1, stored_shape[2]) if len(stored_shape) == 3 else stored_shape
        fits = len(shape) == 4 and shape[0] == packets and min(shape) > 0 and max(shape[1:3]) <= MAX_CHAINS
        if not fits or not max(shape[1:3]) < shape[3] <= MAX_TONES or dtype.kind not in "iufc":
            raise ContentError(
                f"`csi` is {dtype} of shape {list(stored_shape)}. It must be numbers, as [{packets} packets, antennas, "
                f"streams, tones] with up to {MAX_CHAINS} antennas and streams; the streams axis is optional."
            )
        if is_fortran_order and math.prod(shape) * dtype.itemsize > MAX_ARRAY_BYTES:
            raise ContentError("`csi` is large and in Fortran order. Save numpy.ascontiguousarray(csi).")
        whole = arrays["csi"] if is_fortran_order else None  # its packets are not stored one after another
        per_piece = min(_PACKETS_PER_PIECE, _SAMPLES_PER_PIECE // math.prod(shape[1:]))
        for first in range(0, packets, per_piece):
            count = min(per_piece, packets - first)
            if whole is None:
                piece = np.frombuffer(stream.read(count * math.prod(shape[1:]) * dtype.itemsize), dtype)
            else:
                piece = whole[first : first + count]
            piece = piece.reshape(count, *shape[1:])[is_kept[first : first + count]]
            if len(piece):
                yield piece.astype(np.complex64 if dtype.kind == "c" else np.float32, order="C", copy=False)
