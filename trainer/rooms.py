"""The input scaling and the camera view that each set-up of sessions gets, in training and in adaptation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from adapose.arrays import Floats
from adapose.trainer.data.dataset import Dataset
from adapose.trainer.data.scaling import OTHER_ROOM_STRANGENESS, Domain, InputScaling, Room, View
from adapose.trainer.data.setups import Setup, find_setups, median_strangeness, sampled_rows
from adapose.trainer.pose_model import PoseModel
from adapose.trainer.scoring.metrics import mean_pose

_VIEW_STEPS = 300
# A model's own error and another person's size explain differences up to these. Larger ones show another camera view.
_SAME_VIEW_SHIFT_TORSOS, _SAME_VIEW_ZOOM = 0.3, 1.25


class Target(NamedTuple):
    """The data that a model is adapted to."""

    domain: Domain
    served_rooms: list[Room]
    """Those that the adapted model will have."""
    is_known: bool
    """Whether the model knows all of its rooms. If not, it drops the fingerprints that it has learned."""
    has_new_view: bool
    """Whether any of its labels are from a camera view that the model does not know."""


def new_rooms(setups: Sequence[Setup], fingerprint_size: int, like: Room | None = None) -> list[Room]:
    """A room for each set-up, fitted to its data. One without poses takes the view of the first, or else of `like`."""
    rooms: list[Room] = []
    for number, setup in enumerate(setups):
        inputs = InputScaling.fit(setup.data, fingerprint_size).with_room_code(number)
        if like:  # the network knows nothing of a feature that never varied in training
            inputs = replace(inputs, gain=inputs.gain * (like.inputs.gain > 0))
        if setup.image_size and setup.data.has_pose.any():
            poses = setup.data.sampled_poses()
            rooms.append(Room(inputs, View.fit(poses), setup.image_size, mean_pose(poses)))
        else:
            model_for_view = rooms[0] if rooms else like
            assert model_for_view, "training has poses, and the set-up with the most comes first"
            rooms.append(replace(model_for_view, inputs=inputs))
    return rooms


def as_target(model: PoseModel, data: Dataset) -> Target:
    """Without labels the model keeps drawing in the old camera's view."""
    fingerprint_size = model.network.fingerprint_size
    setups = find_setups(data, fingerprint_size)
    known = [_known_room(model, setup) for setup in setups]
    has_new_view = True
    if is_known := all(known):
        rooms = [_with_view_of(setup, room, model) for setup, room in zip(setups, known, strict=True) if room]
        # Where two set-ups are in one known room, it is served in the view of the more labelled.
        served = [room for number, room in enumerate(rooms) if known.index(known[number]) == number]
        served += [room for room in model.rooms if room not in known]
        has_new_view = not all(old and new.view is old.view for new, old in zip(rooms, known, strict=True))
    else:
        rooms = new_rooms(setups, fingerprint_size, like=model.rooms[0])
        served = [room for room, setup in zip(rooms, setups, strict=True) if setup.is_served]
    return Target(Domain.of(data, rooms, [setup.data for setup in setups]), served, is_known, has_new_view)


def as_source(model: PoseModel, data: Dataset) -> Domain:
    """Sessions in place of the model's sample. Those of a room that it does not know teach by their motion alone."""
    fingerprint_size = model.network.fingerprint_size
    setups = find_setups(data.require_poses(), fingerprint_size)
    rooms = []
    for setup, fitted in zip(setups, new_rooms(setups, fingerprint_size, like=model.rooms[0]), strict=True):
        if known := _known_room(model, setup):
            rooms.append(_with_view_of(setup, known, model))
        else:
            rooms.append(replace(fitted, inputs=fitted.inputs.without_fingerprint(fingerprint_size)))
    return Domain.of(data, rooms, [setup.data for setup in setups])


def _known_room(model: PoseModel, setup: Setup) -> Room | None:
    """The model's room whose fingerprint is nearest to the set-up's, if it is near enough to be the same."""
    rows = sampled_rows(setup.data)
    distances = [median_strangeness(room.inputs, rows) for room in model.rooms]
    return model.rooms[np.argmin(distances)] if min(distances) <= OTHER_ROOM_STRANGENESS else None


def _with_view_of(setup: Setup, room: Room, model: PoseModel) -> Room:
    """A known room, as the set-up's camera sees it. If that is the room's own view, a short clip must not move it."""
    if not (setup.image_size and setup.data.has_pose.any()):
        return room
    poses = setup.data.sampled_poses()
    labels = View.fit(poses)
    if not model.network.fingerprint_size:  # it may not know the room after all
        return Room(room.inputs, labels, setup.image_size, mean_pose(poses))
    # The mean of a short clip need not be the middle of the room, so the model's poses are laid onto the labels.
    own = View.fit(_estimated_poses(model, room.inputs, setup.data))
    torso_px = labels.torso_px / own.torso_px.clamp(0.5, 2)
    is_same_size = 1 / _SAME_VIEW_ZOOM < torso_px / room.view.torso_px < _SAME_VIEW_ZOOM
    is_same_place = (room.view.in_torsos(labels.origin_px) - own.origin_px).norm() < _SAME_VIEW_SHIFT_TORSOS
    if setup.image_size == room.image_size and is_same_size and is_same_place:
        return room
    view = View(labels.origin_px - own.origin_px * torso_px, torso_px)
    return Room(room.inputs, view, setup.image_size, mean_pose(poses))


@torch.no_grad()
def _estimated_poses(model: PoseModel, inputs: InputScaling, data: Dataset) -> Floats:
    """The network's poses, in torsos, for some of the labelled steps."""
    labelled, context = np.flatnonzero(data.has_pose), model.network.context_steps
    rows = data.read((labelled[:: len(labelled) // _VIEW_STEPS + 1] + 1 - context).tolist(), context)
    poses: Floats = model.network.eval()(inputs.for_network(torch.tensor(rows["features"]))).pose[:, 0].numpy()
    return poses
