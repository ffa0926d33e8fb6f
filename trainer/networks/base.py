"""What every network provides: the paper's extractor E, its regression layers R, and a supervised loss."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from torch import Tensor, nn

from adapose.packets import CsiShape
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

    embedding_channels: int
    head: nn.Module
    """From an embedding to an `Estimate`."""

    def __init__(self, shape: CsiShape) -> None:
        super().__init__()

    @abstractmethod
    def extract(self, features: Tensor) -> Tensor:
        """The paper's f, as [clips, steps, channels, ...].

        Takes standardised [clips, steps, features], NaN where unknown. The first `context_steps - 1` are context only.
        """

    @abstractmethod
    def loss(self, estimate: Estimate, clips: Clips) -> Tensor:
        """Of the order of one joint's squared error in torsos, so that a method's weights suit every network."""

    def forward(self, features: Tensor) -> Estimate:
        estimate: Estimate = self.head(self.extract(features))
        return estimate
