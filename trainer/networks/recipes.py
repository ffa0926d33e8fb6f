"""How a network is trained and adapted."""

import math
from abc import ABC, abstractmethod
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
    self_trains = False
    method_settings: dict[str, float] = {}
    """Where a method's defaults do not suit this kind of network."""
    unlabelled_method_settings: dict[str, float] = {}
    """Further changes for a room without labels."""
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
    def optimisers(self, hidden: list[Tensor], others: list[Tensor]) -> list[torch.optim.Optimizer]: ...

    @abstractmethod
    def rate(self, stage: Stage, update: int, updates: int) -> float: ...


class PaperRecipe(Recipe):
    """Section 4.1 of the paper. A shorter run keeps the schedule's proportions."""

    EPOCHS, HALVED_AT_EPOCHS = 50, (20, 30, 40)

    clip_steps = 1
    batch_clips = {"train": 16, "adapt": 16}
    quick_updates = {"train": 4000, "adapt": 600}
    loss_scale = JOINT_COUNT  # equation 2 sums over the joints
    source_sample_bytes = 48_000_000

    def default_updates(self, stage: Stage, steps: int) -> int:
        return self.updates(stage, steps, self.EPOCHS)

    def optimisers(self, hidden: list[Tensor], others: list[Tensor]) -> list[torch.optim.Optimizer]:
        return [torch.optim.SGD(hidden + others, momentum=0.9, fused=True)]

    def rate(self, stage: Stage, update: int, updates: int) -> float:
        return 0.001 * 0.5 ** sum(update * self.EPOCHS >= epoch * updates for epoch in self.HALVED_AT_EPOCHS)


class ClipRecipe(Recipe):
    """Muon and AdamW on clips of four seconds, with a rate that rises for a tenth of the run and falls to zero."""

    clip_steps = 128
    batch_clips = {"train": 12, "adapt": 6}
    quick_updates = {"train": 700, "adapt": 300}
    max_gradient_norm = 1.0
    self_trains = True
    method_settings = {
        # Standardising brings the rooms' inputs close together, so AdaPose's ratios are far larger.
        "feature_ratio": 1.0,
        "output_ratio": 1.0,
        "feature_weight": 0.003,
        "output_weight": 0.003,
        "adversarial_weight": 0.1,
    }
    unlabelled_method_settings = {"feature_weight": 0.0, "output_weight": 0.0}  # they did harm
    source_sample_bytes = 24_000_000

    def default_updates(self, stage: Stage, steps: int) -> int:
        return min(max(steps // 20, 300), 6000) if stage == "train" else 500

    def optimisers(self, hidden: list[Tensor], others: list[Tensor]) -> list[torch.optim.Optimizer]:
        return [
            torch.optim.Muon(hidden, weight_decay=0.2, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, weight_decay=0.2, fused=True),
        ]

    def rate(self, stage: Stage, update: int, updates: int) -> float:
        warm_up, peak = max(1, updates // 10), {"train": 1e-2, "adapt": 5e-3}[stage]
        return peak * min((update + 1) / warm_up, (updates - update) / max(1, updates - warm_up))
