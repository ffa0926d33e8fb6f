"""What every network provides: the paper's extractor E, its regression layers R, and a supervised loss."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from torch import Tensor, nn

from adapose.packets import CsiShape
from adapose.skeleton import JOINT_COUNT
from adapose.trainer.data.clips import Clips
from adapose.trainer.networks.recipes import Recipe


class Estimate(NamedTuple):
    """Each is [clips, steps, ...], for the steps that had a whole context."""

    pose: Tensor
    presence_logit: Tensor
    output: Tensor
    """What the pose was read from, where that is more than the pose."""


class Network(nn.Module, ABC):
    feature_set: ClassVar[str]
    context_steps: ClassVar[int]
    recipe: ClassVar[Recipe]
    embedding_channels: ClassVar[int]
    trains_on_one_thread: ClassVar[bool] = True
    """Small operations gain little from more. If another program holds a core, each of them waits for it."""

    head: nn.Module
    """From an embedding to an `Estimate`."""
    fingerprint_size = 0
    """How many of the features, from the first, belong to one room and mean nothing in another."""

    def __init__(self, shape: CsiShape) -> None:
        super().__init__()
        self.spread = nn.Linear(self.embedding_channels, JOINT_COUNT)

    @abstractmethod
    def extract(self, features: Tensor) -> Tensor:
        """The paper's f, as [clips, steps, channels, ...].

        Takes standardised [clips, steps, features], NaN where unknown. The first `context_steps - 1` are context only.
        """

    @abstractmethod
    def loss(self, estimate: Estimate, clips: Clips) -> Tensor:
        """Of the order of one joint's squared error in torsos, so that a method's weights suit every network."""

    def log_spread(self, embedding: Tensor) -> Tensor:
        """Of each joint's error in torsos, [clips, steps, 17]. Learning it does not disturb the poses."""
        pooled = embedding.detach().unsqueeze(-1).flatten(3).mean(dim=3)
        log_spread: Tensor = self.spread(pooled)
        return log_spread.clamp(-5, 2)

    def hidden_weights(self) -> list[Tensor]:
        """The matrices that a recipe may treat apart."""
        return []

    def forget_fingerprint(self) -> None:
        """Called on moving to another room."""

    def forward(self, features: Tensor) -> Estimate:
        estimate: Estimate = self.head(self.extract(features))
        return estimate
