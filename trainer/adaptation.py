"""`adapt`: a model for a new room, from a trained one and that room's sessions."""

import logging
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import torch

from adapose.arguments import Paths, as_list
from adapose.errors import AdaposeError, choose
from adapose.model import Model
from adapose.model.card import HELD_BACK_LABELS, Comparison, Run
from adapose.session import find_sessions
from adapose.trainer.checkpoint import load_model, load_source_sample
from adapose.trainer.data.dataset import Dataset
from adapose.trainer.data.extraction import digest, extracted, require_labels, slowest_rate_hz
from adapose.trainer.data.label_match import label_match
from adapose.trainer.data.splits import Split, by_scattered_blocks, by_sessions
from adapose.trainer.fitting import Fitted, fit_to_room
from adapose.trainer.held_back import checked_frames, held_back_frames
from adapose.trainer.loop.cluster import joined_cluster, threads_for
from adapose.trainer.loop.optimise import Job
from adapose.trainer.methods import METHODS, Method
from adapose.trainer.pose_model import PoseModel
from adapose.trainer.rooms import Target, as_source, as_target
from adapose.trainer.scoring.results import Frames, compare_frames
from adapose.trainer.training_data import TrainingData
from adapose.trainer.workspace import Workspace, sessions_used

log = logging.getLogger(__name__)

# Shares of a session's labels: having learned any spoils a check, and having learned most leaves nothing new.
_ANY_LABELS, _MOST_LABELS = 1e-6, 0.8


def adapt(
    model: Path | str,
    sessions: Paths,
    out: Path | str,
    *,
    method: str = "adapose",
    settings: Mapping[str, float] = {},
    label_share: float = 1.0,
    source: Paths = (),
    check: bool = True,
    must_pass: bool = False,
    seed: int = 0,
    epochs: float | None = None,
    updates: int | None = None,
    device: str = "auto",
    overwrite: bool = False,
) -> Model:
    """Adapt a model to sessions with many labels, a few or none. `label_share` keeps only a random part of them.

    `settings` replace the method's defaults. `source` has the sessions of the model's own room, in place of its sample.

    `check` scores the result on labels that the model has never learned from, and only then lets it learn those too.
    The model from before is kept if it scores better, or if the sessions have nothing new for it. A result that fails
    the check replaces no model; with `must_pass`, it is not written at all. The last run in the returned model's
    history says what happened. If the model was kept in place, that run is not stored, and no file changes.
    """
    opened, found, method_type = Model(model), find_sessions(sessions), choose("method", method, METHODS)
    card, trained, learned = opened.card, load_model(opened), TrainingData.of(opened)
    recipe = trained.network.recipe
    method_type.settings_for(recipe, settings)  # refuses a wrong setting before the sessions are read
    sources = find_sessions(source_paths) if (source_paths := as_list(source)) else []
    require_labels(sources)
    workspace = Workspace(out, overwrite=overwrite, check=check, must_pass=must_pass)
    spec = card.front_end.model_copy(update={"packet_rate_hz": slowest_rate_hz(found)})

    with joined_cluster(device) as cluster, threads_for(type(trained.network)), ExitStack() as stack:
        with cluster.one_for_each_machine_first():
            folder = stack.enter_context(workspace.open(is_leader=cluster.is_leader))
            source_data = stack.enter_context(extracted(sources, card.front_end, folder)) if sources else None
            sample = None if source_data else load_source_sample(opened)
            if Model(model).card != card:
                raise AdaposeError(f"{model} was replaced while this waited. Run it again to adapt the new one.")
            data = by_sessions(stack.enter_context(extracted(found, spec, folder)), []).training
        data = data.with_label_share(label_share, seed)
        _check_labels(data, method, method_type, label_share)
        source_domain = as_source(trained, _apart_from(data, source_data)) if source_data else sample
        assert source_domain
        target, labelled_steps = as_target(trained, data), int(data.has_pose.sum())
        updates = recipe.updates("adapt", int(data.is_measured.sum()), epochs, updates)
        settings = method_type.settings_for(recipe, settings, has_labels=labelled_steps > 0)
        record: dict[str, str | float] = {"method": method, **settings, "label_share": label_share}
        record |= {"check": check, "seed": seed, "updates": updates}
        used = sessions_used(data) + sessions_used(source_domain.data)
        run = Run(command="adapt", settings=record, sessions=used, labelled_steps=labelled_steps, has_landmarks=True)

        is_rate_known = not card.front_end.rate_problem("", spec.packet_rate_hz)
        if check and is_rate_known and _has_nothing_new(target, trained, learned):
            run, fitted = run.model_copy(update={"was_undone": True}), None
        else:
            blocks = by_scattered_blocks(data, learned.labelled_steps_in(data, _ANY_LABELS)) if check else None
            if not target.is_known and len(trained.rooms) > 1:
                log.warning(
                    "This room is new, so the result no longer serves the model's %d rooms.", len(trained.rooms)
                )
            run = run.model_copy(update={"label_match": label_match(data, spec)})
            workspace.refuse_if_hopeless(run.label_match, can_be_scored=blocks is not None)
            if not labelled_steps:
                log.warning("There are no labelled poses, so expect little gain. A few labels help a lot.")
            job = Job("Adapting", folder / digest([*found, *sources], len(found), card, record), seed, updates, cluster)
            until_check = blocks.training if blocks else None
            fitted = fit_to_room(trained, source_domain, target, method_type, settings, job, until_check)
            if blocks and fitted.checked:
                run = _checked(run, trained, fitted, blocks, cluster.device)

        if cluster.is_leader:
            if fitted is None or run.was_undone:
                workspace.keep(opened, run)
            else:
                changes = {"front_end": spec, **fitted.model.card_fields(), "history": [*card.history, run]}
                learned = learned.including(source_domain.data).including(data)
                workspace.save(card.as_newest_version().model_copy(update=changes), fitted, learned, job)
    adapted = workspace.finish()
    adapted.card = adapted.card.model_copy(update={"history": [*card.history, run]})
    return adapted


