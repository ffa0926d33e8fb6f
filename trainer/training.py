"""`train`: a model from labelled sessions."""

import logging
from contextlib import ExitStack
from pathlib import Path

from adapose.arguments import Paths, Texts, as_list
from adapose.errors import AdaposeError, choose
from adapose.model import Model, ModelCard
from adapose.model.card import HELD_BACK_LABELS, Run
from adapose.session import find_sessions
from adapose.trainer.data.extraction import digest, extracted, front_end_for, require_labels
from adapose.trainer.data.label_match import label_match
from adapose.trainer.data.splits import by_scattered_blocks, by_sessions
from adapose.trainer.fitting import fit
from adapose.trainer.held_back import checked_frames, held_back_frames
from adapose.trainer.loop.cluster import joined_cluster, threads_for
from adapose.trainer.loop.optimise import Job
from adapose.trainer.networks import NETWORKS
from adapose.trainer.scoring.results import compare_frames
from adapose.trainer.studies import held_out
from adapose.trainer.training_data import TrainingData
from adapose.trainer.workspace import Workspace, sessions_used

log = logging.getLogger(__name__)


def train(
    sessions: Paths,
    out: Path | str,
    *,
    network: str = "compact",
    hold_out: Texts = (),
    check: bool = True,
    seed: int = 0,
    epochs: float | None = None,
    updates: int | None = None,
    device: str = "auto",
    overwrite: bool = False,
) -> Model:
    """Train a model, and score it on labels that it has not learned from.

    Those are the sessions that `hold_out` names, such as "person=S05". Without any, some labels are held back until
    the model has been checked on them, and are then learned too. With `check` off nothing is held back, and the result
    may replace a model whatever its scores.

    The network's recipe says how long to train, unless `epochs` or `updates` does.
    """
    network_type, found, hold_out = choose("network", network, NETWORKS), find_sessions(sessions), as_list(hold_out)
    require_labels(found)
    tested = held_out(found, hold_out)
    workspace = Workspace(out, overwrite=overwrite, check=check)
    spec = front_end_for(found, network_type.feature_set, network_type.context_steps)

    with joined_cluster(device) as cluster, threads_for(network_type), ExitStack() as stack:
        with cluster.one_for_each_machine_first():
            folder = stack.enter_context(workspace.open(is_leader=cluster.is_leader))
            held_out_split = by_sessions(stack.enter_context(extracted(found, spec, folder)), tested)
        data = held_out_split.training
        if not data.is_measured.any():
            raise AdaposeError("Every session is held out, which leaves none to learn from. Hold out fewer.")
        blocks = by_scattered_blocks(data) if check and not tested else None
        match = label_match(data, spec)
        workspace.refuse_if_hopeless(match, can_be_scored=bool(tested or blocks))
        labelled_steps = int(data.has_pose.sum())
        if labelled_steps and labelled_steps == data.has_label.sum():
            log.warning("No label shows an empty room, so this model will always draw somebody.")
        updates = network_type.recipe.updates("train", labelled_steps, epochs, updates)
        settings = {"check": check, "seed": seed, "updates": updates}
        job = Job("Training", folder / digest(found, spec, network, hold_out, settings), seed, updates, cluster)
        fitted = fit(network_type, spec.shape, data, job, blocks.training if blocks else None)
        if cluster.is_leader:
            if blocks and fitted.checked:
                scores = compare_frames(checked_frames(fitted, blocks, cluster.device))
            else:  # held-out sessions are for `evaluate`, so nothing may be fitted to them
                scores = compare_frames(held_back_frames(fitted.model, held_out_split, cluster.device))
            run = Run(
                command="train",
                settings=settings,
                sessions=sessions_used(data),
                labelled_steps=labelled_steps,
                held_back_from=", ".join(hold_out) or HELD_BACK_LABELS,
                held_back=scores,
                label_match=match,
                has_landmarks=True,
            )
            card = ModelCard(network=network, front_end=spec, **fitted.model.card_fields(), history=[run])
            workspace.save(card, fitted, TrainingData().including(data), job)
    return workspace.finish()
