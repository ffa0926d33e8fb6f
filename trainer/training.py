"""`train`: a model from labelled sessions."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch

from adapose.arrays import Bools
from adapose.errors import AdaposeError, choose
from adapose.model import Model, ModelCard
from adapose.model.card import Comparison, Run, SessionUsed
from adapose.model.predictor import without_ghosts
from adapose.session import Session, find_sessions
from adapose.trainer.checkpoint import PoseModel, new_model_folder, sample_source, save_model
from adapose.trainer.clips import ClipSampler
from adapose.trainer.losses import regression_loss
from adapose.trainer.metrics import compare, mean_pose
from adapose.trainer.networks import NETWORKS
from adapose.trainer.optimise import optimise
from adapose.trainer.scaling import InputScaling, View, standardise
from adapose.trainer.series import Series, front_end_for, load_series, shared_image_size

CLIPS_PER_BATCH = 24
LEARNING_RATE = 4e-3
MIN_UPDATES, MAX_UPDATES, STEPS_PER_UPDATE = 300, 6000, 10
HELD_BACK_SHARE = 0.1
_MIN_HELD_BACK_STEPS = 62  # two seconds


def train(
    sessions: Iterable[Path | str],
    out: Path | str,
    *,
    network: str = "compact",
    seed: int = 0,
    updates: int | None = None,
    overwrite: bool = False,
) -> Model:
    """Train on all but the last tenth of each session's labels, and score on that.

    By default the number of `updates` grows with the amount of data.
    """
    network_type, found = choose("network", network, NETWORKS), find_sessions(sessions)
    image_size = shared_image_size(found)
    unlabelled = [session.path for session in found if not session.labels_path.exists()]
    if unlabelled or image_size is None:
        raise AdaposeError(f"{unlabelled[0]} has no labels. Run `adapose label` on it, or leave it out.")

    with new_model_folder(Path(out), overwrite) as folder:
        spec = front_end_for(found, network_type.feature_set, network_type.context_steps)
        parts = load_series(found, spec)
        is_for_training, is_held_back = map(
            np.concatenate, zip(*(_split(part, spec.context_steps) for part in parts), strict=True)
        )
        everything = Series.join(parts)
        series = everything.labelled_only_at(is_for_training)
        if not series.has_pose.any():
            raise AdaposeError("No labelled frame shows a person while there is CSI. Check the camera's view.")

        torch.manual_seed(seed)
        rng = np.random.default_rng(seed)
        inputs, view = InputScaling.fit(series[is_for_training]), View.fit(series)
        model = PoseModel(network_type(spec.feature_set().groups), inputs, view)
        scaled = standardise(series, inputs, view)
        sampler = ClipSampler(scaled, np.isfinite(scaled.presence), spec.context_steps, rng)
        updates = updates or int(np.clip(series.has_pose.sum() // STEPS_PER_UPDATE, MIN_UPDATES, MAX_UPDATES))

        def next_loss() -> torch.Tensor:
            clips = sampler.draw(CLIPS_PER_BATCH)
            return regression_loss(model.network(clips.features), clips)

        optimise(model.network, next_loss, updates, LEARNING_RATE, "Training")

        constant_pose = mean_pose(series.keypoints)
        run = Run(
            command="train",
            settings={"seed": seed, "updates": updates},
            sessions=sessions_used(found),
            labelled_steps=int(series.has_pose.sum()),
            held_back=_score(model, everything.labelled_only_at(is_held_back), constant_pose),
        )
        card = ModelCard(
            network=network,
            front_end=spec,
            image_size=image_size,
            mean_pose=constant_pose,
            history=[run],
        )
        save_model(folder, card, model, sample_source(scaled, spec.context_steps, rng))
    return Model(out)


def sessions_used(sessions: Sequence[Session]) -> list[SessionUsed]:
    return [
        SessionUsed(
            fingerprint=session.fingerprint, name=session.path.resolve().name, is_simulated=session.is_simulated
        )
        for session in sessions
    ]


def _split(series: Series, gap_steps: int) -> tuple[Bools, Bools]:
    """Which steps are for training, and which are held back. The gap keeps their contexts from overlapping."""
    steps, labelled = np.arange(len(series)), np.flatnonzero(series.has_pose)
    held_back_count = int(len(labelled) * HELD_BACK_SHARE)
    if held_back_count < _MIN_HELD_BACK_STEPS:
        return steps >= 0, steps < 0
    return steps < labelled[-held_back_count] - gap_steps, steps >= labelled[-held_back_count]


def _score(model: PoseModel, series: Series, constant_pose: list[tuple[float, float]]) -> Comparison | None:
    if not series.has_pose.any():
        return None
    with torch.no_grad():
        keypoints, presence = (tensor.numpy() for tensor in model(torch.from_numpy(series.features)))
    return compare(without_ghosts(keypoints, presence), series.keypoints[-len(keypoints) :], np.array(constant_pose))
