"""Running sessions through the front end into a file of rows."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
import safetensors.numpy

from adapose.arrays import Array, Ints
from adapose.errors import AdaposeError
from adapose.frontend import FrontEnd, FrontEndSpec
from adapose.frontend.resampling import resample
from adapose.frontend.stream import FEATURE_SETS, MIN_RATE_SHARE
from adapose.outputs import new_file
from adapose.progress import progress
from adapose.session import FrameState, Labels, LabelsInfo, Session
from adapose.session.comparison import differences
from adapose.skeleton import ImageSize
from adapose.trainer.data.dataset import Dataset, Part, masks_of
from adapose.trainer.data.rows import RowFile, row_type
from adapose.trainer.overlap import LandmarkFinder, Landmarks

log = logging.getLogger(__name__)

_INDEX_VERSION = 2  # in the name, so that files which an interrupted run of another release left are not read
_INDEX_ARRAYS = "time_ns", "is_measured", "has_label", "has_pose"


def slowest_rate_hz(sessions: Sequence[Session]) -> float:
    """The front end thins the others to it."""
    slowest = min(sessions, key=lambda session: session.packet_rate_hz)
    if slowest.packet_rate_hz < MIN_RATE_SHARE * max(session.packet_rate_hz for session in sessions):
        log.warning(
            "%s has only %.0f packets a second. The other sessions are thinned to that.",
            slowest.path,
            slowest.packet_rate_hz,
        )
    return round(slowest.packet_rate_hz, 1)


def front_end_for(sessions: Sequence[Session], features: str, context_steps: int) -> FrontEndSpec:
    """The front end that suits all of these sessions."""
    rate_hz, can_use_phase = slowest_rate_hz(sessions), FEATURE_SETS[features].can_use_phase
    without_phase = [session.path for session in sessions if not next(session.packets()).has_phase]
    if can_use_phase and 0 < len(without_phase) < len(sessions):
        log.warning("%s has amplitudes only, so the phase of the other sessions is not used either.", without_phase[0])
    return FrontEndSpec(
        features=features,
        shape=sessions[0].shape,
        uses_phase=can_use_phase and not without_phase,
        packet_rate_hz=rate_hz,
        context_steps=context_steps,
    )


def shared_image_size(sessions: Sequence[Session]) -> ImageSize | None:
    """The picture size of the labelled sessions, which must be one."""
    sizes = {session.info.image_size: session.path for session in sessions if session.labels_path.exists()}
    if len(sizes) > 1:
        listed = ", ".join(f"{size} in {path}" for size, path in sizes.items())
        raise AdaposeError(f"The labels come from different cameras: {listed}. Use one camera view at a time.")
    return next(iter(sizes), None)


def require_labels(sessions: Sequence[Session]) -> None:
    for session in sessions:
        if not session.labels_path.exists():
            raise AdaposeError(f"{session.path} has no labels. Run `adapose label` on it, or leave it out.")


def digest(sessions: Sequence[Session], *settings: object) -> str:
    """Changes with the packets, the labels, their alignment or the settings."""
    running = hashlib.sha256(repr(settings).encode())
    for session in sessions:
        running.update(f"{session.fingerprint} {session.packet_count} {session.alignment.delay_ms}".encode())
        running.update(session.labels_path.read_bytes() if session.labels_path.exists() else b"")
    return running.hexdigest()[:16]


@contextmanager
def extracted(
    sessions: Sequence[Session], spec: FrontEndSpec, folder: Path, max_steps_each: float = np.inf
) -> Iterator[Dataset]:
    """The sessions' steps. They are written to `folder`, unless an earlier run left them there."""
    _check_alignment(sessions)
    rows_path = folder / f"{digest(sessions, spec, max_steps_each, _INDEX_VERSION)}.rows"
    index_path, dtype = rows_path.with_suffix(".index"), row_type(FrontEnd(spec).feature_count)
    if not (rows_path.exists() and index_path.exists()):
        with new_file(index_path, overwrite=True) as index_draft, new_file(rows_path, overwrite=True) as rows_draft:
            index_draft.write_bytes(safetensors.numpy.save(_write_rows(sessions, spec, rows_draft, max_steps_each)))
    index = safetensors.numpy.load(index_path.read_bytes())
    parts = []
    for number, bounds in enumerate(pairwise(index["bounds"].tolist())):
        landmarks = Landmarks._make(index[f"{number}/{name}"] for name in Landmarks._fields)
        parts.append(Part(sessions[number], slice(*bounds), index["time_ns"][slice(*bounds)], landmarks))
    with closing(RowFile(rows_path, dtype)) as rows:
        yield Dataset(rows, index["is_measured"], index["has_label"], index["has_pose"], parts)


def _check_alignment(sessions: Sequence[Session]) -> None:
    for session in sessions:
        if session.labels_path.exists():
            session.require_alignment()
            if session.delay_warning:
                log.warning("%s", session.delay_warning)
    for difference in differences(sessions):
        log.warning("%s", difference)


def _write_rows(sessions: Sequence[Session], spec: FrontEndSpec, path: Path, max_steps_each: float) -> dict[str, Array]:
    """Returns the index: what is kept in memory about each step, where each session starts, and its landmarks."""
    columns: list[tuple[Array, ...]] = []
    bounds, landmarks = [0], dict[str, Array]()
    packet_count = sum(session.packet_count for session in sessions)
    with path.open("wb") as file, progress("Reading sessions", packet_count) as advance:
        for number, session in enumerate(sessions):
            bounds.append(bounds[-1])
            finder = LandmarkFinder()
            for time_ns, rows in _rows_of(session, spec, finder, advance):
                file.write(rows.tobytes())
                columns.append((time_ns, *masks_of(rows)))
                bounds[-1] += len(rows)
                if bounds[-1] - bounds[-2] >= max_steps_each:
                    break
            if bounds[-1] == bounds[-2]:
                raise AdaposeError(f"{session.path} has no unbroken stretch of CSI to learn from. Leave it out.")
            landmarks |= {f"{number}/{name}": values for name, values in finder.landmarks()._asdict().items()}
    arrays = map(np.concatenate, zip(*columns, strict=True))
    return dict(zip(_INDEX_ARRAYS, arrays, strict=True)) | {"bounds": np.array(bounds)} | landmarks


def _rows_of(
    session: Session, spec: FrontEndSpec, finder: LandmarkFinder, advance: Callable[[float], None]
) -> Iterator[tuple[Ints, Array]]:
    labels = session.labels() or Labels.unknown(LabelsInfo(made_by=""), session.frame_time_ns)
    targets = {
        "keypoints": labels.keypoints,
        "scores": np.where(np.isfinite(labels.keypoints[..., 0]), labels.scores, np.nan),
        "presence": np.select([labels.state == FrameState.PERSON, labels.state == FrameState.EMPTY], [1, 0], np.nan),
    }
    front_end = FrontEnd(spec)
    for packets in session.packets():
        spec.check(str(session.path), packets.shape, packets.has_phase)
        finder.add(session.session_time_ns(packets.boot_id, packets.time_ns), packets)
        steps = front_end.push(packets)
        if len(steps.time_ns):
            time_ns = session.session_time_ns(packets.boot_id, steps.time_ns)
            rows = np.empty(len(time_ns), row_type(front_end.feature_count))
            rows["features"] = steps.features
            for name, values in targets.items():
                rows[name] = resample(labels.time_ns, values, time_ns)
                rows[name][np.isnan(steps.features[:, -1])] = np.nan
            yield time_ns, rows
        advance(len(packets))
