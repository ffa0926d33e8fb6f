"""Sessions made from another through the exchange file, as a researcher's script would make them."""

import hashlib
from pathlib import Path

import numpy as np

from adapose.collector.exporting import export_session
from adapose.collector.importing import import_sessions

PACKET_KEYS = "csi", "csi_time", "rssi"
FRAME_KEYS = "frame_time", "keypoints", "scores", "present"


def arrays_of(session):
    export_session(session, "exported.npz", overwrite=True)
    return dict(np.load("exported.npz"))


def cut(arrays, start_s, end_s):
    kept = {}
    for keys, time_s in (PACKET_KEYS, arrays["csi_time"]), (FRAME_KEYS, arrays["frame_time"]):
        kept |= {key: arrays[key][(time_s >= start_s) & (time_s < end_s)] for key in keys}
    return arrays | kept


def imported(name, arrays, **changes):
    """Each change is a function of that array, or None to leave it out."""
    changed = arrays | {key: change and change(arrays[key]) for key, change in changes.items()}
    np.savez(f"{name}.npz", **{key: value for key, value in changed.items() if value is not None})
    return import_sessions(f"{name}.npz", name)[0].path


def contents(folder):
    files = filter(Path.is_file, Path(folder).rglob("*"))
    return {file.relative_to(folder): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
