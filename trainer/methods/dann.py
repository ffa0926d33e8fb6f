"""Domain-adversarial training (DANN): the extractor learns to hide which room a feature came from."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from adapose.trainer.methods.base import Method, Samples
from adapose.trainer.networks import Network


def reverse_gradient(values: Tensor, strength: float) -> Tensor:
    """The same values, through which the gradient passes multiplied by `-strength`."""
    return values.detach() - strength * (values - values.detach())


class Dann(Method):
    defaults = {"adversarial_weight": 1.0}
    compares_rooms = True
    needs_target_labels = False

    def __init__(self, network: Network, settings: Mapping[str, float] = {}) -> None:
        super().__init__(network, settings)
        self.discriminator = nn.Sequential(nn.Linear(network.embedding_channels, 128), nn.ReLU(), nn.Linear(128, 1))

    def compare(self, source: Samples, target: Samples, progress: float) -> dict[str, Tensor]:
        embeddings = torch.cat([source.embeddings, target.embeddings])
        pooled = embeddings.reshape(*embeddings.shape[:2], -1).mean(dim=2)
        strength = 2 / (1 + math.exp(-10 * progress)) - 1  # it waits until the discriminator knows something
        logits = self.discriminator(reverse_gradient(pooled, strength)).squeeze(1)
        is_target = torch.arange(len(logits), device=logits.device) >= len(source.embeddings)
        confusion = nn.functional.binary_cross_entropy_with_logits(logits, is_target.float())
        return {"adversarial": self.settings["adversarial_weight"] * confusion}
