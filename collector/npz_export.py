"""Writing the exchange .npz."""

import zipfile
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from adapose.arrays import Array
from adapose.progress import progress
from adapose.session import FrameState, Session


def export_npz(session: Session, out: Path) -> None:
    session.require_alignment()  # the format says that there is one clock
    arrays: dict[str, Array] = {"source": np.array(session.source)}
    if session.info.has_nominal_times:
        arrays["source"] = np.array(f"{session.source}, nominal times")
    arrays |= {key: np.array(text) for key, text in session.info.study.model_dump(exclude_none=True).items()}
    if len(session.frame_time_ns):
        arrays["frame_time"] = session.frame_time_ns / 1e9
    if session.info.image_size:
        arrays["image_size"] = np.array(session.info.image_size)
    if labels := session.labels():
        arrays |= {"keypoints": labels.keypoints, "scores": labels.scores, "present": labels.state != FrameState.EMPTY}
    with zipfile.ZipFile(out, "w") as archive:
        if session.shapes:
            arrays |= _write_csi(session, archive)
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as stream:
                npy.write_array(stream, array)


def _write_csi(session: Session, archive: zipfile.ZipFile) -> dict[str, Array]:
    """Stream `csi` into the archive, and return the small arrays that go with it.

    The array's header needs the exact count, which after a crash only a first pass can give.
    """
    times_ns, rssi_db, dtype = [], [], np.dtype(np.complex64)
    with progress(f"Exporting {session.path}", 2 * session.packet_count) as advance:
        for packets in session.packets():
            times_ns.append(session.session_time_ns(packets.boot_id, packets.time_ns))
            rssi_db.append(packets.rssi_db)
            dtype = packets.csi.dtype
            advance(len(packets))
        if not times_ns:
            return {}
        shape = (sum(map(len, times_ns)), *session.shape)
        with archive.open("csi.npy", "w", force_zip64=True) as stream:
            npy.write_array_header_1_0(stream, {"descr": dtype.str, "fortran_order": False, "shape": shape})
            # A session that is still being recorded has grown since the first pass.
            for _, packets in zip(times_ns, session.packets(), strict=False):
                stream.write(packets.csi.tobytes())
                advance(len(packets))
    arrays = {"csi_time": np.concatenate(times_ns) / 1e9, "rssi": np.concatenate(rssi_db)}
    return arrays if np.isfinite(arrays["rssi"]).any() else {"csi_time": arrays["csi_time"]}
