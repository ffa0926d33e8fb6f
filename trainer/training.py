"""`train`: a model from labelled sessions."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

from adapose.errors import AdaposeError, choose
from adapose.model import Model, ModelCard
from adapose.model.card import Run
from adapose.session import find_sessions
from adapose.trainer.data.extraction import digest, extracted, front_end_for, require_labels
from adapose.trainer.data.splits import by_last_tenth, by_sessions
from adapose.trainer.fitting import fit
from adapose.trainer.loop.cluster import joined_cluster
from adapose.trainer.loop.optimise import Job
from adapose.trainer.networks import NETWORKS
from adapose.trainer.studies import held_out
from adapose.trainer.workspace import Workspace, sessions_used

log = logging.getLogger(__name__)

_SAME_PEOPLE_WIDENING = 1.25


def train(
    sessions: Iterable[Path | str],
    out: Path | str,
    *,
    network: str = "compact",
    hold_out: Sequence[str] = (),
    seed: int = 0,
    epochs: float | None = None,
    updates: int | None = None,
    device: str = "auto",
    overwrite: bool = False,
) -> Model:
    """Score on the sessions that `hold_out` names, such as "person=S05"; or else on the last tenth of each.

    The network's recipe says how long to train, unless `epochs` or `updates` does.
    """
    network_type, found = choose("network", network, NETWORKS), find_sessions(sessions)
    image_size, tested = require_labels(found), held_out(found, hold_out)
    if not (learned := [session for session in found if session not in tested]):
        raise AdaposeError("Every session is held out, which leaves none to learn from. Hold out fewer.")
    workspace = Workspace(out, overwrite=overwrite)
    spec = front_end_for(found, network_type.feature_set, network_type.context_steps)

    with joined_cluster(device) as cluster, ExitStack() as stack:
        with cluster.one_for_each_machine_first():
            folder = stack.enter_context(workspace.open(is_leader=cluster.is_leader))
            data = stack.enter_context(extracted(found, spec, folder))
        split = by_sessions(data, tested) if tested else by_last_tenth(data)
        labelled_steps = int(split.training.has_pose.sum())
        if labelled_steps and labelled_steps == split.training.has_label.sum():
            log.warning("No label shows an empty room, so this model will always draw somebody.")
        updates = network_type.recipe.updates("train", labelled_steps, epochs, updates)
        settings = {"seed": seed, "updates": updates}
        job = Job("Training", folder / digest(found, spec, network, hold_out, settings), seed, updates, cluster)
        fitted = fit(network_type, spec.shape, split.training, job)
        if cluster.is_leader:
            held_back = fitted.model.test_frames(split, cluster.device)
            if not tested:  # those are for `evaluate`, so nothing may be fitted to them
                fitted.model.fit_radii(held_back, _SAME_PEOPLE_WIDENING)
            run = Run(
                command="train",
                settings=settings,
                sessions=sessions_used(learned),
                labelled_steps=labelled_steps,
                held_back_from=", ".join(hold_out) or "the last tenth of each session",
                held_back=fitted.model.compare(held_back),
            )
            card = ModelCard(
                network=network, front_end=spec, image_size=image_size, mean_pose=fitted.model.mean_pose, history=[run]
            )
            workspace.save(card, fitted, job)
    return workspace.finish(fitted)
