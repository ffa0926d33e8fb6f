"""`evaluate`: a model against labels, beside its baselines."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adapose.arguments import Paths, Texts, as_list
from adapose.arrays import Bools, any_known
from adapose.errors import AdaposeError
from adapose.model import Model
from adapose.model.card import Comparison
from adapose.outputs import check_result_is_free, new_result
from adapose.packets import Packets
from adapose.progress import progress
from adapose.session import FrameState, Session, find_sessions
from adapose.text import distinct_names
from adapose.trainer.overlap import LandmarkFinder, Landmarks
from adapose.trainer.prediction import predict_session, stretched_warning
from adapose.trainer.scoring.metrics import best_constant_pose, radii_missed_by
from adapose.trainer.scoring.results import Evaluation, Frames, compare_frames
from adapose.trainer.studies import ASPECTS, held_out, parse_choice
from adapose.trainer.training_data import TrainingData


class _Scored(NamedTuple):
    """One session, as `evaluate` found it."""

    frames: Frames
    landmarks: Landmarks
    warnings: list[str]
    findings: list["_Findings"]
    """One for each model."""


class _Findings(NamedTuple):
    was_learned: bool
    is_other_room: bool
    is_stretched: bool


def evaluate(
    model: Path | str,
    sessions: Paths,
    *,
    hold_out: Texts = (),
    against: Path | str | None = None,
    report: Path | str | None = None,
    overwrite: bool = False,
) -> Evaluation:
    """Score all the sessions, or those that `hold_out` names, such as "person=S05".

    `against` is another model to score on the same frames. `report` is an HTML file to write.
    """
    models, found = [Model(path) for path in (model, against) if path], find_sessions(sessions)
    hold_out = as_list(hold_out)
    found = held_out(found, hold_out) if hold_out else found
    if report:
        if Path(report).suffix.lower() not in (".html", ".htm"):
            raise AdaposeError(f"The report is a web page, so {report} is no name for it. End it in .html.")
        check_result_is_free(Path(report), overwrite=overwrite)
    learned, scored = [TrainingData.of(each) for each in models], list[_Scored]()
    with progress("Evaluating", len(models) * sum(session.packet_count for session in found)) as advance:
        # The most labelled first: of a moment that several sessions share, the first one's frames are scored.
        for session in sorted(found, key=_labelled_frames, reverse=True):
            if len(session.frame_time_ns):
                earlier = Landmarks.join(each.landmarks for each in scored)
                scored.append(_score(session, models, learned, earlier, advance))
    scored.sort(key=lambda each: found.index(each.frames.session))
    parts = [each.frames for each in scored]
    if not (comparison := compare_frames(parts)):
        raise AdaposeError("No labelled frame of these sessions shows a person. Choose sessions with somebody in view.")

    cautions: list[str] = []
    for number, each_model in enumerate(models):
        findings = {each.frames.session.path: each.findings[number] for each in scored}
        cautions += _model_cautions(each_model, findings, hold_out)
    cautions += [warning for each in scored for warning in each.warnings]
    ghosts = np.concatenate([any_known(part.predicted[part.is_empty]) for part in parts])
    misses = np.concatenate([radii_missed_by(part.predicted, part.labels, part.radii) for part in parts])
    evaluation = Evaluation(
        **dict(comparison),
        by={aspect: groups for aspect in ASPECTS if (groups := _grouped(parts, aspect))},
        ghost_share=_share(ghosts),
        inside_share=_share(misses[np.isfinite(misses)] <= 1),
        simulated=any(each.card.is_simulated for each in models) or any(each.is_simulated for each in found),
        model_names=distinct_names([each.path for each in models]),
        seen_in_training=[
            str(each.frames.session.path) for each in scored if any(of.was_learned for of in each.findings)
        ],
        cautions=list(dict.fromkeys(cautions)),
        not_held_out=[choice for choice in hold_out if any(_was_learned(choice, each) for each in models)],
    )
    if report:
        from adapose.trainer.scoring.report import render  # Matplotlib takes half a second to import

        with new_result(Path(report), overwrite=overwrite) as draft:
            draft.write_text(render(evaluation, parts), encoding="utf-8")
    return evaluation


def _labelled_frames(session: Session) -> int:
    if (labels := session.labels()) is None:
        raise AdaposeError(f"{session.path} has no labels to score against. Run `adapose label` on it.")
    return len(labels.state) - labels.unknown_count


def _score(
    session: Session,
    models: Sequence[Model],
    learned: Sequence[TrainingData],
    earlier: Landmarks,
    advance: Callable[[float], None],
) -> _Scored:
    """`earlier` are the landmarks of the sessions scored so far, whose frames must not count again."""
    labels, finder = session.labels(), LandmarkFinder()
    assert labels

    def find_landmarks(packets: Packets) -> None:
        finder.add(session.session_time_ns(packets.boot_id, packets.time_ns), packets)
        advance(len(packets))

    prediction = predict_session(models[0], session, find_landmarks)
    rivals = [predict_session(model, session, lambda packets: advance(len(packets))) for model in models[1:]]
    landmarks = finder.landmarks()
    is_new = ~landmarks.shared_with(earlier, labels.time_ns)
    frames = Frames(
        session=session,
        labels=labels.keypoints[is_new],
        is_empty=labels.state[is_new] == FrameState.EMPTY,
        predicted=prediction.keypoints[is_new],
        radii=prediction.radii[is_new],
        rival=rivals[0].keypoints[is_new] if rivals else None,
        constant_pose=best_constant_pose(models[0].card.rooms, prediction.image_size, labels.keypoints[is_new]),
    )
    warnings = [
        session.damage,
        session.delay_warning,
        None
        if is_new.all()
        else f"{(~is_new).sum()} frames of {session.path} are in another session too, and count once.",
        *(model.card.front_end.rate_problem(str(session.path), session.packet_rate_hz) for model in models),
    ]
    findings = [
        _Findings(bool(data.covers(session, landmarks, labels.time_ns).any()), each.is_other_room, each.is_stretched)
        for data, each in zip(learned, (prediction, *rivals), strict=True)
    ]
    return _Scored(frames, landmarks, list(filter(None, warnings)), findings)


def _model_cautions(model: Model, found: Mapping[Path, _Findings], hold_out: Sequence[str]) -> Iterator[str]:
    """What is wrong with one model on these sessions, said once for all of them."""
    leaks = [str(path) for path, each in found.items() if each.was_learned]
    leaks += [choice for choice in hold_out if _was_learned(choice, model)]
    if leaks:
        yield f"Data leakage: {model.path} learned from {', '.join(leaks)}, so its scores are too good."
    elif not all(run.has_landmarks or run.was_undone for run in model.card.history):
        yield (
            f"{model.path} was trained by adapose 0.1.0, so a cut copy of its training data would not be noticed. Make "
            "sure that these sessions are new, or train it again."
        )
    if others := [str(path) for path, each in found.items() if each.is_other_room]:
        yield (
            f"{model.path} does not suit {', '.join(others)}: the room or the routers have changed. Run "
            "`adapose adapt` on another recording of that room."
        )
    if stretched := [str(path) for path, each in found.items() if each.is_stretched]:
        yield stretched_warning(", ".join(stretched), model)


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


def _was_learned(choice: str, model: Model) -> bool:
    used = [session for run in model.card.history if not run.was_undone for session in run.sessions]
    aspect, value = parse_choice(choice)
    return any(getattr(session.study, aspect) == value for session in used)
