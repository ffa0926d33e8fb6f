"""Training and adaptation, from data sets to a model in memory. `train`, `adapt` and `reproduce` all come here."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from adapose.packets import CsiShape
from adapose.trainer.data.dataset import Dataset
from adapose.trainer.data.scaling import InputScaling, Room, View, strangeness
from adapose.trainer.loop.objective import Objective
from adapose.trainer.loop.optimise import Divergence, Job, optimise
from adapose.trainer.methods import Method
from adapose.trainer.networks import Network
from adapose.trainer.pose_model import RADIUS_PER_SPREAD, RADIUS_PER_SPREAD_UNLABELLED, PoseModel
from adapose.trainer.scoring.metrics import mean_pose

_VIEW_STEPS = 300
_NEW_ROOM_STRANGENESS = 0.5  # where the network starts to distrust a fingerprint


class Fitted(NamedTuple):
    model: PoseModel
    source: Room
    divergence: Divergence | None


def fit(network_type: type[Network], shape: CsiShape, data: Dataset, job: Job) -> Fitted:
    poses = data.require_poses().sampled_poses()
    torch.manual_seed(job.seed)
    network = network_type(shape)
    room = Room(data, InputScaling.fit(data, network.fingerprint_size), View.fit(poses))
    divergence = optimise(Objective(network, Method(network), room, None, job.cluster, job.seed), job)
    model = PoseModel(network, room.inputs, room.view, mean_pose(poses))
    return Fitted(model, room, divergence)


def as_source(model: PoseModel, data: Dataset) -> Room:
    """Sessions in place of the model's sample. Those of a room that it has left teach by their motion alone."""
    if not _is_new_room(model, data.require_poses()):
        return Room(data, model.inputs, model.view)
    size = model.network.fingerprint_size
    return Room(data, InputScaling.fit(data, size).without_fingerprint(size), View.fit(data.sampled_poses()))


def fit_to_room(
    trained: PoseModel, source: Room, data: Dataset, method_type: type[Method], settings: Mapping[str, float], job: Job
) -> Fitted:
    """Leaves `trained` as it is. Without labels the new model keeps drawing in the old camera's view."""
    model, fingerprint_size = copy.deepcopy(trained), trained.network.fingerprint_size
    if is_new_room := _is_new_room(trained, data):
        inputs = InputScaling.fit(data, fingerprint_size)
        model.inputs = replace(inputs, gain=inputs.gain * (trained.inputs.gain > 0))
        model.network.forget_fingerprint()
        source = source._replace(inputs=source.inputs.without_fingerprint(fingerprint_size))
    if data.has_pose.any():
        poses = data.sampled_poses()
        view = View.fit(poses)
        model.view = _view_that_agrees(model, data, view) if fingerprint_size and not is_new_room else view
        model.mean_pose, model.radius_per_spread = mean_pose(poses), RADIUS_PER_SPREAD
    elif is_new_room:
        model.radius_per_spread = RADIUS_PER_SPREAD_UNLABELLED
    torch.manual_seed(job.seed)
    method = method_type(model.network, settings)
    target = Room(data, model.inputs, model.view)
    objective = Objective(model.network, method, source, target, job.cluster, job.seed)
    return Fitted(model, source, optimise(objective, job))


def _is_new_room(model: PoseModel, data: Dataset) -> bool:
    """More of the same room must not cost the model what it knows of it."""
    if not model.network.fingerprint_size:
        return False
    pieces = (model.inputs.standardise(torch.tensor(rows["features"])) for rows in data.chunks(data.is_measured))
    each_step = torch.cat([strangeness(piece, model.network.fingerprint_size) for piece in pieces])
    return bool(each_step.median() > _NEW_ROOM_STRANGENESS)


@torch.no_grad()
def _view_that_agrees(model: PoseModel, data: Dataset, labels: View) -> View:
    """Lays the model's poses onto the labels. The mean of a short clip need not be the middle of the room."""
    labelled, context = np.flatnonzero(data.has_pose), model.network.context_steps
    rows = data.read((labelled[:: len(labelled) // _VIEW_STEPS + 1] + 1 - context).tolist(), context)
    estimate = model.network.eval()(model.inputs.standardise(torch.tensor(rows["features"])))
    own = View.fit(estimate.pose[:, 0].numpy())
    torso_px = labels.torso_px / own.torso_px.clamp(0.5, 2)
    return View(labels.origin_px - own.origin_px * torso_px, torso_px)
