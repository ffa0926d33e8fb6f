"""Training and adaptation, from data sets to a model in memory. `train`, `adapt` and `reproduce` all come here."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import torch

from adapose.packets import CsiShape
from adapose.trainer.data.dataset import Dataset
from adapose.trainer.data.scaling import Domain
from adapose.trainer.data.setups import find_setups
from adapose.trainer.loop.objective import Objective
from adapose.trainer.loop.optimise import Divergence, Job, optimise
from adapose.trainer.methods import Method
from adapose.trainer.networks import Network
from adapose.trainer.pose_model import RADIUS_PER_SPREAD, RADIUS_PER_SPREAD_UNLABELLED, PoseModel
from adapose.trainer.rooms import Target, new_rooms


class Fitted(NamedTuple):
    model: PoseModel
    domains: list[Domain]
    """What it learned from: the source, and after adaptation also the target."""
    checked: PoseModel | None
    """The model as it was just before it began to learn the held-back labels. None if there were none."""
    divergence: Divergence | None


def fit(
    network_type: type[Network], shape: CsiShape, data: Dataset, job: Job, until_check: Dataset | None = None
) -> Fitted:
    """Train a new network. For most of the run it learns only `until_check`, if that is given."""
    torch.manual_seed(job.seed)
    network = network_type(shape)
    setups = find_setups(data.require_poses(), network.fingerprint_size)
    rooms = new_rooms(setups, network.fingerprint_size)
    model = PoseModel(network, [room for room, setup in zip(rooms, setups, strict=True) if setup.is_served])
    return _optimised(
        model, Method(network), [Domain.of(data, rooms, [each.data for each in setups])], job, until_check
    )


def fit_to_room(
    trained: PoseModel,
    source: Domain,
    target: Target,
    method_type: type[Method],
    settings: Mapping[str, float],
    job: Job,
    until_check: Dataset | None = None,
) -> Fitted:
    """Adapt a copy of `trained` to the target. For most of the run it learns only `until_check`, if that is given."""
    model = PoseModel(copy.deepcopy(trained.network), target.served_rooms)
    model.radius_per_spread = trained.radius_per_spread
    if not target.is_known:
        model.network.forget_fingerprint()
        size = model.network.fingerprint_size
        motion_only = [replace(room, inputs=room.inputs.without_fingerprint(size)) for room in source.rooms]
        source = replace(source, rooms=motion_only)
        model.radius_per_spread = (
            RADIUS_PER_SPREAD if target.domain.data.has_pose.any() else RADIUS_PER_SPREAD_UNLABELLED
        )
    torch.manual_seed(job.seed)
    return _optimised(model, method_type(model.network, settings), [source, target.domain], job, until_check)


def _optimised(
    model: PoseModel, method: Method, domains: list[Domain], job: Job, until_check: Dataset | None
) -> Fitted:
    objective = Objective(model.network, method, domains, job.cluster, job.seed)
    if until_check:
        objective.hold_back(until_check, job.updates)
    weights_at_check, divergence = optimise(objective, job)
    checked = None
    if weights_at_check:
        checked = PoseModel(copy.deepcopy(model.network), model.rooms)
        checked.network.load_state_dict(weights_at_check)
    return Fitted(model, domains, checked, divergence)
