"""MM-Fi: one sequence, or a tree of room/person/action folders."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from adapose.arrays import Array, all_known
from adapose.atheros import Records, bits
from adapose.collector.importers.job import Job
from adapose.errors import AdaposeError
from adapose.link.protocol import Batch
from adapose.outputs import new_folder
from adapose.packets import Packets
from adapose.progress import progress
from adapose.session import Labels, LabelsInfo
from adapose.session.info import LABELS_FILE, Study
from adapose.skeleton import JOINT_COUNT, ImageSize

# The files have no times. Frames come ten a second, and each one's ten packets are spread over the time before it.
FRAME_NS, PACKETS_PER_FRAME = 100_000_000, 10
IMAGE_SIZE = ImageSize(640, 480)  # assumed: the files do not say
_CSI_FOLDER = "wifi-csi"
_STORED_SHAPE = (3, 114, PACKETS_PER_FRAME)

log = logging.getLogger(__name__)


class _NoCsiError(AdaposeError):
    pass


def recognises(source: Path, start: bytes) -> bool:
    return bool(_sequences(source))


def read(job: Job) -> None:
    sequences = _sequences(job.source)
    with progress("Importing MM-Fi", len(sequences)) as advance:
        if job.source == sequences[0] or job.source.name == _CSI_FOLDER:
            _read_sequence(job, sequences[0])
            return
        with new_folder(job.out) as folder:
            for sequence in sequences:
                try:
                    _read_sequence(replace(job, out=folder / sequence.relative_to(job.source)), sequence)
                except _NoCsiError as error:
                    log.warning("%s", error)
                advance(1)
            if not any(folder.glob("[!.]*")):
                raise AdaposeError(f"No sequence in {job.source} has readable CSI. Unpack it again.")


def _sequences(source: Path) -> list[Path]:
    if source.name == _CSI_FOLDER and source.is_dir():
        return [source.parent]
    return sorted(found.parent for depth in range(5) for found in source.glob("*/" * depth + _CSI_FOLDER))


def _read_sequence(job: Job, folder: Path) -> None:
    files = _numbered(folder / _CSI_FOLDER, ".mat")
    frames = {number: csi for number, file in files.items() if (csi := _read_csi(file)) is not None}
    if not frames:
        raise _NoCsiError(f"{folder / _CSI_FOLDER} has no readable frameNNN.mat. Unpack it again.")
    if len(frames) < len(files):
        log.warning("Skipped %d empty or damaged files in %s.", len(files) - len(frames), folder / _CSI_FOLDER)
    frame_ns = np.array(list(frames)) * FRAME_NS
    time_ns = (frame_ns[:, None] + np.arange(1 - PACKETS_PER_FRAME, 1) * (FRAME_NS // PACKETS_PER_FRAME)).ravel()
    packets = Packets(time_ns, np.concatenate(list(frames.values())), np.full((len(time_ns), 3), np.nan, np.float32))
    labels = _read_labels(_numbered(folder / "rgb", ".npy"), list(frames))

    study, size = _study(folder, job.study), IMAGE_SIZE if labels else None
    with job.session(has_frames=True, origin="MM-Fi", study=study, has_nominal_times=True, image_size=size) as writer:
        writer.tick.frames_ns = frame_ns.tolist()
        if bits.is_packable(packets.csi):  # as the radio gave it, in a third of the space
            writer.add_batch(Batch(0, 0, Records.encode(packets)))
        else:
            writer.add_packets(packets)
        if labels:
            labels.write(writer.folder / LABELS_FILE)


def _study(folder: Path, given: Study) -> Study:
    """From folders named like E01/S03/A07."""
    named = {part[0]: part for part in folder.resolve().parts if re.fullmatch(r"[ESA]\d\d", part)}
    return Study(
        person=given.person or named.get("S"), room=given.room or named.get("E"), action=given.action or named.get("A")
    )


def _numbered(folder: Path, suffix: str) -> dict[int, Path]:
    files = (file for file in folder.glob(f"frame*{suffix}") if re.fullmatch(r"frame\d{1,6}", file.stem))
    return dict(sorted((int(file.stem.removeprefix("frame")), file) for file in files))


def _read_csi(file: Path) -> Array | None:
    """[10, 3, 1, 114]. The amplitudes are in decibels, and with the phases give back the chip's integers."""
    from scipy.io import loadmat  # in an extra

    try:
        stored = loadmat(file, variable_names=["CSIamp", "CSIphase"])
        csi = 10 ** (stored["CSIamp"] / 20) * np.exp(1j * stored["CSIphase"])
    except Exception:  # SciPy's errors for a damaged file share no base class
        return None
    if csi.shape != _STORED_SHAPE or not all_known(csi).all():
        return None
    csi = csi.round() if np.allclose(csi, csi.round(), atol=1e-3) else csi
    return np.ascontiguousarray(csi.transpose(2, 0, 1)[:, :, None], np.complex64)


def _read_labels(files: dict[int, Path], numbers: list[int]) -> Labels | None:
    """`ground_truth.npy` is left alone: it is 3D, and its joints are not COCO's."""
    if not files:
        return None
    labels, damaged = Labels.unknown(LabelsInfo(made_by="MM-Fi"), np.array(numbers) * FRAME_NS), 0
    for row, number in enumerate(numbers):
        try:
            keypoints = np.load(files[number]).astype(np.float32)
        except (KeyError, ValueError, EOFError):
            keypoints = np.empty(0)
        if keypoints.shape == (JOINT_COUNT, 2) and np.isfinite(keypoints).all() and keypoints.any():
            labels.set_person(row, np.where((keypoints == 0).all(axis=1, keepdims=True), np.nan, keypoints))
        else:
            damaged += 1
    if damaged:
        log.warning("%d frames have no readable 17 x 2 label in %s.", damaged, next(iter(files.values())).parent)
    return labels
