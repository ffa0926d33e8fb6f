"""`adapt`: a model for a new room, from a trained one and that room's sessions."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from adapose.errors import AdaposeError, choose
from adapose.model import Model
from adapose.model.card import Run
from adapose.session import find_sessions
from adapose.trainer.checkpoint import PoseModel, load_model, new_model_folder, save_model
from adapose.trainer.clips import Clips, ClipSampler
from adapose.trainer.losses import regression_loss
from adapose.trainer.methods import METHODS, Samples
from adapose.trainer.metrics import mean_pose
from adapose.trainer.networks import Estimate
from adapose.trainer.optimise import optimise
from adapose.trainer.scaling import InputScaling, View, standardise
from adapose.trainer.series import Series, load_series, shared_image_size, slowest_rate_hz
from adapose.trainer.training import sessions_used

CLIPS_PER_BATCH = 12
LEARNING_RATE = 2e-3
UPDATES = 500
_SAMPLE_EVERY_STEPS = 8  # neighbouring steps are near copies, and add nothing to a distribution

log = logging.getLogger(__name__)


def adapt(
    model: Path | str,
    sessions: Iterable[Path | str],
    out: Path | str,
    *,
    method: str = "adapose",
    seed: int = 0,
    updates: int = UPDATES,
    overwrite: bool = False,
) -> Model:
    """Minimise the paper's equation 8. The sessions may have many labels, a few or none."""
    opened, found, alignment = Model(model), find_sessions(sessions), choose("method", method, METHODS)()
    card, context_steps = opened.card, opened.card.front_end.context_steps
    image_size = shared_image_size(found)
    with new_model_folder(Path(out), overwrite) as folder:
        trained, source = load_model(opened)
        spec = card.front_end.model_copy(update={"packet_rate_hz": slowest_rate_hz(found)})
        series = Series.join(load_series(found, spec))
        inputs = InputScaling.fit(series)
        inputs = replace(inputs, gain=inputs.gain * (trained.inputs.gain > 0))
        view = trained.view
        has_labels = bool(series.has_pose.any())
        if has_labels:
            view = View.fit(series)
            card = card.model_copy(update={"image_size": image_size, "mean_pose": mean_pose(series.keypoints)})
        elif method == "finetune":
            raise AdaposeError("Fine-tuning needs labels, and these sessions have none. Run `adapose label` first.")
        else:
            log.warning("These sessions have no labelled poses, so expect little gain. A few labels help a lot.")

        torch.manual_seed(seed)
        rng, network, target = np.random.default_rng(seed), trained.network, standardise(series, inputs, view)
        source_clips = ClipSampler(source, np.isfinite(source.presence), context_steps, rng)
        target_clips = ClipSampler(target, target.is_measured, context_steps, rng)
        labelled_clips = ClipSampler(target, np.isfinite(target.presence), context_steps, rng)

        def run(sampler: ClipSampler) -> tuple[Estimate, Clips]:
            clips = sampler.draw(CLIPS_PER_BATCH)
            return network(clips.features), clips

        def next_loss() -> torch.Tensor:
            from_source, from_target = run(source_clips), run(target_clips)
            loss = regression_loss(*from_source) + alignment.loss(_samples(*from_source), _samples(*from_target))
            return loss + regression_loss(*run(labelled_clips)) if has_labels else loss

        optimise(network, next_loss, updates, LEARNING_RATE, "Adapting")

        this_run = Run(
            command="adapt",
            settings={"method": method, "seed": seed, "updates": updates},
            sessions=sessions_used(found),
            labelled_steps=int(series.has_pose.sum()),
        )
        changes = {"history": [*card.history, this_run], "front_end": spec}
        save_model(folder, card.model_copy(update=changes), PoseModel(network, inputs, view), source)
    return Model(out)


def _samples(estimate: Estimate, clips: Clips) -> Samples:
    inputs = clips.features[:, -clips.is_measured.shape[1] :].nan_to_num()
    stages = inputs, estimate.embedding, estimate.pose
    return Samples(*(values[clips.is_measured][::_SAMPLE_EVERY_STEPS].flatten(1) for values in stages))
