"""What every adaptation method provides."""

import math
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from torch import Tensor, nn

from adapose.errors import AdaposeError
from adapose.trainer.data.clips import Clips
from adapose.trainer.networks import Estimate, Network
from adapose.trainer.networks.recipes import Recipe


class Samples(NamedTuple):
    """Steps from one room as they pass through the network: the paper's x, f and y-hat, each [samples, ...]."""

    inputs: Tensor
    embeddings: Tensor
    poses: Tensor


class Labelled(NamedTuple):
    clips: Clips
    embedding: Tensor
    estimate: Estimate


class Batch(NamedTuple):
    labelled: list[Labelled]
    """From the source; and from the target, if it has labels."""
    samples: list[Samples]
    """From the source and the target; none unless the method `compares_rooms`."""
    progress: float
    """From 0 to 1 over the run."""


class Method(nn.Module):
    """Plain fine-tuning: the regression in both rooms (equation 4). The others add a loss that compares the rooms."""

    defaults: ClassVar[dict[str, float]] = {}
    compares_rooms = False
    needs_target_labels = True

    def __init__(self, network: Network, settings: Mapping[str, float] = {}) -> None:
        super().__init__()
        self.settings, self._regression_loss = self.settings_for(network.recipe, settings), network.loss

    @classmethod
    def settings_for(cls, recipe: Recipe, chosen: Mapping[str, float], *, has_labels: bool = True) -> dict[str, float]:
        """All of them: what was chosen, or else what suits the network, or else the paper's."""
        for name, value in chosen.items():
            if name not in cls.defaults:
                raise AdaposeError(f"This method has no setting {name}. It has: {', '.join(cls.defaults) or 'none'}.")
            if not 0 <= value < math.inf:
                raise AdaposeError(f"The setting {name} is {value}. Give a number of 0 or more.")
        preferred = {**recipe.method_settings, **({} if has_labels else recipe.unlabelled_method_settings), **chosen}
        return {name: preferred.get(name, value) for name, value in cls.defaults.items()}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The terms of the loss, by name."""
        terms = {"regression": self.regression(batch.labelled)}
        return terms | self.compare(batch.samples[0], batch.samples[1], batch.progress) if batch.samples else terms

    def regression(self, rooms: list[Labelled]) -> Tensor:
        first, *others = (self._regression_loss(room.estimate, room.clips) for room in rooms)
        return sum(others, first)

    def compare(self, source: Samples, target: Samples, progress: float) -> dict[str, Tensor]:
        return {}
