"""What every adaptation method provides."""

from typing import NamedTuple

import torch
from torch import Tensor


class Samples(NamedTuple):
    """Steps from one room as they pass through the network: the paper's x, f and y-hat, each [samples, values]."""

    inputs: Tensor
    embeddings: Tensor
    poses: Tensor


class Method:
    """A loss on top of the regression in both rooms (equation 4). With none added, this is plain fine-tuning."""

    def loss(self, source: Samples, target: Samples) -> Tensor:
        return torch.zeros(())
