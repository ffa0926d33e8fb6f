"""One update's loss: clips from each room, through the network, to a method."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from adapose.arrays import Bools, Ints
from adapose.trainer.data.clips import Clips, ClipSampler
from adapose.trainer.data.dataset import Dataset
from adapose.trainer.data.scaling import Domain
from adapose.trainer.loop.cluster import Cluster
from adapose.trainer.loop.self_training import SelfTraining, staying_x
from adapose.trainer.methods.base import Batch, Labelled, Method, Samples
from adapose.trainer.networks import Estimate, Network
from adapose.trainer.networks.losses import spread_loss
from adapose.trainer.networks.recipes import Stage

_SAMPLE_EVERY_STEPS = 8  # neighbouring steps are near copies, and add nothing to a distribution
CHECK_AT_SHARE = 0.8  # of the run. The learning rate is low by then, so the model changes little afterwards
_HELD_BACK_WEIGHT = 3  # after the check, those labels are drawn more often, to catch up with the rest


class _Supply(NamedTuple):
    """What one part of the run learns from."""

    samplers: list[ClipSampler]
    stays_x: Tensor


class Objective(nn.Module):
    """`domains` are the source, and in adaptation also the target."""

    def __init__(
        self, network: Network, method: Method, domains: Sequence[Domain], cluster: Cluster, seed: int
    ) -> None:
        super().__init__()
        self.network, self.method, self._domains, self._cluster, self._seed = network, method, domains, cluster, seed
        self.stage: Stage = "adapt" if len(domains) > 1 else "train"
        self.self_training = SelfTraining(network) if self.stage == "adapt" and network.recipe.self_trains else None
        self.check_update: int | None = None
        self._labelled_count = sum(bool(domain.data.has_pose.any()) for domain in domains)
        self._supply = self._after_check = self._supply_from(domains[-1], domains[-1].data.has_label)
        self._is_mixed = cluster.has_bfloat16

    def hold_back(self, until_check: Dataset, updates: int) -> None:
        """Learn only this part of the last domain's labels until `check_update`, and all of them from then on."""
        last = self._domains[-1]
        is_held_back = last.data.has_label & ~until_check.has_label
        self.check_update = int(CHECK_AT_SHARE * updates)
        self._supply = self._supply_from(replace(last, data=until_check), until_check.has_label)
        self._after_check = self._supply_from(last, until_check.has_label + _HELD_BACK_WEIGHT * is_held_back)

    def draw(self, update: int) -> list[Clips]:
        numbers = self._cluster.share_of(self.network.recipe.batch_clips[self.stage], update)
        return [sampler.draw(numbers, self._cluster.device) for sampler in self._supply_at(update).samplers]

    def forward(self, drawn: Sequence[Clips], update: int, progress: float) -> dict[str, Tensor]:
        # In one pass, so that batch normalisation learns the statistics that it is later used with.
        with torch.autocast(self._cluster.device.type, torch.bfloat16, enabled=self._is_mixed):
            if self.self_training:
                drawn = [*drawn[:-1], self.self_training.label(self.network, drawn[-1])]
            embedding = self.network.extract(torch.cat([clips.features for clips in drawn])).float()
        # A pose needs more digits than bfloat16 has.
        estimate = self.network.head(embedding)
        passes = [
            Labelled(clips, own_embedding, Estimate(*own_estimate))
            for clips, own_embedding, *own_estimate in zip(
                drawn, *(part.chunk(len(drawn)) for part in (embedding, *estimate)), strict=True
            )
        ]
        samples = [self._samples(passes[0]), self._samples(passes[-1])] if self.method.compares_rooms else []
        terms: dict[str, Tensor] = self.method(Batch(passes[: self._labelled_count], samples, progress))
        if self.self_training:
            terms |= self.self_training(passes[1:], self._supply_at(update).stays_x, progress)
        # The teacher's count too: a few labels are soon learned by heart, and then show no error at all.
        truth = torch.cat([clips.keypoints for clips in drawn])
        return terms | {"spread": spread_loss(self.network.log_spread(embedding), estimate.pose, truth)}

    def _supply_at(self, update: int) -> _Supply:
        return self._after_check if self.check_update is not None and update >= self.check_update else self._supply

    def _supply_from(self, last: Domain, label_weights: Bools | Ints) -> _Supply:
        """`last` takes the place of the last domain, and its labels are drawn as often as their weights say."""
        draws: list[tuple[Domain, Bools | Ints]] = [(domain, domain.data.has_label) for domain in self._domains[:-1]]
        if last.data.has_pose.any():
            draws.append((last, label_weights))
        if self.stage == "adapt" and (self.method.compares_rooms or self.self_training):
            draws.append((last, last.data.is_measured))
        samplers = [
            ClipSampler(
                domain, around, self.network.recipe.clip_steps, self.network.context_steps, (self._seed, number)
            )
            for number, (domain, around) in enumerate(draws)
        ]
        return _Supply(samplers, torch.from_numpy(staying_x(last)) if self.self_training else torch.empty(0))

    def _samples(self, passed: Labelled) -> Samples:
        inputs = passed.clips.features[:, self.network.context_steps - 1 :]
        stages = inputs, passed.embedding, passed.estimate.pose
        inputs, *others = (values[:, ::_SAMPLE_EVERY_STEPS].flatten(0, 1) for values in stages)
        return Samples(*map(self._cluster.gathered, (inputs.nan_to_num(), *others)))
