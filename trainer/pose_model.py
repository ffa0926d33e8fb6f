"""A network with the scalings of the rooms that it knows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from adapose.model.card import RoomCard
from adapose.model.predictor import REGION_SHARE
from adapose.trainer.data.scaling import Room, strangeness
from adapose.trainer.networks import Network
from adapose.trainer.scoring.metrics import radii_missed_by
from adapose.trainer.scoring.results import Frames, joined

# The radius of a joint's region over its learned spread, until held-back labels say better.
RADIUS_PER_SPREAD, RADIUS_PER_SPREAD_UNLABELLED = 5.0, 7.5

Outputs = tuple[Tensor, Tensor, Tensor, Tensor]


class PoseModel(nn.Module):
    """The front end's features [steps, features] in; poses and their radii in pixels, presence and strangeness out.

    With several rooms, each pose comes from the room whose fingerprint fits its context best. Poses are in that
    room's view, at the picture size of the first.
    """

    def __init__(self, network: Network, rooms: Sequence[Room]) -> None:
        super().__init__()
        self.network, self.rooms = network, list(rooms)
        self.radius_per_spread = RADIUS_PER_SPREAD

    def forward(self, features: Tensor) -> Outputs:
        outputs, misfit = self._in_room(features, self.rooms[0])
        for room in self.rooms[1:]:
            others, other_misfit = self._in_room(features, room)
            is_better = other_misfit < misfit
            misfit = torch.minimum(misfit, other_misfit)
            outputs = (
                torch.where(is_better[:, None, None], others[0], outputs[0]),
                torch.where(is_better[:, None], others[1], outputs[1]),
                torch.where(is_better, others[2], outputs[2]),
                torch.where(is_better, others[3], outputs[3]),
            )
        return outputs

    def only_in(self, room: Room) -> "PoseModel":
        """The same network for one room, which need not be among those that it serves."""
        model = PoseModel(self.network, [room])
        model.radius_per_spread = self.radius_per_spread
        return model

    @property
    def room_cards(self) -> list[RoomCard]:
        return [RoomCard(image_size=room.image_size, mean_pose=room.mean_pose) for room in self.rooms]

    def card_fields(self) -> dict[str, Any]:
        """What the model's card says of its rooms."""
        first, *others = self.room_cards
        return dict(first) | {"other_rooms": others}

    def fit_radii(self, held_back: Sequence[Frames], widening: float) -> None:
        """Scale all radii by one factor, so that the promised share of these held-back joints lies inside.

        `widening` allows for how much easier they are than another person on another day.
        """
        ratios = radii_missed_by(*(joined(held_back, name) for name in ("predicted", "labels", "radii")))
        if np.isfinite(ratios).any():
            self.radius_per_spread *= float(widening * np.nanquantile(ratios, REGION_SHARE))

    def _in_room(self, features: Tensor, room: Room) -> tuple[Outputs, Tensor]:
        """The outputs if this is the room, and for each pose how badly the room fits the steps of its context."""
        context, size = self.network.context_steps, self.network.fingerprint_size
        standardised = room.inputs.standardise(features)
        embedding = self.network.extract(room.inputs.coded(standardised)[None])
        estimate = self.network.head(embedding)
        zoom = torch.tensor(np.divide(self.rooms[0].image_size, room.image_size), dtype=torch.float32)
        spread_px = self.network.log_spread(embedding)[0].cpu().exp() * room.view.torso_px * zoom[1]
        each_step = strangeness(standardised, size).cpu()
        outputs = (
            room.view.in_pixels(estimate.pose[0].cpu()) * zoom,
            spread_px * self.radius_per_spread,
            estimate.presence_logit[0].cpu().sigmoid(),
            each_step[context - 1 :],
        )
        return outputs, nn.functional.avg_pool1d(each_step.nan_to_num().log1p()[None, None], context, stride=1)[0, 0]
