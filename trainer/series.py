"""Sessions as arrays on the 32 ms grid: what a network learns from."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from adapose.arrays import Array, Bools, Floats, any_known
from adapose.errors import AdaposeError
from adapose.frontend import FrontEnd, FrontEndSpec, Steps
from adapose.frontend.stream import MIN_RATE_SHARE
from adapose.progress import progress
from adapose.session import FrameState, ImageSize, Labels, LabelsInfo, Session
from adapose.session.comparison import differences
from adapose.trainer.resampling import resample

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Series:
    """Consecutive steps. NaN is "not known" throughout, and NaN features keep one recording from the next."""

    features: Floats
    """[steps, features]"""
    keypoints: Floats
    """[steps, 17, 2]"""
    scores: Floats
    """[steps, 17]"""
    presence: Floats
    """[steps]: 1 with a person, 0 for an empty room."""

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, steps: slice | Array) -> Self:
        return type(self)(*(getattr(self, field.name)[steps] for field in fields(self)))

    @property
    def is_measured(self) -> Bools:
        return any_known(self.features)

    @property
    def has_pose(self) -> Bools:
        return any_known(self.keypoints)

    def labelled_only_at(self, steps: Bools) -> Self:
        keypoints, presence = self.keypoints.copy(), self.presence.copy()
        keypoints[~steps] = presence[~steps] = np.nan
        return replace(self, keypoints=keypoints, presence=presence)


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
    rate_hz = slowest_rate_hz(sessions)
    return FrontEndSpec(
        features=features,
        shape=sessions[0].shape,
        uses_phase=all(next(session.packets()).has_phase for session in sessions),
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


def load_series(sessions: Sequence[Session], spec: FrontEndSpec) -> list[Series]:
    """One for each session."""
    series = []
    for session in sessions:
        if session.labels_path.exists():
            session.require_alignment()
        if session.has_doubtful_delay and session.labels_path.exists():
            log.warning("The labels of %s may be out of step. Its camera delay is %s.", session.path, session.alignment)
    for difference in differences(sessions):
        log.warning("%s", difference)
    with progress("Reading sessions", sum(session.packet_count for session in sessions)) as advance:
        for session in sessions:
            front_end, pieces = FrontEnd(spec), []
            for packets in session.packets():
                spec.check(str(session.path), packets.shape, packets.has_phase)
                steps = front_end.push(packets)
                pieces.append(Steps(session.session_time_ns(packets.boot_id, steps.time_ns), steps.features))
                advance(len(packets))
            if not any(len(piece.time_ns) for piece in pieces):
                raise AdaposeError(f"{session.path} has no unbroken stretch of CSI to learn from. Leave it out.")
            series.append(_with_labels(Steps(*map(np.concatenate, zip(*pieces, strict=True))), session))
    return series


def _with_labels(steps: Steps, session: Session) -> Series:
    labels = session.labels() or Labels.unknown(LabelsInfo(made_by=""), session.frame_time_ns)
    presence = np.select([labels.state == FrameState.PERSON, labels.state == FrameState.EMPTY], [1.0, 0.0], np.nan)
    scores = np.where(np.isfinite(labels.keypoints[..., 0]), labels.scores, np.nan)
    targets = (resample(labels.time_ns, values, steps.time_ns) for values in (labels.keypoints, scores, presence))
    series = Series(steps.features, *targets)
    return series.labelled_only_at(series.is_measured)
