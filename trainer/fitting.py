"""Training and adaptation, from data sets to a model in memory. `train`, `adapt` and `reproduce` all come here."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import torch

from adapose.packets import CsiShape
from adapose.trainer.data.dataset import Dataset
from adapose.trainer.data.scaling import InputScaling, Room, View
from adapose.trainer.loop.objective import Objective
from adapose.trainer.loop.optimise import Divergence, Job, optimise
from adapose.trainer.methods import Method
from adapose.trainer.networks import Network
from adapose.trainer.pose_model import PoseModel
from adapose.trainer.scoring.metrics import mean_pose


class Fitted(NamedTuple):
    model: PoseModel
    source: Room
    divergence: Divergence | None


def fit(network_type: type[Network], shape: CsiShape, data: Dataset, job: Job) -> Fitted:
    poses = data.require_poses().sampled_poses()
    source = Room(data, InputScaling.fit(data), View.fit(poses))
    torch.manual_seed(job.seed)
    network = network_type(shape)
    divergence = optimise(Objective(network, Method(network), source, None, job.cluster, job.seed), job)
    return Fitted(PoseModel(network, source.inputs, source.view, mean_pose(poses)), source, divergence)


def fit_to_room(
    trained: PoseModel, source: Room, data: Dataset, method_type: type[Method], settings: Mapping[str, float], job: Job
) -> Fitted:
    """Leaves `trained` as it is. Without labels the new model keeps drawing in the old camera's view."""
    model = copy.deepcopy(trained)
    if model.network.recipe.standardises_each_room:
        inputs = InputScaling.fit(data)
        model.inputs = replace(inputs, gain=inputs.gain * (trained.inputs.gain > 0))
    if data.has_pose.any():
        poses = data.sampled_poses()
        model.view, model.mean_pose = View.fit(poses), mean_pose(poses)
    torch.manual_seed(job.seed)
    method, target = method_type(model.network, settings), Room(data, model.inputs, model.view)
    return Fitted(model, source, optimise(Objective(model.network, method, source, target, job.cluster, job.seed), job))
