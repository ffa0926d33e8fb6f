"""`evaluate`: a model against labels, beside its baselines."""

import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from adapose.arrays import Bools, any_known
from adapose.errors import AdaposeError
from adapose.model import Model
from adapose.model.card import Comparison, SessionUsed
from adapose.outputs import check_result_is_free, new_result
from adapose.progress import progress
from adapose.session import FrameState, Session, find_sessions
from adapose.trainer.prediction import predict_session
from adapose.trainer.scoring.metrics import radii_missed_by
from adapose.trainer.scoring.results import Evaluation, Frames, compare_frames
from adapose.trainer.studies import ASPECTS, held_out, parse_choice

log = logging.getLogger(__name__)


def evaluate(
    model: Path | str,
    sessions: Iterable[Path | str],
    *,
    hold_out: Sequence[str] = (),
    against: Path | str | None = None,
    report: Path | str | None = None,
    overwrite: bool = False,
) -> Evaluation:
    """Score all the sessions, or those that `hold_out` names, such as "person=S05".

    `against` is another model to score on the same frames. `report` is an HTML file to write.
    """
    models, found = [Model(path) for path in (model, against) if path], find_sessions(sessions)
    found = held_out(found, hold_out) if hold_out else found
    if report:
        if Path(report).suffix.lower() not in (".html", ".htm"):
            raise AdaposeError(f"The report is a web page, so {report} is no name for it. End it in .html.")
        check_result_is_free(Path(report), overwrite=overwrite)
    with progress("Evaluating", len(models) * sum(session.packet_count for session in found)) as advance:
        parts = [part for session in found if (part := _frames_of(session, models, advance))]
    if not (comparison := compare_frames(parts)):
        raise AdaposeError("No labelled frame of these sessions shows a person. Choose sessions with somebody in view.")

    used = [session for each in models for run in each.card.history if not run.was_undone for session in run.sessions]
    fingerprints = {session.fingerprint for session in used}
    ghosts = np.concatenate([any_known(part.predicted[part.is_empty]) for part in parts])
    misses = np.concatenate([radii_missed_by(part.predicted, part.labels, part.radii) for part in parts])
    evaluation = Evaluation(
        **dict(comparison),
        by={aspect: groups for aspect in ASPECTS if (groups := _grouped(parts, aspect))},
        ghost_share=_share(ghosts),
        inside_share=_share(misses[np.isfinite(misses)] <= 1),
        simulated=any(each.card.is_simulated for each in models) or any(each.is_simulated for each in found),
        seen_in_training=[str(each.path) for each in found if each.fingerprint in fingerprints],
        not_held_out=[choice for choice in hold_out if _was_learned(choice, used)],
    )
    if report:
        from adapose.trainer.scoring.report import render  # Matplotlib takes half a second to import

        with new_result(Path(report), overwrite=overwrite) as draft:
            draft.write_text(render(evaluation, parts, [each.path.resolve().name for each in models]), encoding="utf-8")
    return evaluation


def _frames_of(session: Session, models: list[Model], advance: Callable[[float], None]) -> Frames | None:
    if (labels := session.labels()) is None:
        raise AdaposeError(f"{session.path} has no labels to score against. Run `adapose label` on it.")
    if not len(labels.time_ns):
        return None
    for model in models:
        if problem := model.card.front_end.rate_problem(str(session.path), session.packet_rate_hz):
            log.warning("%s", problem)
    prediction, *rivals = (predict_session(model, session, advance) for model in models)
    constant_pose = models[0].card.in_pixels_of(prediction.image_size, np.array(models[0].card.mean_pose))
    return Frames(
        session=session,
        labels=labels.keypoints,
        is_empty=labels.state == FrameState.EMPTY,
        predicted=prediction.keypoints,
        radii=prediction.radii,
        rival=rivals[0].keypoints if rivals else None,
        constant_pose=np.broadcast_to(constant_pose, labels.keypoints.shape),
    )


def _share(are_so: Bools) -> float | None:
    return float(are_so.mean()) if len(are_so) else None


def _grouped(parts: list[Frames], aspect: str) -> dict[str, Comparison]:
    names = [getattr(part.session.info.study, aspect) for part in parts]
    if not any(names):
        return {}
    groups = {
        name or "not given": compare_frames([part for part, its in zip(parts, names, strict=True) if its == name])
        for name in sorted(set(names), key=str)
    }
    return {name: comparison for name, comparison in groups.items() if comparison}


def _was_learned(choice: str, used: list[SessionUsed]) -> bool:
    aspect, value = parse_choice(choice)
    return any(getattr(session.study, aspect) == value for session in used)
