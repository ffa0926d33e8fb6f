"""What every network provides."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from torch import Tensor, nn


class Estimate(NamedTuple):
    """Each is [clips, steps, ...], for the steps that had a whole context."""

    embedding: Tensor
    """The paper's f: what the extractor hands to the regression layers."""
    pose: Tensor
    presence_logit: Tensor


class Network(nn.Module, ABC):
    feature_set: ClassVar[str]
    context_steps: ClassVar[int]

    def __init__(self, groups: dict[str, int]) -> None:
        """`groups` are the feature set's."""
        super().__init__()

    @abstractmethod
    def forward(self, features: Tensor) -> Estimate:
        """Standardised [clips, steps, features], NaN where unknown. The first `context_steps - 1` are context only."""
