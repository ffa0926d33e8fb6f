"""How a network is trained and adapted."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Literal

import torch
from torch import Tensor

from adapose.errors import AdaposeError
from adapose.skeleton import JOINT_COUNT

Stage = Literal["train", "adapt"]


class Recipe(ABC):
    clip_steps: int
    batch_clips: dict[Stage, int]
    """From each kind of data: source, target, and labelled target."""
    quick_updates: dict[Stage, int]
    loss_scale = 1.0
    max_gradient_norm = math.inf
    uses_mixed_precision = False
    standardises_each_room = False
    method_settings: dict[str, float] = {}
    """Where a method's defaults do not suit this kind of network."""
    source_sample_bytes: int

    def updates(self, stage: Stage, steps: int, epochs: float | None = None, updates: int | None = None) -> int:
        """How long to run on this many steps: as the user says in either way, or by default."""
        if epochs and updates:
            raise AdaposeError("--epochs and --updates both set the length of the run. Give one.")
        if epochs:
            return math.ceil(epochs * steps / (self.batch_clips[stage] * self.clip_steps))
        return updates or self.default_updates(stage, steps)

    @abstractmethod
    def default_updates(self, stage: Stage, steps: int) -> int: ...

    @abstractmethod
    def optimiser(self, parameters: Iterable[Tensor]) -> torch.optim.Optimizer: ...

    @abstractmethod
    def rate(self, stage: Stage, update: int, updates: int) -> float: ...


class PaperRecipe(Recipe):
    """Section 4.1 of the paper. A shorter run keeps the schedule's proportions."""

    EPOCHS, HALVED_AT_EPOCHS = 50, (20, 30, 40)

    clip_steps = 1
    batch_clips = {"train": 16, "adapt": 16}
    quick_updates = {"train": 4000, "adapt": 600}
    loss_scale = JOINT_COUNT  # equation 2 sums over the joints
    uses_mixed_precision = True
    source_sample_bytes = 48_000_000

    def default_updates(self, stage: Stage, steps: int) -> int:
        return self.updates(stage, steps, self.EPOCHS)

    def optimiser(self, parameters: Iterable[Tensor]) -> torch.optim.Optimizer:
        return torch.optim.SGD(parameters, momentum=0.9, fused=True)

    def rate(self, stage: Stage, update: int, updates: int) -> float:
        return 0.001 * 0.5 ** sum(update * self.EPOCHS >= epoch * updates for epoch in self.HALVED_AT_EPOCHS)


class ClipRecipe(Recipe):
    """AdamW on clips of two seconds, with a rate that rises for a tenth of the run and falls to zero."""

    clip_steps = 64
    batch_clips = {"train": 24, "adapt": 12}
    quick_updates = {"train": 900, "adapt": 300}
    max_gradient_norm = 1.0
    standardises_each_room = True
    method_settings = {
        # Standardising leaves little distance between the rooms' inputs, so AdaPose's ratios are far larger.
        "feature_ratio": 1.0,
        "output_ratio": 1.0,
        "feature_weight": 0.003,
        "output_weight": 0.003,
        "adversarial_weight": 0.1,
    }
    source_sample_bytes = 16_000_000

    def default_updates(self, stage: Stage, steps: int) -> int:
        return min(max(steps // 10, 300), 6000) if stage == "train" else 500

    def optimiser(self, parameters: Iterable[Tensor]) -> torch.optim.Optimizer:
        return torch.optim.AdamW(parameters, weight_decay=0.05, fused=True)

    def rate(self, stage: Stage, update: int, updates: int) -> float:
        warm_up, peak = max(1, updates // 10), {"train": 4e-3, "adapt": 2e-3}[stage]
        return peak * min((update + 1) / warm_up, (updates - update) / max(1, updates - warm_up))
