"""`evaluate`: a model against labels, beside its baselines."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from adapose.arrays import any_known
from adapose.errors import AdaposeError
from adapose.model import Model
from adapose.model.card import Comparison
from adapose.progress import progress
from adapose.session import FrameState, find_sessions
from adapose.trainer.metrics import compare
from adapose.trainer.prediction import predict_session

log = logging.getLogger(__name__)


class Evaluation(Comparison):
    simulated: bool
    """Whether the sessions, or those that the model learned from, include a simulation."""
    seen_in_training: list[str]
    ghost_share: float | None
    """Of the frames labelled empty, the share that got a pose. None if there are none."""


def evaluate(model: Path | str, sessions: Iterable[Path | str]) -> Evaluation:
    opened, found = Model(model), find_sessions(sessions)
    card, rows = opened.card, []
    ghosts: list[bool] = []
    with progress("Evaluating", sum(session.packet_count for session in found)) as advance:
        for session in found:
            labels = session.labels()
            if labels is None:
                raise AdaposeError(f"{session.path} has no labels to score against. Run `adapose label` on it.")
            if not len(labels.time_ns):
                continue
            if problem := card.front_end.rate_problem(str(session.path), session.packet_rate_hz):
                log.warning("%s", problem)
            prediction = predict_session(opened, session, advance)
            ghosts += any_known(prediction.keypoints[labels.state == FrameState.EMPTY]).tolist()
            constant_pose = card.in_pixels_of(prediction.image_size, np.array(card.mean_pose))
            rows.append(
                (prediction.keypoints, labels.keypoints, np.broadcast_to(constant_pose, labels.keypoints.shape))
            )
    comparison = compare(*map(np.concatenate, zip(*rows, strict=True))) if rows else None
    if comparison is None:
        raise AdaposeError("No labelled frame of these sessions shows a person. Choose sessions with somebody in view.")
    used = {session.fingerprint for run in card.history for session in run.sessions}
    return Evaluation(
        **dict(comparison),
        ghost_share=sum(ghosts) / len(ghosts) if ghosts else None,
        simulated=card.is_simulated or any(session.is_simulated for session in found),
        seen_in_training=[str(session.path) for session in found if session.fingerprint in used],
    )
