"""Learning invariant representations and risks (LIRR): DANN, and a head that gains nothing from knowing the room."""

import copy
from collections.abc import Mapping

import torch
from torch import Tensor

from adapose.trainer.methods.base import Batch, Labelled
from adapose.trainer.methods.dann import Dann
from adapose.trainer.networks import Network


class Lirr(Dann):
    defaults = {"adversarial_weight": 0.1, "risk_weight": 0.1}  # as in its authors' code
    needs_target_labels = True

    def __init__(self, network: Network, settings: Mapping[str, float] = {}) -> None:
        super().__init__(network, settings)
        self.informed_head = copy.deepcopy(network.head)
        # An offset on each channel does what an input channel that names the room would, and fits any head.
        self.room_offset = torch.nn.Parameter(torch.zeros(network.embedding_channels))

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        terms = super().forward(batch)
        shared, informed = terms["regression"] / 2, self.regression(self._informed(*batch.labelled)) / 2
        return terms | {"regression": shared, "risk": self.settings["risk_weight"] * (shared - informed).abs()}

    def _informed(self, source: Labelled, target: Labelled) -> list[Labelled]:
        told = (target.embedding.movedim(2, -1) + self.room_offset).movedim(-1, 2)
        estimate = self.informed_head(torch.cat([source.embedding, told]))
        halves = zip(*(part.chunk(2) for part in estimate), strict=True)
        return [
            room._replace(estimate=estimate._make(half)) for room, half in zip((source, target), halves, strict=True)
        ]
