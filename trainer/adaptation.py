"""`adapt`: a model for a new room, from a trained one and that room's sessions."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from adapose.errors import AdaposeError, choose
from adapose.model import Model
from adapose.model.card import Run
from adapose.session import find_sessions
from adapose.trainer.checkpoint import load_model, load_source_sample
from adapose.trainer.data.extraction import digest, extracted, require_labels, shared_image_size, slowest_rate_hz
from adapose.trainer.data.splits import by_scattered_blocks, by_sessions
from adapose.trainer.fitting import as_source, fit_to_room
from adapose.trainer.judging import Contender, judge
from adapose.trainer.loop.cluster import joined_cluster
from adapose.trainer.loop.optimise import Job
from adapose.trainer.methods import METHODS
from adapose.trainer.workspace import Workspace, sessions_used

log = logging.getLogger(__name__)

_NEIGHBOURS_WIDENING = 0.6  # where every frame is labelled, those beside a held-back one give it away


def adapt(
    model: Path | str,
    sessions: Iterable[Path | str],
    out: Path | str,
    *,
    method: str = "adapose",
    settings: Mapping[str, float] = {},
    label_share: float = 1.0,
    source: Sequence[Path | str] = (),
    check: bool = True,
    seed: int = 0,
    epochs: float | None = None,
    updates: int | None = None,
    device: str = "auto",
    overwrite: bool = False,
) -> Model:
    """The sessions may have many labels, a few or none; `label_share` keeps only a random part of them.

    `settings` replace the method's defaults.
    `source` has the sessions of the model's own room, in place of its sample.
    `check` holds back some labels, and keeps the model from before if it scores better on them.
    """
    opened, found, method_type = Model(model), find_sessions(sessions), choose("method", method, METHODS)
    card, trained, image_size = opened.card, load_model(opened), shared_image_size(found)
    method_type.settings_for(trained.network.recipe, settings)  # refuses a wrong setting before the sessions are read
    sources = find_sessions(source) if source else []
    if sources and require_labels(sources) != card.image_size:
        raise AdaposeError(f"The --source sessions are not {card.image_size}. Give those that {model} was made for.")
    workspace = Workspace(out, overwrite=overwrite)
    spec = card.front_end.model_copy(update={"packet_rate_hz": slowest_rate_hz(found)})

    with joined_cluster(device) as cluster, ExitStack() as stack:
        with cluster.one_for_each_machine_first():
            folder = stack.enter_context(workspace.open(is_leader=cluster.is_leader))
            if sources:
                source_room = as_source(trained, stack.enter_context(extracted(sources, card.front_end, folder)))
            else:
                source_room = load_source_sample(opened)
            if Model(model).card != card:
                raise AdaposeError(f"{model} was replaced while this waited. Run it again to adapt the new one.")
            data = stack.enter_context(extracted(found, spec, folder)).with_label_share(label_share, seed)
        split = by_scattered_blocks(data) if check else by_sessions(data, [])
        if not (labelled_steps := int(split.training.has_pose.sum())):
            if data.has_label.any():
                raise AdaposeError("The labels show only an empty room. Add a recording with somebody in view.")
            if method_type.needs_target_labels:
                fix = "Run `adapose label` first" if label_share else "Raise --label-share"
                raise AdaposeError(f"The method {method} needs labels, and has none. {fix}.")
            log.warning("There are no labelled poses, so expect little gain. A few labels help a lot.")
        updates = trained.network.recipe.updates("adapt", int(data.is_measured.sum()), epochs, updates)
        settings = method_type.settings_for(trained.network.recipe, settings, has_labels=labelled_steps > 0)
        record: dict[str, str | float] = {"method": method, **settings, "label_share": label_share}
        record |= {"check": check, "seed": seed, "updates": updates}
        job = Job("Adapting", folder / digest([*found, *sources], len(found), card, record), seed, updates, cluster)
        fitted = fit_to_room(trained, source_room, split.training, method_type, settings, job)
        if cluster.is_leader:
            view_size = image_size if image_size and labelled_steps else card.image_size
            zoom = np.divide(view_size, card.image_size)
            before, after = (each.test_frames(split, cluster.device) for each in (trained, fitted.model))
            labelled_share = labelled_steps / int(split.training.is_measured.sum())
            fitted.model.fit_radii(after, widening=1 + _NEIGHBOURS_WIDENING * labelled_share)
            is_undone, comparison = judge(
                Contender(before.poses * zoom, np.array(trained.mean_pose) * zoom),
                Contender(after.poses, np.array(fitted.model.mean_pose)),
                after.labels,
            )
            if is_undone:
                fitted = fitted._replace(model=trained)
            else:
                changes = {"front_end": spec, "mean_pose": fitted.model.mean_pose, "image_size": view_size}
                card = card.model_copy(update=changes)
            run = Run(
                command="adapt",
                settings=record,
                sessions=sessions_used([*found, *sources]),
                labelled_steps=labelled_steps,
                held_back_from="labels that were held back",
                held_back=comparison,
                was_undone=is_undone,
            )
            workspace.save(card.model_copy(update={"history": [*card.history, run]}), fitted, job)
    return workspace.finish(fitted)