def _check_labels(data: Dataset, method: str, method_type: type[Method], label_share: float) -> None:
    if data.has_pose.any():
        return
    if data.has_label.any():
        raise AdaposeError("The labels show only an empty room. Add a recording with somebody in view.")
    if method_type.needs_target_labels:
        fix = "Run `adapose label` first" if label_share else "Raise --label-share"
        raise AdaposeError(f"The method {method} needs labels, and has none. {fix}.")


def _apart_from(target: Dataset, source: Dataset) -> Dataset:
    """The source without the labels that the target has too. Through the source, held-back ones would be learned."""
    is_shared = TrainingData().including(target).labelled_steps_in(source, _ANY_LABELS)
    if source.has_pose.any() and not (source.has_pose & ~is_shared).any():
        raise AdaposeError("The --source sessions are those to adapt to. Give others, from the model's own room.")
    return source.labelled_only_at(~is_shared)


def _has_nothing_new(target: Target, trained: PoseModel, learned: TrainingData) -> bool:
    """Whether the model knows the room, the view and the labels already. Adapting could then only overfit."""
    data = target.domain.data
    # A network without a fingerprint cannot tell that it knows a room.
    if not (trained.network.fingerprint_size and target.is_known) or target.has_new_view:
        return False
    return not (data.has_pose & ~learned.labelled_steps_in(data, _MOST_LABELS)).any()


def _checked(run: Run, trained: PoseModel, fitted: Fitted, blocks: Split, device: torch.device) -> Run:
    """The run with the scores before and after on the held-back labels. Also fits the new model's radii to those."""
    before, after = held_back_frames(trained, blocks, device), checked_frames(fitted, blocks, device)
    comparison = _compared(after, before)
    was_undone = bool(comparison and comparison.is_rival_better)
    scores = {"held_back": _compared(before, after) if was_undone else comparison, "was_undone": was_undone}
    return run.model_copy(update=scores | {"held_back_from": HELD_BACK_LABELS})


def _compared(model: list[Frames], rival: list[Frames]) -> Comparison | None:
    return compare_frames([ours._replace(rival=theirs.predicted) for ours, theirs in zip(model, rival, strict=True)])
